"""Live findings, against phantoms' truth."""

from dataclasses import replace

import pytest

from endoparse import Procedure
from endoparse.live import LiveAnalyzer, LiveState
from endoparse.models.bundle import load_bundle
from endoparse.models.encoder import Encoder
from endoparse.models.observations import encode_samples
from endoparse.phantom.script import Script, random_script, scene
from endoparse.timeline.labels import SITES, Kind
from endoparse.video.pixels.screen import Screen
from endoparse.video.samples.sampler import SamplerState, take_sample
from tests.support.phantoms import SHORT_COLONOSCOPY, script_drawer

BUNDLE = load_bundle("phantom")


def live_findings(script, *, bundle=BUNDLE, missing=range(0), black=range(0), start_index=0):
    """The findings at each change, and then at the end."""
    draw, state, samples = script_drawer(script), SamplerState(start_index), []
    spec = bundle.manifest.encoder
    for index in range(start_index, round(5 * script.duration_seconds)):
        screen = (
            None if index in missing else Screen.from_rgb(draw(index / 5) * (index not in black))
        )
        state, sample = take_sample(state, screen, spec.preprocessing.side_px)
        samples.append(sample)
    analyzer, live = LiveAnalyzer(bundle, script.procedure, 10), LiveState()
    observations = encode_samples(samples, spec, Encoder(bundle).encode)
    changes = list(
        analyzer.advance(live, analyzer.network.initial_state(), start_index, observations)
    )
    return [*changes, analyzer.findings(live, samples[-1].index)]


def test_the_timer_starts_at_the_cecum_and_stops_at_the_exit():
    findings = live_findings(SHORT_COLONOSCOPY)

    views = [each.in_view for each in findings if each.in_view]
    assert list(dict.fromkeys(views)) == [("cecum",), ("tool",), ("rectal_retroflexion",)]
    assert {each.withdrawal_seconds.reason for each in findings if each.at_seconds < 11} == {
        "cecum_not_seen"
    }
    last = findings[-1]
    assert (last.entry_seconds, last.cecum_seconds) == pytest.approx((4, 10), abs=0.5)
    assert (last.in_body, last.withdrawal_seconds.value) == (False, pytest.approx(26, abs=0.5))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"start_index": 30}, "entry_not_recorded"),
        ({"missing": range(22, 49)}, "recording_incomplete"),
    ],
)
def test_there_is_no_timer_if_an_earlier_cecum_could_have_been_missed(options, reason):
    last = live_findings(SHORT_COLONOSCOPY, **options)[-1]

    assert last.cecum_seconds == pytest.approx(10, abs=0.5)
    assert last.withdrawal_seconds.reason == reason


@pytest.mark.parametrize("how", ["missing", "black"])
def test_a_brief_break_during_insertion_does_not_stop_the_timer(how):
    last = live_findings(SHORT_COLONOSCOPY, **{how: range(28, 48)})[-1]
    assert last.withdrawal_seconds.value == pytest.approx(26, abs=0.5)


@pytest.mark.parametrize(("how", "kind"), [("missing", "gap"), ("black", "black")])
@pytest.mark.parametrize(("off_seconds", "is_kept"), [(23, True), (14, False)])
def test_a_feed_switched_off_keeps_the_timer_only_after_5_s_outside(
    how, kind, off_seconds, is_kept
):
    scenes = (scene(2, "outside"), scene(3), scene(4, "cecum"), scene(3), scene(38, "outside"))
    script = Script(Procedure.COLONOSCOPY, scenes, seed=1)

    last = live_findings(script, **{how: range(5 * off_seconds, 250)})[-1]

    assert (last.no_view, last.in_body) == (kind, None)
    assert last.withdrawal_seconds.value == (pytest.approx(7, abs=0.5) if is_kept else None)


def test_a_suggested_cecum_starts_no_timer():
    labels = BUNDLE.manifest.labels
    unsure = labels | {"cecum": labels["cecum"].model_copy(update={"kind": Kind.SUGGESTED})}
    bundle = replace(BUNDLE, manifest=BUNDLE.manifest.model_copy(update={"labels": unsure}))

    findings = live_findings(SHORT_COLONOSCOPY, bundle=bundle)

    assert findings[-1].suggested_cecum_seconds == pytest.approx(10, abs=0.5)
    assert {(each.cecum_seconds, each.withdrawal_seconds.reason) for each in findings} == {
        (None, "needs_confirmation")
    }
    assert not any("cecum" in each.in_view for each in findings)


def test_the_next_patient_inherits_no_cecum():
    scenes = (scene(2, "outside"), scene(3), scene(4, "cecum"), scene(12, "outside"), scene(5))

    *earlier, last = live_findings(Script(Procedure.COLONOSCOPY, scenes, seed=1))

    assert any(each.cecum_seconds for each in earlier)
    assert (last.cecum_seconds, last.entry_seconds) == (None, pytest.approx(21, abs=0.5))


def test_the_sites_still_unseen_shrink_to_those_that_were_missed():
    script = random_script(Procedure.EGD, 1, thorough=False)

    findings = live_findings(script)

    missed = tuple(site for site in SITES if not script.spans(site))
    assert missed
    assert (findings[0].sites_unseen, findings[-1].sites_unseen) == (SITES, missed)
    assert findings[-1].withdrawal_seconds is None
