"""`endoparse watch`, which submits the recordings that appear in a folder."""
