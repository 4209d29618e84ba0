"""The gRPC services: they check a request, call a part and convert its answer."""
