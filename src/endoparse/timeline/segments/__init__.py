"""Turning each label's probabilities into segments."""
