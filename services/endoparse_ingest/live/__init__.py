"""Live input, as frames over gRPC or from an RTSP source. Both are stored as they arrive."""
