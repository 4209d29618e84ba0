"""Signed reviews, as data to train and evaluate on."""
