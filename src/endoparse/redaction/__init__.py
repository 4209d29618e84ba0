"""Copies of a recording that show the inside of the body, and nothing else."""
