"""Sets up logging, which writes one JSON object a line to standard error."""

import json
import logging
import traceback
from datetime import UTC, datetime

from endoparse_api.errors import ApiError

_PACKAGES = ("runtime", "ingest", "embedding", "temporal", "report", "gateway", "connectors")


def procedure_extra(procedure_id: str) -> dict[str, str]:
    """The `extra` argument that adds a procedure's id to a log line."""
    return {"procedure_id": procedure_id}


def start_logging(service: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter(service))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for package in _PACKAGES:
        logging.getLogger(f"endoparse_{package}").setLevel(logging.INFO)
    # The Kafka client logs every attempt to reconnect. The supervisor already logs the outage.
    logging.getLogger("kafka").setLevel(logging.CRITICAL)


class _JsonFormatter(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "message": record.getMessage(),
        }
        if procedure_id := getattr(record, "procedure_id", None):
            line["procedure_id"] = procedure_id
        if record.exc_info and (error := record.exc_info[1]):
            # Log only the type of another library's error, since its message may quote a database
            # row or a request that names a patient.
            line["error"] = str(error) if isinstance(error, ApiError) else type(error).__name__
            frames = traceback.extract_tb(error.__traceback__)
            line["traceback"] = [f"{each.filename}:{each.lineno} {each.name}" for each in frames]
        return json.dumps(line)
