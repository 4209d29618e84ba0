"""Dates and times as people and hospital systems write them, and the hospital's time zone."""

import os
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import cache
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AwareDatetime, BeforeValidator
from pydantic_settings import BaseSettings, SettingsConfigDict

# ISO 8601 with its separators, or without them as in HL7 and DICOM. An hour needs its minutes,
# because ten digits are more likely to be epoch seconds.
_WRITTEN = re.compile(
    r"(?P<day>\d{4}-\d\d-\d\d|\d{8})"
    r"(?:[T _]?(?P<time>\d\d:?\d\d(?::?\d\d(?:[.,]\d+)?)?))?"
    r"(?P<offset>Z|[+-]\d\d(?::?\d\d)?)?",
    re.ASCII,
)


def _zone_named(name: object) -> object:
    if not isinstance(name, str):
        return name
    if name and name not in _zone_names():
        raise ValueError("a time zone is an IANA name, such as Europe/Berlin or UTC")
    return ZoneInfo(name) if name else None


@cache
def _zone_names() -> set[str]:
    return available_timezones()


class TimeZoneSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ENDOPARSE_", frozen=True)

    # None means the machine's zone.
    time_zone: Annotated[ZoneInfo | None, BeforeValidator(_zone_named)] = None


def time_zone_name() -> str | None:
    """The IANA name of the hospital's zone. None if that is the machine's, and has no name."""
    if zone := TimeZoneSettings().time_zone:
        return zone.key
    machine_zone = os.environ.get("TZ") or str(Path("/etc/localtime").resolve())
    name = machine_zone.removeprefix(":").rpartition("zoneinfo/")[2]
    return name if name in _zone_names() else None


def to_local(moment: datetime) -> datetime:
    """Convert to the hospital's time zone. A moment with no offset is assumed to be in it."""
    zone = TimeZoneSettings().time_zone
    aware = moment.replace(tzinfo=moment.tzinfo or zone).astimezone(zone)
    # With a fixed offset, comparison and subtraction are right even while the clocks change.
    return aware.replace(tzinfo=timezone(aware.utcoffset() or timedelta()), fold=0)


def now() -> datetime:
    return to_local(datetime.now(UTC).replace(microsecond=0))


def is_date_only(moment: datetime) -> bool:
    """A date that was given without a time is held as the midnight that starts it."""
    return moment.time() == time()


def parse_moment(written: object) -> datetime:
    """Read a date, or a date and time. One that states no offset from UTC is local."""
    with suppress(ValueError, OverflowError, OSError):
        moment = _as_written(written)
        return moment if moment.tzinfo else to_local(moment)
    raise ValueError(
        "write a real date and time, such as 2026-03-04 09:30, 2026-03-04T09:30:00+01:00 or "
        "20260304093000; the time may be left out"
    )


def parse_day(written: object) -> date:
    """Read a date. A time after it, which HL7 allows in a date of birth, is dropped."""
    with suppress(ValueError):
        return _as_written(written).date()
    raise ValueError("write a real date, such as 1960-01-31 or 19600131")


def _as_written(written: object) -> datetime:
    if isinstance(written, datetime):
        return written
    # A number in JSON is read by its digits, and never as seconds since 1970.
    if not (found := _WRITTEN.fullmatch(str(written).strip().upper())):
        raise ValueError
    clock = (found["time"] or "0000").replace(":", "") + (found["offset"] or "")
    return datetime.combine(date.fromisoformat(found["day"]), time.fromisoformat(clock))


Moment = Annotated[AwareDatetime, BeforeValidator(parse_moment)]
Day = Annotated[date, BeforeValidator(parse_day)]
