"""What the services share: settings, bus, database, storage, gRPC, logs and metrics."""
