"""Clients of a server's API that bring a hospital's recordings in, and its reviews back out."""
