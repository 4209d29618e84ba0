"""Dates as people and hospital systems write them."""

import time
from datetime import UTC, date, datetime, timedelta

import pytest
from pydantic import ValidationError
from pydicom import uid

from endoparse import dates
from endoparse.context import Context, Patient, check_new_dates, merge_contexts
from endoparse.errors import RefusedError
from endoparse.video.dicom.context import read_context
from endoparse.video.files.source import Source
from tests.support.dicom import write_dicom


@pytest.fixture(autouse=True)
def in_berlin(monkeypatch):
    monkeypatch.setenv("ENDOPARSE_TIME_ZONE", "Europe/Berlin")


def performed(written):
    return Context(performed_at=written).performed_at.isoformat()


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("20260304093000", "2026-03-04T09:30:00+01:00"),
        (20260304093000, "2026-03-04T09:30:00+01:00"),
        ("202607040930", "2026-07-04T09:30:00+02:00"),
        ("20260304093000.25-0500", "2026-03-04T09:30:00.250000-05:00"),
        ("20260304", "2026-03-04T00:00:00+01:00"),
        (20260304, "2026-03-04T00:00:00+01:00"),
        (date(2026, 3, 4), "2026-03-04T00:00:00+01:00"),
        (" 2026-03-04 09:30 ", "2026-03-04T09:30:00+01:00"),
        (datetime(2026, 3, 4, 9, 30), "2026-03-04T09:30:00+01:00"),
        ("2026-03-04t09:30:00.123456789z", "2026-03-04T09:30:00.123456+00:00"),
        ("2026-03-04T09:30:00+05:30", "2026-03-04T09:30:00+05:30"),
        # The clocks go back, so this time comes twice.
        ("2026-10-25T02:30", "2026-10-25T02:30:00+02:00"),
    ],
)
def test_a_time_is_read_as_written_and_is_local_without_an_offset(written, expected):
    assert performed(written) == expected


@pytest.mark.parametrize(
    "written",
    [
        *(0, 2026, 1772613000, "1772613000", 1772613000.5, 1772613000000, 1901010112, True),
        *("", "20260230", "04/03/2026", "2026-03-04T25:00", "2026-03-04T09:30 01:00"),
    ],
)
def test_nothing_is_read_as_epoch_seconds_or_guessed(written):
    with pytest.raises(ValidationError, match="write a real date and time"):
        Context(performed_at=written)


def test_a_date_of_birth_is_read_as_written():
    for written in ("1960-01-02", "19600102", 19600102, "19600102000000", date(1960, 1, 2)):
        assert Patient(birth_date=written).birth_date == date(1960, 1, 2)
    for written in (0, 86400, "19612800", "02.01.1960"):
        with pytest.raises(ValidationError, match="write a real date"):
            Patient(birth_date=written)


def test_the_zone_is_the_machine_s_unless_it_is_set(monkeypatch):
    assert dates.time_zone_name() == "Europe/Berlin"
    with monkeypatch.context() as machine:
        machine.setenv("ENDOPARSE_TIME_ZONE", "")
        machine.setenv("TZ", "America/New_York")
        time.tzset()
        found = dates.time_zone_name(), performed("202601040930"), performed("202607040930")
    time.tzset()
    assert found == ("America/New_York", "2026-01-04T09:30:00-05:00", "2026-07-04T09:30:00-04:00")


@pytest.mark.parametrize("name", ["Europe", "Berlin", "+01:00"])
def test_a_zone_must_be_known(name, monkeypatch):
    monkeypatch.setenv("ENDOPARSE_TIME_ZONE", name)
    with pytest.raises(ValidationError, match="such as Europe/Berlin"):
        dates.TimeZoneSettings()


def test_an_instant_is_put_on_the_hospital_s_clock():
    late = datetime(2026, 3, 4, 23, 30, tzinfo=UTC)
    assert dates.to_local(late).isoformat() == "2026-03-05T00:30:00+01:00"


@pytest.mark.parametrize(
    ("born", "performed_at", "words"),
    [
        (date.today() + timedelta(days=3), None, "in the future"),
        ("1899-12-30", None, "before 1900"),
        ("2020-01-02", "2020-01-01", "after the date of the exam"),
        (None, "0026-03-04T09:30:00Z", "from 1900 to 2999"),
    ],
)
def test_an_impossible_date_is_refused_only_when_it_is_new(born, performed_at, words):
    context = Context(patient=Patient(birth_date=born), performed_at=performed_at)
    with pytest.raises(ValidationError, match=words):
        check_new_dates(context)

    stored = Context.model_validate_json(context.model_dump_json())
    assert stored == context
    check_new_dates(stored.model_copy(update={"unit": "Room 1"}), earlier=stored)


def test_a_date_alone_agrees_with_any_time_on_that_day():
    day, evening = Context(performed_at="20260304"), Context(performed_at="202603041900")
    assert merge_contexts(day, evening) == merge_contexts(evening, day) == evening
    with pytest.raises(RefusedError, match="performed_at"):
        merge_contexts(Context(performed_at="20260305"), evening)


def header_with(tmp_path, **attributes):
    undated = dict.fromkeys(("StudyDate", "StudyTime", "TimezoneOffsetFromUTC"))
    path = write_dicom(tmp_path / "a.dcm", [b"\0\0"], uid.MPEG4HP41, **undated | attributes)
    return read_context(Source.from_file(path))


STUDY = {"StudyDate": "20260704", "StudyTime": "093000"}
CONTENT = {"ContentDate": "20260704", "ContentTime": "1415"}


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        (STUDY, "2026-07-04T09:30:00+02:00"),
        (STUDY | CONTENT | {"TimezoneOffsetFromUTC": "-0500"}, "2026-07-04T09:30:00-05:00"),
        (STUDY | {"TimezoneOffsetFromUTC": "CET"}, "2026-07-04T09:30:00+02:00"),
        (STUDY | {"StudyTime": "09"}, "2026-07-04T09:00:00+02:00"),
        (CONTENT, "2026-07-04T14:15:00+02:00"),
        ({"ContentDate": "20260704"}, "2026-07-04T00:00:00+02:00"),
        (CONTENT | {"StudyDate": "20260704"}, "2026-07-04T14:15:00+02:00"),
        (CONTENT | {"StudyDate": "20260701"}, "2026-07-01T00:00:00+02:00"),
        (CONTENT | {"StudyDate": "18991230"}, "2026-07-04T14:15:00+02:00"),
        ({"StudyTime": "093000"}, None),
    ],
)
def test_dicom_gives_the_date_that_it_has(attributes, expected, tmp_path):
    performed_at = header_with(tmp_path, **attributes).performed_at
    assert (performed_at and performed_at.isoformat()) == expected


def test_dicom_s_birth_in_the_future_is_left_out(tmp_path):
    patient = header_with(tmp_path, PatientBirthDate="29500101").patient
    assert (patient.id, patient.birth_date) == ("TEST-0001", None)
