"""What is wrong with an input, in plain words."""

import pytest
from pydantic import ValidationError

from endoparse.validation import describe_errors
from endoparse_api.resources.procedures import NewProcedure, Split

EXAM = {"procedure": "egd", "start_seconds": 0, "end_seconds": 9}


def error_text(model, **fields):
    with pytest.raises(ValidationError) as raised:
        model(**fields)
    return describe_errors(raised.value.errors())


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"study_instance_uid": "1.x"}, "a study UID is numbers joined by dots, such as 1.2.840.1"),
        ({"unit": "a\tb"}, "this must be one line of text, with no tab or other control character"),
        ({"unit": " "}, "this cannot be empty"),
        ({"unit": "a" * 251}, "this is longer than 250 characters"),
        ({"id": "MRN-1"}, "this must be a UUID"),
        ({"to_seconds": 1e9}, "this must be at most 1000000"),
        ({"procedure": "MRN-1"}, "choose 'colonoscopy' or 'egd'"),
        ({"pateint": {}}, "there is no such field"),
    ],
)
def test_a_field_is_named_with_its_rule_and_without_its_value(fields, expected):
    (name,) = fields
    assert error_text(NewProcedure, **{"procedure": "egd"} | fields) == f"{name}: {expected}"


def test_items_are_counted_from_one():
    exams = [EXAM | {"end_seconds": 0}, EXAM | {"end_seconds": "late"}]
    first, second = error_text(Split, exams=exams).split("; ")
    assert first.startswith("exams, item 1: a period must")
    assert second == "exams, item 2, end_seconds: this must be a number"
