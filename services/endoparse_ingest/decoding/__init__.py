"""Decoding stored recordings, in child processes."""
