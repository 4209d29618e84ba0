"""Pictures, clips and whole videos, made from a stored recording."""
