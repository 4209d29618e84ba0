"""The gateway, which serves the REST API, the gRPC API and the web page.

It stores nothing, and reaches the other services only by gRPC.
"""
