"""`endoparse receive`, a DICOM storage listener that submits the videos that it receives."""
