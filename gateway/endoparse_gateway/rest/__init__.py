"""The REST API. Each route calls its gRPC twin."""
