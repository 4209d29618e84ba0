"""Calls between the services, over gRPC."""
