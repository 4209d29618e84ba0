"""The ingest service: it stores recordings, and turns them into samples."""
