from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from endoparse.adaptation.adapting import adapt_manifest, save_adapted
from endoparse.adaptation.gate import cut_off, find_arrival, split_reviews
from endoparse.adaptation.reviews import Review
from endoparse.live import LiveAnalyzer, LiveState
from endoparse.models.evidence import unmet_requirement
from endoparse.models.manifest import Manifest
from endoparse.models.observations import Observations
from endoparse.models.temporal import FinalNetwork
from endoparse.report import build_report
from endoparse.timeline.labels import Procedure
from endoparse.timeline.timeline import Statements
from tests.support.reviews import PHANTOM, made_up_exam, made_up_reviews

COLONOSCOPY = Procedure.COLONOSCOPY
NETWORK = FinalNetwork(PHANTOM, COLONOSCOPY)
REVIEWS = made_up_reviews(24)


@pytest.fixture(scope="module")
def adapted(tmp_path_factory):
    manifest = adapt_manifest(PHANTOM, REVIEWS, "unit")
    return save_adapted(manifest, PHANTOM, tmp_path_factory.mktemp("models"))


def report_with(bundle, encoded):
    tracks = encoded.tracks(bundle.manifest, NETWORK)
    return build_report(tracks, bundle, COLONOSCOPY, Statements(), 60)


def shortfall(reviews):
    evidence = adapt_manifest(PHANTOM, reviews, "unit").labels["cecum"].evidence
    return unmet_requirement("cecum", evidence)


@pytest.mark.parametrize(
    ("visits", "arrival"),
    [
        ([(8, 20)], 8),
        ([(50, 60), (70, 80)], 50),
        ([(85, 95)], 85),
        ([], None),
        ([(30, 31)], None),
    ],
)
def test_the_cecum_is_found_by_its_looks_wherever_it_comes(visits, arrival, adapted):
    report = report_with(adapted, made_up_exam(99, *visits))

    assert report.events["cecum_arrival"].value == pytest.approx(arrival, abs=1)
    reached = report.measures["cecum_reached"]
    assert (reached.value, reached.reason) == (
        (True, None) if arrival else (None, "needs_confirmation")
    )
    assert bool(report.candidates) is (arrival is None)


def test_an_exam_that_is_cut_off_before_the_arrival_gets_no_cecum(adapted):
    report = report_with(adapted, cut_off(made_up_exam(99, (30, 45)), 30))

    assert "cecum" not in {segment.label for segment in report.segments}


def test_the_gate_reads_an_exam_with_a_reinsertion_and_ignores_the_outside(adapted):
    exam = made_up_exam(99, (20, 30), (50, 60), outside=(18, 32))

    assert find_arrival(exam, adapted.manifest, NETWORK) == pytest.approx(50, abs=1)


def test_everything_but_the_cecum_stays_as_it_was(adapted):
    old, new, exam = PHANTOM.manifest, adapted.manifest, made_up_exam(99, (30, 45))

    assert (new.encoder, new.temporal) == (old.encoder, old.temporal)
    assert new.labels | {"cecum": None} == old.labels | {"cecum": None}
    assert new.supersedes == ()
    before, after = (exam.tracks(each, NETWORK) for each in (old, new))
    for label in before.temporal.keys() - {"cecum"}:
        assert np.array_equal(before.temporal[label], after.temporal[label])
        assert np.array_equal(before.frame[label], after.frame[label])
    written = "".join(each.read_text() for each in adapted.folder.glob("*.[jm]*"))
    assert "can flatter" in written
    assert "patient 1" not in written


def test_the_live_timer_starts_soon_after_the_arrival_however_samples_are_batched(adapted):
    observations = made_up_exam(99, (30, 45), seconds=60).observations

    def follow(size):
        analyzer, state = LiveAnalyzer(adapted, COLONOSCOPY, 60), LiveState()
        network_state, findings = analyzer.network.initial_state(), []
        for start in range(0, 300, size):
            batch = Observations._make(each[start : start + size] for each in observations)
            findings += analyzer.advance(state, network_state, start, batch)
        return findings, state

    findings, state = follow(300)

    assert (findings, state) == follow(7)
    assert 30 <= findings[-1].cecum_seconds <= 36


def test_a_patient_is_never_both_trained_and_tested_on():
    twice = REVIEWS + [replace(each, arrival_seconds=None) for each in REVIEWS]

    train, test = ({each.patient for each in part} for part in split_reviews(twice))

    assert (len(train), len(test), train & test) == (14, 10, set())
    assert test == {each.patient for each in split_reviews(twice[::-1])[1]}


def test_the_gate_says_what_fell_short():
    train, test = split_reviews(REVIEWS)
    unseen = [replace(each, encoded=made_up_exam(7)) for each in test[:2]]
    early = replace(test[0], encoded=made_up_exam(7, (5, 11), (30, 45)), arrival_seconds=30)
    never = Review(made_up_exam(7, (30, 45)), "another", None)

    assert shortfall(REVIEWS[:21]) == "fewer than 10 whole test procedures"
    assert "in under 90%" in shortfall(train + unseen + test[2:])
    assert "cut off before arrival" in shortfall([*train, early, *test[1:]])
    assert "never reached it" in shortfall([*REVIEWS, never])
    with pytest.raises(ValueError, match=r"needs 12 patients.*there are 1$"):
        shortfall([replace(each, patient="one") for each in REVIEWS])


def test_one_reviewer_who_picks_the_second_visit_does_not_spoil_the_rest():
    train, test = split_reviews(REVIEWS)
    late = replace(train[0], encoded=made_up_exam(7, (10, 28), (60, 75)), arrival_seconds=60)

    assert shortfall([late, *train[1:], *test]) is None


def test_adapting_again_replaces_the_earlier_cecum(adapted):
    again = adapt_manifest(adapted, REVIEWS, "unit")

    assert again.model_copy(update={"recipe": {}}) == adapted.manifest.model_copy(
        update={"recipe": {}}
    )


def test_a_head_that_does_not_fit_the_features_is_refused(adapted):
    head = adapted.manifest.cecum_head.model_copy(update={"weights": (1.0,)})

    with pytest.raises(ValidationError, match="a weight per feature"):
        Manifest.model_validate(dict(adapted.manifest) | {"cecum_head": head})
