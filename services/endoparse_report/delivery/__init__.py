"""Destinations for reports, and one attempt at sending to each. The outbox does the retrying."""
