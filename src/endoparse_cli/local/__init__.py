"""The commands that analyse video on this machine, with no server."""
