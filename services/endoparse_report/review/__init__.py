"""A procedure's report: its revisions, its signature, and the pictures behind it."""
