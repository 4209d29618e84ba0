"""Training the network that finds text and insets for redaction."""
