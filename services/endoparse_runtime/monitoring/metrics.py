"""The Prometheus metrics. No label takes its value from a caller, so none can name a patient."""

from prometheus_client import Counter, Gauge, Histogram

CALLS = Counter("endoparse_calls", "API calls answered", ["method", "outcome"])
SAMPLES = Counter("endoparse_samples", "Samples that a stage has read", ["stage", "lane"])
DROPPED = Counter("endoparse_dropped_messages", "Unusable messages", ["stage", "cause"])
REPLAYS = Counter("endoparse_replays", "Times that samples were sent again", ["cause"])
OUTCOMES = Counter("endoparse_procedures", "Analyses that have ended", ["outcome"])
DELIVERIES = Counter("endoparse_deliveries", "Attempts at delivery", ["destination", "outcome"])
HELD_BACK = Counter("endoparse_held_back_seconds", "Time that files waited for live rooms")
LAG = Gauge("endoparse_consumer_lag_messages", "Unread in this replica's partitions", ["topic"])
DELAY = Histogram(
    "endoparse_finding_delay_seconds",
    "From taking a sample to storing its findings",
    ["lane"],
    buckets=(0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
)
# Report reads these two from the database, so all of its replicas give the same values.
OUTBOX = Gauge("endoparse_outbox_deliveries", "Not yet delivered", ["destination", "state"])
PROCESSING = Gauge("endoparse_processing_procedures", "Procedures that await a report")
OUTAGES = Counter("endoparse_outage_retries", "Retries because a dependency was down")
