"""Turns colonoscopy and upper-GI video into a timeline and a structured quality report."""

from endoparse.analysis import Analysis, Analyzer, Request, analyze
from endoparse.errors import Cause, RefusedError
from endoparse.report import Report
from endoparse.timeline.labels import Procedure
from endoparse.timeline.timeline import Reason, Statements

__all__ = [
    "Analysis",
    "Analyzer",
    "Cause",
    "Procedure",
    "Reason",
    "RefusedError",
    "Report",
    "Request",
    "Statements",
    "analyze",
]
