"""Which places a colonoscopy's report offers as the cecum, and in what order."""

from dataclasses import replace
from itertools import chain

import numpy as np
import pytest

from endoparse import Procedure, Statements
from endoparse.report import build_report
from endoparse.timeline.labels import CECUM
from endoparse.video.pixels.view import View
from endoparse.video.samples.signals import COLOUR_SIGNALS
from endoparse_training.data.starter_listing import read_starter_stills
from endoparse_training.simulation.timings import ColonTimings
from tests.support.cecum_trials import PLACES, Simulator
from tests.support.timelines import make_tracks

OUTSIDE = [(0, 10), (590, 600)]


def photo(at_seconds):
    return View.UNCHANGED, at_seconds + 0.2, at_seconds + 3


def report_on(tracks, analyzer, **statements):
    stated = Statements(**statements)
    return build_report(tracks, analyzer.bundle, Procedure.COLONOSCOPY, stated, 60)


def offered(tracks, analyzer, **statements):
    candidates = report_on(tracks, analyzer, **statements).candidates
    return [(each.start_seconds, *each.signs) for each in candidates if each.label == CECUM]


@pytest.mark.parametrize("kind", ["suggested", "reported", "absent"])
def test_position_alone_gives_a_candidate_and_never_an_arrival(kind, starter, phantom):
    tracks = make_tracks(600, outside=OUTSIDE)
    bundle = (starter if kind == "suggested" else phantom).bundle
    if kind == "absent":
        del tracks.frame[CECUM], tracks.temporal[CECUM]
        network = bundle.manifest.temporal[Procedure.COLONOSCOPY]
        network = network.model_copy(update={"labels": tuple(set(network.labels) - {CECUM})})
        manifest = bundle.manifest.model_copy(update={"temporal": {Procedure.COLONOSCOPY: network}})
        bundle = replace(bundle, manifest=manifest)

    report = build_report(tracks, bundle, Procedure.COLONOSCOPY, Statements(), 60)

    (candidate,) = report.candidates
    assert report.model.kinds[CECUM] == kind
    assert (candidate.signs, candidate.confidence) == (("position",), 0)
    assert 200 < candidate.start_seconds <= candidate.key_frame.at_seconds < 350
    withdrawal = candidate.measures_if_confirmed["withdrawal_seconds"]
    assert withdrawal.value == pytest.approx(590 - candidate.start_seconds)
    assert report.events["cecum_arrival"].value is None
    assert report.measures["withdrawal_seconds"].value is None


@pytest.mark.parametrize(
    "statements",
    [{"cecum_at_seconds": 100}, {"cecum_not_reached": "looping"}, {"checked": ["cecum"]}],
)
def test_nothing_is_offered_once_a_person_has_settled_the_cecum(statements, starter):
    tracks = make_tracks(600, outside=OUTSIDE, views=[photo(250)])
    assert offered(tracks, starter) == [(250, "photo")]
    assert offered(tracks, starter, **statements) == []


def test_nothing_is_offered_once_a_trusted_model_has_found_the_cecum(phantom):
    tracks = make_tracks(600, outside=OUTSIDE, cecum=[(100, 130)], views=[photo(250)])
    assert offered(tracks, phantom) == []


def test_photos_of_a_polyp_and_of_retroflexion_rank_last(starter):
    photos = [photo(at) for at in (120, 270, 575)]
    spans = {"tool": [(280, 300)], "rectal_retroflexion": [(570, 582)]}
    tracks = make_tracks(600, outside=OUTSIDE, views=photos, **spans)

    assert offered(tracks, starter) == [(120, "photo"), (270, "photo"), (575, "photo")]
    assert 120 <= report_on(tracks, starter).candidates[0].key_frame.at_seconds < 123


def test_a_photo_lifts_a_weak_sighting_and_leaves_its_start_at_the_arrival(starter):
    tracks = make_tracks(600, outside=OUTSIDE, cecum=[(150, 170), (260, 280)], views=[photo(160)])
    tracks.temporal[CECUM][:] *= 0.3
    assert offered(tracks, starter) == [(150, "model", "photo"), (260, "model")]


def test_the_first_of_several_sure_visits_ranks_first(starter):
    visits = [(100, 110), (118, 125), (250, 300), (340, 380)]
    tracks = make_tracks(600, outside=OUTSIDE, cecum=visits)
    assert [start for start, _ in offered(tracks, starter)] == [100, 250, 340]


def test_a_dwell_is_offered_from_its_start(starter):
    tracks, rng = make_tracks(600, outside=OUTSIDE), np.random.default_rng(0)
    for name in COLOUR_SIGNALS:
        tracks.signals[name] = rng.normal(30, 8, 3000).astype(np.float32)
        tracks.signals[name][5 * 150 : 5 * 165] = rng.normal(30, 0.5, 75)
    assert offered(tracks, starter) == [(pytest.approx(150, abs=1), "dwell")]


def test_a_score_that_stands_out_counts_although_it_is_below_every_threshold(starter):
    tracks = make_tracks(600, outside=OUTSIDE)
    tracks.frame[CECUM][:] = np.random.default_rng(0).uniform(0.001, 0.002, 3000)
    tracks.frame[CECUM][5 * 150 : 5 * 175] = 0.02
    assert offered(tracks, starter)[0] == (pytest.approx(150, abs=4), "model")


def test_every_candidate_can_be_confirmed_beside_gaps_and_exits(starter):
    views = [photo(5), photo(190), photo(221), photo(586.8), (View.BLACK, 10, 30)]
    tracks = make_tracks(600, outside=OUTSIDE, gaps=[(200, 210)], views=views)
    candidates = report_on(tracks, starter).candidates

    assert len(candidates) == 3
    for each in candidates:
        view = {"label": CECUM, **each.span._asdict()}
        confirmed = report_on(tracks, starter, cecum_at_seconds=each.start_seconds, added=[view])
        assert confirmed.measures.items() >= each.measures_if_confirmed.items()


def test_the_cecum_is_found_in_procedures_simulated_from_real_stills(shared_data, starter):
    """A small form of `benchmarks.cecum_candidates`, on validation stills."""
    stills = [s for s in read_starter_stills(shared_data / "stills") if s.split == "val"]
    few = {place: [still for still in stills if still.label == place][:12] for place in PLACES}
    timings = ColonTimings.load(shared_data / "timelines")
    simulator = Simulator(starter.bundle, chain(*few.values()), timings)

    def count(shown_as_cecum):
        exams = (simulator.simulate(few[shown_as_cecum], seed) for seed in range(8))
        outcomes = [simulator.judge(exam) for exam in exams]
        return type(outcomes[0])(*np.sum(outcomes, axis=0))

    recognised, unrecognised = count(CECUM), count("colon")

    assert min(recognised.top_three, recognised.arrival, recognised.storyboard) >= 7
    assert unrecognised.top_three > unrecognised.model_top_three
