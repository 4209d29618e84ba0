"""A DICOM storage listener."""
