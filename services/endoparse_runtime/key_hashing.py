"""Hashes API keys. The server stores and looks up a key only by its hash."""

import hashlib


def hash_key(secret: str) -> str:
    """A key is 256 random bits and cannot be guessed, so a slow password hash is not needed."""
    return hashlib.sha256(secret.encode()).hexdigest()
