"""The embedding service: pictures in, embeddings out. It holds no state."""
