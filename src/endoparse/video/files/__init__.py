"""Opening and checking the files of a recording, before any frame is decoded."""
