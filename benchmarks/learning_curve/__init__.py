"""The learning curve of `endoparse adapt`."""
