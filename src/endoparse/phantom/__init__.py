"""Drawn test videos whose truth is known exactly."""
