"""Stretches with no live view, put anywhere in a phantom, leave each measure right or withheld.

The stretches carry the encoder's answers for other samples, as if the model took a card for the
room or a saved still for a landmark. The live findings must agree with the report.
"""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from endoparse import Procedure, Statements
from endoparse.live import LiveAnalyzer, LiveState
from endoparse.models.bundle import load_bundle
from endoparse.models.encoder import Encoder
from endoparse.models.observations import Observations, encode_samples, final_pass
from endoparse.models.temporal import FinalNetwork
from endoparse.phantom.script import Script, scene
from endoparse.report import build_report
from endoparse.timeline.spans import Span
from endoparse.video.pixels.screen import Screen
from endoparse.video.pixels.view import View
from endoparse.video.samples.sampler import SamplerState, take_sample
from tests.support.phantoms import script_drawer

BUNDLE = load_bundle("phantom")
NETWORK = FinalNetwork(BUNDLE, Procedure.COLONOSCOPY)
READER = LiveAnalyzer(BUNDLE, Procedure.COLONOSCOPY, 60)
SCRIPT = Script(
    Procedure.COLONOSCOPY,
    (
        *(scene(8, "outside"), scene(6), scene(6, "cecum"), scene(4), scene(6, "tool"), scene(6)),
        scene(8, "outside"),
    ),
    seed=7,
)
SAMPLES = 5 * 44
EVENT_ROWS = {"entry": 5 * 8, "cecum_arrival": 5 * 14, "exit": 5 * 36}
DURATIONS = {
    "procedure_seconds": ("entry", "exit"),
    "insertion_seconds": ("entry", "cecum_arrival"),
    "withdrawal_seconds": ("cecum_arrival", "exit"),
}
OTHERS = {
    "cecum_reached": True,
    "ileum_reached": False,
    "rectal_retroflexion_seen": False,
    "tool_episodes": 1,
    "reinsertions": 0,
}


@cache
def observed():
    draw, state, samples = script_drawer(SCRIPT), SamplerState(), []
    spec = BUNDLE.manifest.encoder
    for index in range(SAMPLES):
        screen = Screen.from_rgb(draw(index / 5))
        state, sample = take_sample(state, screen, spec.preprocessing.side_px)
        samples.append(sample)
    return encode_samples(samples, spec, Encoder(BUNDLE).encode)


def stretches(kinds, longest_samples):
    """Each has the row that it precedes, a length, a kind and the row whose answers it copies."""
    rows = st.integers(1, SAMPLES - 1)
    near_events = st.builds(
        int.__add__, st.sampled_from([*EVENT_ROWS.values()]), st.integers(-8, 8)
    )
    # A freeze of under 1.2 s is not one.
    lengths = st.integers(6, longest_samples)
    return st.tuples(rows | near_events, lengths, st.sampled_from(kinds), rows)


def inserted(insertions):
    """The observations, and each one's row in the phantom, or -1 if it was inserted."""
    whole = observed()
    origins, rows, views = list(range(SAMPLES)), list(range(SAMPLES)), whole.views.tolist()
    for at, length, kind, copied in sorted(insertions, reverse=True):
        if isinstance(kind, View):
            new = [kind] * length
        else:
            new = [View.LIVE if kind == "freeze" else View.CUT] + [View.UNCHANGED] * (length - 1)
        # The phantom's next sample differs from the inserted picture.
        views[at] = View.LIVE if views[at] == View.UNCHANGED else views[at]
        origins[at:at], views[at:at] = [-1] * length, new
        rows[at:at] = [at - 1 if kind == "freeze" else copied] * length
    taken = Observations._make(each[rows] for each in whole)
    views = np.uint8(views)
    return taken._replace(views=views, recorded=views != View.GAP), np.array(origins)


def make_report(observations):
    analysed = Span(0, len(observations.views) / 5)
    tracks = final_pass(observations, analysed, BUNDLE.manifest, NETWORK)
    return build_report(tracks, BUNDLE, Procedure.COLONOSCOPY, Statements(), 60)


def last_findings(observations):
    """The state is saved and loaded between batches, as temporal does."""
    adapter, state, memory = TypeAdapter(LiveState), LiveState(), READER.network.initial_state()
    count = len(observations.views)
    for start in range(0, count, 32):
        batch = Observations._make(each[start : start + 32] for each in observations)
        list(READER.advance(state, memory, start, batch))
        state = adapter.validate_json(adapter.dump_json(state))
    return READER.findings(state, count - 1)


def assert_right_or_withheld(report, findings, origins):
    """An event lies between the phantom's samples around it, and a hidden one is known to 2.5 s."""

    def seconds_at(row):
        return np.flatnonzero(origins == row)[0] / 5

    earliest = {name: seconds_at(row - 1) + 0.2 for name, row in EVENT_ROWS.items()}
    latest = {name: seconds_at(row) for name, row in EVENT_ROWS.items()}

    def assert_within(measure, least, most):
        assert measure.value is None or least - 1 <= measure.value <= most + 1

    for name in EVENT_ROWS:
        assert_within(report.events[name], earliest[name], latest[name])
        assert report.events[name].value is None or latest[name] - earliest[name] <= 7
    for name, (start, end) in DURATIONS.items():
        least, most = earliest[end] - latest[start], latest[end] - earliest[start]
        assert_within(report.measures[name], least, most)
        if name == "withdrawal_seconds":
            assert_within(findings.withdrawal_seconds, least, most)
    for name, value in OTHERS.items():
        assert report.measures[name].value in (None, value), name
    # The phantom has 16 s of withdrawal with no tool, and inserted time is never informative.
    assert_within(report.measures["effective_withdrawal_seconds"], 16, 16)


@settings(max_examples=150)
@given(
    st.lists(
        stretches([View.BLACK, View.WHITE, View.CARD, View.GAP, "freeze", "still"], 25)
        | stretches([View.BLACK, View.CARD, View.GAP, "freeze", "still"], 350),
        min_size=1,
        max_size=3,
        unique_by=lambda each: each[0],
    )
)
def test_each_measure_is_right_or_withheld(insertions):
    observations, origins = inserted(insertions)
    assert_right_or_withheld(make_report(observations), last_findings(observations), origins)


@settings(max_examples=50)
@given(
    st.lists(
        stretches([View.BLACK, View.GAP, "freeze"], 20),
        min_size=1,
        max_size=4,
        unique_by=lambda each: each[0],
    ).filter(lambda all_: np.diff(sorted(each[0] for each in all_)).min(initial=99) > 12)
)
def test_photos_and_brief_darkness_cost_no_measure(insertions):
    observations, origins = inserted(insertions)
    report, findings = make_report(observations), last_findings(observations)

    assert_right_or_withheld(report, findings, origins)
    assert [name for name, each in report.measures.items() if each.reason] == []
    assert findings.withdrawal_seconds.value == pytest.approx(
        report.measures["withdrawal_seconds"].value, abs=0.5
    )
