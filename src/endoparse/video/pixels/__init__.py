"""Rules that read one screen's pixels: where the endoscope's picture is, and if it is live."""
