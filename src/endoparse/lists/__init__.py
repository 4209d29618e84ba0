"""Reads a unit's list of exams from a spreadsheet, and matches its rows to videos."""
