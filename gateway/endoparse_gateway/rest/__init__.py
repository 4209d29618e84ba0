"""The REST API. Each route calls one method of the gRPC API."""
