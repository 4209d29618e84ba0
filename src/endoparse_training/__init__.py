"""Makes model bundles. The only package that imports torch."""
