"""Data augmentation and drawn pictures, which let a few stills represent many video frames."""
