"""DICOM files that hold video: whose it is, and the video as FFmpeg can read it."""
