"""Orders and changes to patients, and how they reach the procedures."""
