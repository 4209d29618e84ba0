"""The temporal service: it turns embeddings into live findings and, at the end, into tracks."""
