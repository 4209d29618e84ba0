"""The report and its pictures as DICOM objects, and the notes that reject them."""
