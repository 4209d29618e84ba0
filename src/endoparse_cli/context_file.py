"""Reads the patient and order details from a `--context` file and from DICOM headers."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from endoparse.context import Context, check_new_dates, merge_contexts
from endoparse.errors import RefusedError
from endoparse.validation import describe_errors
from endoparse.video.dicom.context import read_context
from endoparse.video.files.source import Source


def load_context(path: Path) -> Context:
    """Raises `ValueError`, which names a bad field but not its value, as that may be private."""
    try:
        context = Context.model_validate_json(path.read_text("utf-8-sig"))
        check_new_dates(context)
        return context
    except OSError as error:
        problem = f"cannot be read: {error.strerror}"
    except UnicodeDecodeError:
        problem = "is not UTF-8 text"
    except ValidationError as error:
        problem = describe_errors(error.errors())
    raise ValueError(f"{path}: {problem}")


def add_dicom_headers(context: Context, parts: Sequence[Path]) -> Context:
    """Add each part's DICOM header. Raises `RefusedError` if any two sources disagree."""
    for part in parts:
        header = None
        # Skip an unreadable part here. Opening the recording refuses it later, and names the part.
        with suppress(RefusedError):
            header = read_context(Source.from_file(part))
        context = merge_contexts(context, header or Context())
    return context
