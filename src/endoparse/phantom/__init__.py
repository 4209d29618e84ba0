"""Phantoms: drawn test videos whose labels are known exactly."""
