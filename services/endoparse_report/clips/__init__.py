"""Exams that arrive as several clips, and the stills that come with them."""
