"""The routes, with one module for each gRPC service."""
