import pytest

from endoparse.timecode import format_seconds, parse_seconds


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("7:05", 425), ("07:05.5", 425.5), ("75:00", 4500), ("1:15:00", 4500), (" 90 ", 90)],
)
def test_reads_times(text, seconds):
    assert parse_seconds(text) == seconds


@pytest.mark.parametrize("text", ["", "7:60", "1:60:00", "-5", "7m", "nan", "1:2:3:4", "7,05"])
def test_names_what_is_not_a_time(text):
    with pytest.raises(ValueError, match="write M:SS"):
        parse_seconds(text)


@pytest.mark.parametrize(("seconds", "text"), [(0, "0:00"), (59.6, "1:00"), (3725, "1:02:05")])
def test_writes_times(seconds, text):
    assert format_seconds(seconds) == text
