"""API keys and the audit record."""
