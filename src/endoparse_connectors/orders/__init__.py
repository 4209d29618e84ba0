"""Brings orders to a server, from HL7 v2 messages and from a DICOM Modality Worklist."""
