import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import bootstrap
from sklearn import metrics

from endoparse import Procedure
from endoparse.phantom.script import Script, scene
from endoparse.phantom.video import write_phantom
from endoparse.timeline.tracks import RowRange
from endoparse_training.evaluation.evidence import Results
from endoparse_training.evaluation.intervals import Rate
from endoparse_training.evaluation.label_scores import score_pictures
from endoparse_training.evaluation.predictions import PicturePredictions
from endoparse_training.evaluation.segment_scores import edit_score, matches
from tests.support.phantoms import SHORT_COLONOSCOPY
from tests.support.training import endoparse

LABELS = ["one", "two", "never_said"]


def random_predictions(pictures, patients, decimals=2):
    rng = np.random.default_rng(0)
    truth = rng.random((3, pictures)) < [[0.5], [0.1], [0.2]]
    # Rounded, so that there are ties.
    guesses = (0.25 * truth + 0.75 * rng.random(truth.shape)).round(decimals) * [[1], [1], [0.4]]
    columns = dict(zip(LABELS, truth.astype(np.float32), strict=True))
    predictions = PicturePredictions.at_thresholds(
        columns | {"outside": np.zeros(pictures, np.float32)},
        dict(zip(LABELS, guesses, strict=True)),
        dict.fromkeys(LABELS, 0.5),
        np.arange(pictures) % patients,
    )
    return predictions, truth.T, guesses.T


@pytest.mark.parametrize(("pictures", "decimals", "slack"), [(400, 2, 1e-4), (30_000, 9, 1e-3)])
def test_the_standard_scores_are_scikit_learn_s(pictures, decimals, slack):
    predictions, truth, guesses = random_predictions(pictures, 8, decimals)
    said = guesses > 0.5
    cp, cr, *_ = metrics.precision_recall_fscore_support(
        truth, said, average="macro", zero_division=0
    )
    op, recall, of1, _ = metrics.precision_recall_fscore_support(truth, said, average="micro")
    balanced = list(map(metrics.balanced_accuracy_score, truth.T, said.T))
    expected = {
        "balanced_accuracy": np.mean(balanced),
        "mAP": metrics.average_precision_score(truth, guesses),
        "CP": cp,
        "CR": cr,
        "CF1": 2 * cp * cr / (cp + cr),
        "OP": op,
        "OR": recall,
        "OF1": of1,
    }
    scores = score_pictures(predictions, LABELS)
    assert {k: each.value for k, each in scores.overall.items()} == pytest.approx(
        expected, abs=slack
    )
    by_label = [each.balanced_accuracy.value for each in scores.labels.values()]
    assert by_label == pytest.approx(balanced, abs=1e-4)


def test_intervals_are_scipy_s_and_count_patients_rather_than_frames():
    predictions, truth, guesses = random_predictions(300, patients=300)
    expected = bootstrap(
        (truth[:, 0], guesses[:, 0] > 0.5),
        lambda true, said: said[true].mean(),
        paired=True,
        method="percentile",
        n_resamples=2000,
        rng=0,
    ).confidence_interval
    found = score_pictures(predictions, ["one"]).labels["one"].sensitivity
    assert (found.low, found.high) == pytest.approx(expected, abs=0.015)

    def repeated(columns):
        return {label: each.repeat(20) for label, each in columns.items()}

    columns = map(repeated, (predictions.truth, predictions.probabilities, predictions.predicted))
    as_video = PicturePredictions(*columns, predictions.patients.repeat(20))
    assert score_pictures(as_video, ["one"]).labels["one"].sensitivity == found
    alone = replace(predictions, patients=0 * predictions.patients)
    assert score_pictures(alone, ["one"]).labels["one"].sensitivity.low is None
    assert Rate.from_flags([False] * 10).share.high == pytest.approx(1 - 0.025**0.1, abs=1e-4)


@pytest.mark.parametrize(
    ("found", "min_overlap", "hits"),
    [
        ([(0, 10), (20, 30)], 0.5, 2),
        ([(0, 4)], 0.25, 1),
        ([(0, 4)], 0.5, 0),
        ([(0, 4), (5, 10)], 0.25, 1),
        ([(0, 30)], 0.25, 1),
        ([(12, 18)], 0.1, 0),
    ],
)
def test_a_true_segment_is_found_at_most_once(found, min_overlap, hits):
    assert (
        matches(
            [RowRange(0, 10), RowRange(20, 30)], [RowRange(*each) for each in found], min_overlap
        )
        == hits
    )


def test_stills_cannot_vouch_for_a_label_that_was_learned_from_videos():
    results = Results(stills=random_predictions(400, 400)[0])
    assert results.evidence("one", 12).test.positives > 100
    evidence = results.evidence("one", 12, stills_are_evidence=False)
    assert (evidence.test, list(evidence.test_subsets)) == (None, ["stills"])


def test_the_edit_score():
    assert edit_score("kitten", "sitting") == pytest.approx(1 - 3 / 7)
    assert (edit_score("abc", "abc"), edit_score("abc", ""), edit_score("", "")) == (1, 0, 1)


def test_evaluate_finds_the_errors_that_were_planted_in_the_annotations(tmp_path):
    """The phantom bundle is accurate, so each wrong annotation must show up as an error."""
    plain = Script(Procedure.COLONOSCOPY, (scene(3, "outside"), scene(12), scene(3, "outside")))
    write_phantom(SHORT_COLONOSCOPY, tmp_path / "<i>late.mp4", 180, 5)
    write_phantom(replace(SHORT_COLONOSCOPY, seed=8), tmp_path / "denied.mp4", 180, 5)
    write_phantom(plain, tmp_path / "plain.mp4", 180, 5)
    (tmp_path / "labels.csv").write_text(
        "video,start,end,label\n"
        # The cecum comes into view at 10 s in both of these.
        "<i>late,0,4,outside\n<i>late,14,16,cecum\n<i>late,36,40,outside\n"
        "denied,0,4,outside\ndenied,36,40,outside\n"
        "plain,0,3,outside\nplain,15,18,outside\n"
    )
    result = endoparse(
        *("evaluate", "--procedure", "colonoscopy", "--model", "phantom", "--json", "--maps"),
        *("--videos", tmp_path / "labels.csv", "--out", tmp_path / "out"),
    )
    scores = json.loads(result.stdout)

    claims = {k: (each["count"], each["total"]) for k, each in scores["false_cecum_claims"].items()}
    assert claims == {"when_not_reached": (1, 2), "when_cut_off_before_arrival": (1, 1)}
    times = scores["times"]
    assert times["cecum_arrival"]["errors_seconds"] == [pytest.approx(-4, abs=0.5)]
    assert times["withdrawal_seconds"]["errors_seconds"] == [pytest.approx(4, abs=0.5)]
    assert times["withdrawal_seconds"]["unfounded"] == 1
    assert times["entry"]["errors_seconds"] == [pytest.approx(0, abs=0.5)] * 3
    # Seven true segments and eight found. The cecum overlaps by a third.
    f1 = {overlap: each["value"] for overlap, each in scores["segments"]["f1"].items()}
    assert f1 == pytest.approx({"10": 14 / 15, "25": 14 / 15, "50": 12 / 15}, abs=1e-3)
    assert scores["segments"]["edit"]["value"] == pytest.approx((1 + 2 / 3 + 1) / 3, abs=1e-3)
    assert set(scores["reports"]["labels"]) == {"outside", "cecum"}

    (page,) = (tmp_path / "out").glob("*.html")
    assert "&lt;i&gt;late" in page.read_text()
    assert page.read_text().count("data:image/jpeg") == 1
    assert json.loads(page.with_suffix(".json").read_text())["times"] == times


def test_an_arrival_is_scored_without_any_other_annotation(tmp_path):
    write_phantom(SHORT_COLONOSCOPY, tmp_path / "a.mp4", 180, 5)
    (tmp_path / "a.csv").write_text("video,start,end,label\na.mp4,12,,cecum\n")
    options = ("--procedure", "colonoscopy", "--model", "phantom", "--out", tmp_path, "--json")

    times = json.loads(endoparse("evaluate", "--videos", tmp_path / "a.csv", *options).stdout)[
        "times"
    ]

    assert list(times) == ["cecum_arrival"]
    assert times["cecum_arrival"]["errors_seconds"] == [pytest.approx(-2, abs=0.5)]
