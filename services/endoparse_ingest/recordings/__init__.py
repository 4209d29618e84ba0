"""Storing recordings, reading them back, copying a range of one, and removing old ones."""
