"""The roster: which spellings of a name are one endoscopist."""
