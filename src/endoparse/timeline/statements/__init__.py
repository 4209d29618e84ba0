"""Checking a person's statements, and applying them to a timeline."""
