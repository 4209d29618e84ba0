"""Changing and drawing pictures, so that a few stills stand for many frames."""
