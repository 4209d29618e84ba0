"""Whole procedures simulated from stills."""
