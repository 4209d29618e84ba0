"""Authentication, and the role that each call needs."""
