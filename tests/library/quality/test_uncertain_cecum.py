import pytest

from endoparse import RefusedError, Statements
from endoparse.quality.assess import assess
from endoparse.timeline.labels import Kind
from endoparse.timeline.statements.applying import with_statements
from tests.support.timelines import make_timeline

OUTSIDE = [(0, 10), (500, 510)]


@pytest.mark.parametrize("kind", [Kind.REPORTED, Kind.SUGGESTED])
@pytest.mark.parametrize("views", [{}, {"cecum": [(100, 130)]}, {"ileum": [(110, 120)]}])
def test_cannot_tell_is_neither_reached_nor_not_reached(kind, views):
    timeline = make_timeline(510, kinds={"cecum": kind}, outside=OUTSIDE, **views)

    measures = assess(with_statements(timeline, Statements(cecum_uncertain=True))).measures

    for name in ("cecum_reached", "ileum_reached", "withdrawal_seconds", "insertion_seconds"):
        assert measures[name].reason == "needs_confirmation", name
    assert measures["procedure_seconds"].value == 490


@pytest.mark.parametrize(
    "other",
    [
        {"cecum_at_seconds": 100},
        {"cecum_not_reached": "looping"},
        {"checked": ["cecum"]},
        {"added": [{"label": "ileum", "start_seconds": 110, "end_seconds": 120}]},
    ],
)
def test_cannot_tell_is_refused_beside_an_answer(other):
    with pytest.raises(RefusedError, match="both stated and uncertain"):
        with_statements(
            make_timeline(510, outside=OUTSIDE), Statements(cecum_uncertain=True, **other)
        )
