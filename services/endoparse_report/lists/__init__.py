"""Matches a unit's list to procedures, and applies its rows to them."""
