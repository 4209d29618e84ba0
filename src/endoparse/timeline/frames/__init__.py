"""Which frames are safe to show, how each is cropped, and which illustrate a report."""
