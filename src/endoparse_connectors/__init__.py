"""API clients that bring a hospital's recordings to a server, and export its signed reviews."""
