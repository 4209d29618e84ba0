"""Rules that find the endoscope's picture on a screen, and tell whether it is a live view."""
