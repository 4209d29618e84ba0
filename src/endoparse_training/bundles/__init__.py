"""Writing trained networks as a bundle, and reading a bundle's encoder back into PyTorch."""
