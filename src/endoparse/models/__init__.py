"""Model bundles, and the two stages that run them: the encoder and the temporal networks."""
