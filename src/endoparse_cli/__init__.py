"""The `endoparse` command."""
