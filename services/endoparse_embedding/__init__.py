"""The embedding service, which turns pictures into embeddings. It holds no state."""
