"""Procedures: creating and finding them, matching them to patients, and splitting them."""
