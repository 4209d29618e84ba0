"""The REST routes, with one module for each group of resources."""
