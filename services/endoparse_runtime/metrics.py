"""Prometheus metrics. No label's value comes from a caller."""

from prometheus_client import Counter

CALLS = Counter("endoparse_calls", "API calls answered", ["method", "outcome"])
SAMPLES = Counter("endoparse_samples", "Samples that a stage has read", ["stage", "lane"])
DROPPED = Counter("endoparse_dropped_messages", "Messages set aside", ["stage", "cause"])
REPLAYS = Counter("endoparse_replays", "Times that samples were sent again", ["cause"])
OUTCOMES = Counter("endoparse_procedures", "Analyses that have ended", ["outcome"])
DELIVERIES = Counter("endoparse_deliveries", "Attempts at delivery", ["destination", "outcome"])
OUTAGES = Counter("endoparse_outage_retries", "Attempts put off because a dependency was down")
