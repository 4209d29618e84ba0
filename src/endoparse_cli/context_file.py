"""The context of a procedure, from `--context` and from the headers of its DICOM files."""

from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from endoparse.context import Context, check_new_dates, combine
from endoparse.errors import RefusedError
from endoparse.validation import describe
from endoparse.video.dicom.context import read_context
from endoparse.video.files.source import Source


def load_context(path: Path) -> Context:
    """Raises `ValueError`, naming the field at fault but not its value."""
    try:
        context = Context.model_validate_json(path.read_text("utf-8-sig"))
        check_new_dates(context)
        return context
    except OSError as error:
        problem = f"cannot be read: {error.strerror}"
    except UnicodeDecodeError:
        problem = "is not UTF-8 text"
    except ValidationError as error:
        problem = describe(error.errors())
    raise ValueError(f"{path}: {problem}")


def with_headers(context: Context, parts: list[Path]) -> Context:
    """Refuses parts that disagree with each other or with the context."""
    for part in parts:
        header = None
        # Opening the recording refuses such a part too, and says which one it is.
        with suppress(RefusedError):
            header = read_context(Source.of_file(part))
        context = combine(context, header or Context())
    return context
