"""The report service: procedures, their reports, credentials and the audit record."""
