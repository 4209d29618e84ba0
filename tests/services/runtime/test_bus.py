import pytest

from endoparse_api import ApiError
from endoparse_runtime.errors import outage
from endoparse_runtime.messaging.bus import process_isolating_failures


def outcome(items, error):
    calls, failed = [], []

    def do(some):
        if "bad" in some:
            raise error
        calls.append(some)

    process_isolating_failures(items, do, lambda item, why: failed.append((item, why)))
    return calls, failed


def test_sound_items_share_one_call():
    assert outcome(["a", "b"], None) == ([["a", "b"]], [])


def test_a_bad_item_fails_alone():
    error = KeyError()
    assert outcome(["a", "bad", "b"], error) == ([["a"], ["b"]], [("bad", error)])


def test_an_outage_fails_none():
    with pytest.raises(ApiError, match="down"):
        outcome(["a", "bad"], outage("down"))
