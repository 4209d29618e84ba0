"""Reading a DICOM file's patient and order, and its video in a form that FFmpeg can open."""
