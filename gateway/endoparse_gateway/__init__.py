"""The gateway: the REST and gRPC API. It reaches the services by gRPC only."""
