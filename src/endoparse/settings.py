"""What an operator may change, through `ENDOPARSE_*` environment variables."""

from typing import Literal, TypeAlias

from pydantic import PositiveFloat, PositiveInt
from pydantic_settings import SettingsConfigDict

from endoparse.dates import TimeZoneSettings

Device: TypeAlias = Literal["auto", "cpu", "cuda", "tensorrt"]


class Settings(TimeZoneSettings):
    """Limits on input, the longest time outside the body within one exam, and the device."""

    model_config = SettingsConfigDict(env_prefix="ENDOPARSE_", frozen=True, allow_inf_nan=False)

    max_recording_bytes: PositiveInt = 100 * 10**9
    max_recording_seconds: PositiveFloat = 4 * 3600
    max_width_px: PositiveInt = 4096
    max_height_px: PositiveInt = 2160
    # This much time between two views inside the body makes two exams, with no offer to join them.
    max_outside_seconds: PositiveFloat = 60
    encoder_device: Device = "auto"
