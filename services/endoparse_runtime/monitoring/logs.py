"""One JSON object a line on standard error."""

import json
import logging
import traceback
from datetime import UTC, datetime

from endoparse_api.errors import ApiError


def procedure_extra(procedure_id: str) -> dict[str, str]:
    """The `extra` of a line that concerns one procedure."""
    return {"procedure_id": procedure_id}


def start_logging(service: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter(service))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for package in (
        "runtime",
        "ingest",
        "embedding",
        "temporal",
        "report",
        "gateway",
        "connectors",
    ):
        logging.getLogger(f"endoparse_{package}").setLevel(logging.INFO)
    # It reports each attempt to reconnect; the bus says once what is wrong.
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
            # Another library's message may quote a row or a request, and with it a patient.
            line["error"] = str(error) if isinstance(error, ApiError) else type(error).__name__
            frames = traceback.extract_tb(error.__traceback__)
            line["traceback"] = [f"{each.filename}:{each.lineno} {each.name}" for each in frames]
        return json.dumps(line)
