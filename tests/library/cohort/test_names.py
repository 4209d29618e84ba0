import pytest

from endoparse.cohort.names import may_be_same_person, names_by_id, spelling_id


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Dr Round", " dr \u00a0ROUND"),
        ("Dr. Round", "Dr.Round"),
        ("Dr Ovål", "Dr Ova\u030al"),
    ],
)
def test_case_and_spacing_make_no_second_person(one, other):
    assert spelling_id(one) == spelling_id(other)


def test_a_stored_id_never_changes():
    assert spelling_id("Dr Round") == "5192a4b1-fe7d-5624-905e-80936d65648f"


@pytest.mark.parametrize(
    ("one", "other", "is_offered"),
    [
        ("Dr Round", "Dr. Round", True),
        ("Dr Round", "Round, A.", True),
        ("Alpha Round", "ROUND^Alpha", True),
        ("Alpha Round", "A Round", True),
        ("Dr Oval", "Dr Ovål", True),
        ("Dr Square", "Dr Sqaure", True),
        ("Dr Half Moon", "Dr Halfmoon", True),
        ("Dr Round", "DrRound", True),
        ("Alpha Round", "Beta Round", False),
        ("A Round", "B Round", False),
        ("Dr Round", "Dr Square", False),
        ("Dr A", "Dr B", False),
        ("Dr", "Prof", False),
        ("E1041", "E1042", False),
    ],
)
def test_anything_else_is_at_most_offered(one, other, is_offered):
    assert spelling_id(one) != spelling_id(other)
    assert may_be_same_person(one, other) is may_be_same_person(other, one) is is_offered


def test_a_person_is_shown_in_mixed_case_even_if_that_is_rarer():
    names = ["dr round", "dr round", "DR ROUND", "Dr  Round", None]

    assert list(names_by_id(names).values()) == ["Dr Round"]
