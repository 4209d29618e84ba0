"""Sending reports to other systems: the outbox, its sender, and each kind of destination."""
