"""The base class of the pydantic models that are written as JSON."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Record(BaseModel):
    """An immutable pydantic model that refuses NaN and infinity, which JSON cannot hold."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


def optional() -> Any:
    """A field that is None by default, and is then left out of the JSON."""
    return Field(default=None, exclude_if=lambda value: value is None)
