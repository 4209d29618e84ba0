from collections import defaultdict
from itertools import pairwise

from hypothesis import assume, given
from hypothesis import strategies as st

from endoparse import Procedure
from endoparse.quality.assess import assess
from endoparse.timeline.labels import COLON_LANDMARKS, REGIONS, SITES, Kind
from endoparse.timeline.spans import Span, subtract
from tests.support.oracle import assert_measures, expected_measures
from tests.support.timelines import make_timeline


@st.composite
def exams(draw, procedures=tuple(Procedure)):
    """A procedure, its length and its spans by label: scenes between two times outside."""
    procedure = draw(st.sampled_from(procedures))
    places = st.sampled_from([None, *(SITES if procedure is Procedure.EGD else COLON_LANDMARKS)])
    inside = st.builds(
        lambda place, extras: {place, *extras} - {None},
        places,
        st.sets(st.sampled_from(["tool", "uninformative"])),
    )
    middle = draw(st.lists(st.one_of(inside, inside, inside, st.just({"outside"})), max_size=14))
    spans, start = defaultdict(list), 0
    for labels in [{"outside"}, draw(inside), *middle, {"outside"}]:
        end = start + draw(st.integers(1, 100)) / 4
        for label in labels | {region for region, sites in REGIONS.items() if labels & set(sites)}:
            spans[label].append((start, end))
        start = end
    return procedure, start, spans


def values(*arguments, **how):
    return {k: each.value for k, each in assess(make_timeline(*arguments, **how)).measures.items()}


@given(exams())
def test_measures_agree_with_counting_ticks(exam):
    procedure, seconds, spans = exam
    measures = assess(make_timeline(seconds, procedure, **spans)).measures
    assert_measures(measures, expected_measures(procedure, seconds, spans.__getitem__), 0.001)


@given(exams([Procedure.COLONOSCOPY]))
def test_durations_nest_and_add_up(exam):
    _, seconds, spans = exam
    found = values(seconds, **spans)
    assert (found["withdrawal_seconds"] is not None) == found["cecum_reached"]
    assert found["cecum_reached"] >= found["ileum_reached"]
    if found["cecum_reached"]:
        assert (
            found["insertion_seconds"] + found["withdrawal_seconds"] == found["procedure_seconds"]
        )
        nested = [found[f"{kind}withdrawal_seconds"] for kind in ("effective_", "net_", "")]
        assert all(a <= b for a, b in pairwise([0, *nested, found["procedure_seconds"], seconds]))
        assert 0 <= found["withdrawal_from_last_cecum_seconds"] < found["withdrawal_seconds"]


@given(exams(), st.data())
def test_a_long_gap_withholds_a_measure_or_leaves_it_unchanged(exam, data):
    procedure, seconds, spans = exam
    start = data.draw(st.integers(0, int(seconds * 4) - 1)) / 4
    gap = Span(start, min(seconds, start + data.draw(st.integers(21, 160)) / 4))
    assume(gap.seconds > 5)
    # A whole stay inside that is hidden beyond 4.5 s outside would have been another exam.
    for stay in subtract([Span(0, seconds)], map(Span._make, spans["outside"])):
        assume(
            not (gap.start_seconds <= stay.start_seconds and stay.end_seconds <= gap.end_seconds)
        )
    left = {label: subtract(map(Span._make, pairs), [gap]) for label, pairs in spans.items()}
    whole = values(seconds, procedure, **spans)
    for name, value in values(seconds, procedure, gaps=[gap], **left).items():
        assert value in (None, whole[name]), name


@given(exams(), st.data())
def test_trusting_a_label_less_withholds_a_measure_or_leaves_it_unchanged(exam, data):
    procedure, seconds, spans = exam
    label = data.draw(st.sampled_from(sorted(set(spans) - {"uninformative", "ileum"})))
    whole = values(seconds, procedure, **spans)
    unconfirmed = values(seconds, procedure, kinds={label: Kind.SUGGESTED}, **spans)
    # This measure's denominator is the number of reported sites, so it may change.
    unconfirmed.pop("assessed_coverage", None)
    for name, value in unconfirmed.items():
        assert value in (None, whole[name]), name
