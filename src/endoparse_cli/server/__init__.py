"""The commands that run a server and migrate its database."""
