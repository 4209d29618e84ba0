"""The gRPC services. Each method checks a request, calls a component and converts the result."""
