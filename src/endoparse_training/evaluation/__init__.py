"""Scoring a bundle against annotations."""
