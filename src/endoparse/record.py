"""The base of everything that is written as JSON."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Immutable, and free of the NaN and infinity that JSON cannot hold."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)
