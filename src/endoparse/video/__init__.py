"""Opening a recording, sampling it by timestamp and finding the endoscope's picture."""
