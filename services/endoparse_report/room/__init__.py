"""A live room's "Cecum reached" button: its presses, its timer, and its way into the report."""
