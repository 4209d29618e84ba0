import csv
from collections import Counter

import numpy as np
import pytest

from endoparse import Analyzer, Procedure, Request
from endoparse.classification import Classifier
from endoparse_training.bundles.thresholds import choose_threshold, scored_targets
from endoparse_training.bundles.writing import write_bundle
from endoparse_training.data.starter_listing import read_starter_stills
from endoparse_training.data.stills import Still, infer_truth
from endoparse_training.recipes import CPU
from endoparse_training.simulation.plan import Planner
from endoparse_training.simulation.timings import ColonTimings
from endoparse_training.targets import to_columns
from endoparse_training.trainers.starter import StarterTrainer
from endoparse_training.workspace import Workspace
from tests.support.training import TINY


def read_split(shared_data, split):
    return [still for still in read_starter_stills(shared_data / "stills") if still.split == split]


def test_a_label_is_scored_only_against_fair_negatives():
    truths = [infer_truth(label) for label in ("z_line", "pylorus", "colon", "outside", "tool")]
    truths = to_columns([*truths, infer_truth("esophagus", unknown=["z_line"])])
    np.testing.assert_array_equal(scored_targets("z_line", truths), [1, 0, *[np.nan] * 4])
    np.testing.assert_array_equal(scored_targets("outside", truths), [0, 0, 0, 1, 0, 0])


def test_the_threshold_falls_between_separable_classes():
    # Odds of 3 are midway between odds of 1 and 9.
    assert choose_threshold(np.float32([0, 0, 1, 1]), np.float32([0.01, 0.5, 0.9, 0.99])) == 0.75


def test_the_model_card_s_scores_are_what_classify_gives(shared_data, starter):
    stills, manifest = read_split(shared_data, "test"), starter.bundle.manifest
    for procedure in Procedure:
        classifier = Classifier(starter.bundle, procedure)
        found = [classifier.classify(still.path).labels for still in stills]
        for label in manifest.temporal[procedure].labels:
            targets = scored_targets(label, to_columns([still.truth for still in stills]))
            predicted, card = (
                np.array([label in each for each in found]),
                manifest.labels[label].evidence.test,
            )
            assert predicted[targets == 1].mean() == pytest.approx(card.sensitivity), label
            assert 1 - predicted[targets == 0].mean() == pytest.approx(card.specificity), label


def test_simulations_include_failed_exams_and_re_insertions(shared_data):
    planner = Planner(read_split(shared_data, "val"), ColonTimings.load(shared_data / "timelines"))
    plans = [planner.plan(Procedure.COLONOSCOPY, np.random.default_rng(seed)) for seed in range(20)]
    assert {bool(plan.spans("cecum")) for plan in plans} == {True, False}
    assert {len(plan.spans("outside")) for plan in plans} == {2, 3}
    assert 10 * 60 < np.median([plan.spans("outside")[-1][1] for plan in plans]) < 40 * 60


def test_a_custom_episode_is_simulated_several_times_and_a_custom_landmark_once(tmp_path):
    labels = ["colon", "cecum", "outside", "polyp", "rectum"]
    stills = [Still(tmp_path, label, infer_truth(label)) for label in labels]
    planner = Planner(stills, ColonTimings.typical(), 10, labels=labels[1:], episodes=("polyp",))
    plans = [planner.plan(Procedure.COLONOSCOPY, np.random.default_rng(seed)) for seed in range(10)]
    assert max(len(plan.spans("polyp")) for plan in plans) > 3
    assert max(len(plan.spans("rectum")) for plan in plans) <= 2


@pytest.fixture
def small_data(shared_data, tmp_path):
    """A few stills of each label, with the test split's pictures in a folder of their own."""
    with (shared_data / "stills" / "stills.csv").open() as table:
        rows = list(csv.DictReader(table))
    taken, kept = Counter(), []
    for row in rows:
        taken[row["label"], row["split"]] += 1
        if taken[row["label"], row["split"]] <= (12 if row["split"] == "train" else 2):
            kept.append(row | {"path": f"{row['split']}/{row['path']}"})
    stills = tmp_path / "data" / "stills"
    stills.mkdir(parents=True)
    with (stills / "stills.csv").open("w") as table:
        writer = csv.DictWriter(table, rows[0])
        writer.writeheader()
        writer.writerows(kept)
    for split in ("train", "val"):
        (stills / split).symlink_to(shared_data / "stills")
    (stills.parent / "timelines").symlink_to(shared_data / "timelines")
    return stills.parent


def test_a_tiny_run_repeats_exactly_and_ships_a_working_bundle(small_data, shared_data, tmp_path):
    recipe = CPU.with_settings(
        [*TINY, "encoder.steps=6", "temporal.steps=6", "simulation.procedures=3"]
    )
    trainers = [
        StarterTrainer(small_data, Workspace(tmp_path / name), recipe) for name in ("one", "two")
    ]
    # The test split is not there yet, so fitting would fail if it read any of it.
    fits = [trainer.fit() for trainer in trainers]
    (small_data / "stills" / "test").symlink_to(shared_data / "stills")
    first, second = (
        write_bundle(trainer, fitted, tmp_path / "repository")[0]
        for trainer, fitted in zip(trainers, fits, strict=True)
    )

    assert first.digest == second.digest
    assert "fewer than 10 test positives" in (first.folder / "MODEL_CARD.md").read_text()
    clip = shared_data / "clips" / "egd_antrum_2s.gif"
    report = Analyzer(first.folder).run([clip], Request(Procedure.EGD)).report
    assert report.model.digest == first.digest
