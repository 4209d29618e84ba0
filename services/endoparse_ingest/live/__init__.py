"""Live input: frames over gRPC, or an RTSP source. Both become a recording as they come."""
