"""Trainers, each of which makes a bundle from one kind of data."""
