"""Erasing a procedure on request, and removing old recordings."""
