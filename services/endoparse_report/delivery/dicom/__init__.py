"""Sending reports and their pictures to a PACS."""
