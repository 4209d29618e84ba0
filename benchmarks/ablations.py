"""Both papers' ablations, shrunk until one core finishes them.

    python -m benchmarks.ablations colonoscopy|egd [--seeds 3] [--split test] [--work DIR]

Colonoscopy runs on procedures simulated from real stills, and EGD on noisy phantoms. Every arm uses
the code of `endoparse train`: it reads video files, exports a bundle, and scores that bundle.
While changing anything here use `--split val`. Repeat the command to resume after an interruption.
"""

import argparse
import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from endoparse.phantom.drawing import draw_picture
from endoparse.phantom.script import random_script
from endoparse.phantom.video import write_video
from endoparse.timeline.labels import CECUM, OUTSIDE, RECTAL_RETROFLEXION, SITES, TOOL, Procedure
from endoparse.timeline.spans import Span
from endoparse_training.bundles.writing import write_bundle
from endoparse_training.data.dataset import Dataset
from endoparse_training.data.frame_sources import VideoFile
from endoparse_training.data.names import Split
from endoparse_training.data.starter_listing import read_starter_stills
from endoparse_training.data.videos import Video
from endoparse_training.evaluation.label_scores import score_pictures
from endoparse_training.pictures import camera
from endoparse_training.recipes import RECIPES, SAMPLE_RATE_HZ
from endoparse_training.simulation.plan import Planner
from endoparse_training.simulation.timings import ColonTimings
from endoparse_training.trainers.dataset_trainer import DatasetTrainer
from endoparse_training.trainers.phantom import script_to_spans
from endoparse_training.workspace import Workspace
from tests.support.checkout import SHARED_DATA
from tests.support.trial import film_plan

COLON_LABELS = (CECUM, RECTAL_RETROFLEXION, OUTSIDE, TOOL)

# These settings replace the papers' sizes and schedules, equally in every arm.
SMALL = (
    "encoder.backbone=mobilenetv3_small_050.lamb_in1k",
    "encoder.side_px=64",
    "encoder.batch_size=32",
    "encoder.steps=400",
    "encoder.optimizer=adamw",
    "encoder.learning_rate=0.002",
    "encoder.weight_decay=0.02",
    "encoder.decay=one-cycle",
    "temporal.optimizer=adamw",
    "temporal.learning_rate=0.002",
    "temporal.decay=one-cycle",
)
SMALL_COLON = (
    *SMALL,
    "temporal.steps=300",
    "temporal.channels=32",
    "temporal.layers=8",
)
SMALL_EGD = (
    *SMALL,
    # A phantom's anterior wall is exactly the mirror image of its posterior wall.
    "encoder.augmentation=camera",
    "temporal.steps=250",
    "temporal.lstm_size=128",
)
# For each arm: its recipe, its changed settings, and whether it uses the unlabelled videos.
ARMS = {
    Procedure.COLONOSCOPY: {
        "ImageNet only, MS-TCN": ("resnet50-mstcn", ["encoder.fine_tune=false"], False),
        "Random frames, MS-TCN": ("resnet50-mstcn", ["encoder.frames=random"], False),
        "Key frames, MS-TCN": ("resnet50-mstcn", [], False),
        "Key frames and pseudo-labels, MS-TCN": ("resnet50-mstcn", [], True),
        "Key frames, per frame": ("resnet50-mstcn", ["temporal.architecture=per-frame"], False),
        "Key frames, ASFormer": ("resnet50-asformer", [], False),
    },
    Procedure.EGD: {
        "Linear heads (`resnet`)": ("resnet", [], False),
        "Graph classifier (`resnet-gcn`)": ("resnet-gcn", [], False),
        "Graph and LSTM, end to end (`gl-net`)": ("gl-net", [], False),
    },
}


def colonoscopies(workspace, scored_split):
    """Annotated and unlabelled videos show different halves of the training stills."""
    stills = Dataset(read_starter_stills(SHARED_DATA / "stills"))
    train, timings = stills.only(Split.TRAIN).stills, ColonTimings.load(SHARED_DATA / "timelines")

    def videos(pool, seeds, split, *, is_annotated=True):
        planner = Planner(pool, timings, speedup=30)
        for seed in seeds:
            rng = np.random.default_rng(seed)
            plan = planner.plan(Procedure.COLONOSCOPY, rng)
            write = partial(write_video, film_plan(plan, 96, rng), rate_hz=SAMPLE_RATE_HZ)
            spans = {label: [Span(*s) for s in plan.spans(label)] for label in COLON_LABELS}
            file = VideoFile(workspace.cached_file(f"colonoscopy-{seed}.mp4", write))
            yield Video(str(seed), file, spans if is_annotated else {}, split=split)

    first_seed = 300 if scored_split is Split.TEST else 400
    return Dataset(
        # As in the paper, only these two labels have stills.
        [still for still in train[::2] if still.label in (CECUM, RECTAL_RETROFLEXION)],
        [
            *videos(train[::2], range(16), Split.TRAIN),
            *videos(stills.only(Split.VALIDATION).stills, range(200, 203), Split.VALIDATION),
            *videos(
                stills.only(scored_split).stills, range(first_seed, first_seed + 12), Split.TEST
            ),
        ],
        list(videos(train[1::2], range(100, 124), Split.TRAIN, is_annotated=False)),
    )


def noisy_phantom(script):
    """Half the frames are partly hidden by random discs, and many have motion blur."""
    rng = np.random.default_rng(script.seed)
    for index in range(int(script.duration_seconds * SAMPLE_RATE_HZ)):
        picture = camera.recolour(draw_picture(script, index / SAMPLE_RATE_HZ, 96), rng, 0.5)
        for _ in range(rng.integers(2, 6) if rng.random() < 0.5 else 0):
            colour = rng.uniform((170, 90, 70), (255, 220, 190)).tolist()
            centre, radius_px = rng.integers(0, 96, 2).tolist(), int(rng.integers(15, 40))
            cv2.circle(picture, centre, radius_px, colour, cv2.FILLED)
        if rng.random() < 0.4:
            picture = camera.smear(picture, rng, rng.uniform(3, 12))
        yield camera.add_noise(picture, rng)


def egds(workspace, scored_split):
    first_seed = 52_000 if scored_split is Split.TEST else 53_000
    seeds = {
        Split.TRAIN: range(50_000, 50_024),
        Split.VALIDATION: range(51_000, 51_004),
        Split.TEST: range(first_seed, first_seed + 10),
    }
    videos = []
    for split, each in seeds.items():
        for script in (random_script(Procedure.EGD, seed) for seed in each):
            write = partial(write_video, noisy_phantom(script), rate_hz=SAMPLE_RATE_HZ)
            file = VideoFile(workspace.cached_file(f"egd-{script.seed}.mp4", write))
            videos.append(Video(str(script.seed), file, script_to_spans(script), split=split))
    return Dataset(videos=videos)


def train_and_score(procedure, dataset, recipe, seed, workspace):
    """Scored as the papers score: each sample's probability against 0.5, with no further rules."""
    trainer = DatasetTrainer("ablation", dataset, (procedure,), recipe, workspace, seed=seed)
    _, results = write_bundle(trainer, trainer.fit(), workspace.folder / "bundles")
    predicted = {label: each > 0.5 for label, each in results.reports.probabilities.items()}
    answers = replace(results.reports, predicted=predicted)
    if procedure is Procedure.EGD:
        overall = score_pictures(answers, SITES).overall
        return {name: each.value for name, each in overall.items() if name != "balanced_accuracy"}
    scores = score_pictures(answers, COLON_LABELS)
    by_label = {label: each.balanced_accuracy.value for label, each in scores.labels.items()}
    overall = scores.overall
    return {"mean": overall["balanced_accuracy"].value, **by_label, "mAP": overall["mAP"].value}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("procedure", type=Procedure, choices=list(Procedure))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--split", type=Split, default="test", choices=["val", "test"])
    parser.add_argument("--work", type=Path, default=Path("build/ablations"))
    arguments = parser.parse_args()
    procedure, workspace = arguments.procedure, Workspace(arguments.work)
    is_colon = procedure is Procedure.COLONOSCOPY
    dataset = (colonoscopies if is_colon else egds)(workspace, arguments.split)

    for row, (arm, (name, changes, has_unlabelled)) in enumerate(ARMS[procedure].items()):
        recipe = RECIPES[name].with_settings([*(SMALL_COLON if is_colon else SMALL_EGD), *changes])
        given = dataset if has_unlabelled else replace(dataset, unlabelled=[])
        scores_by_seed = []
        for seed in range(arguments.seeds):
            compute = partial(train_and_score, procedure, given, recipe, seed, workspace)
            kept = workspace.subfolder("scores", arm, recipe, seed, arguments.split)
            path = kept.cached_file(
                "scores.json", lambda path, compute=compute: path.write_text(json.dumps(compute()))
            )
            scores_by_seed.append(json.loads(path.read_text()))
        if not row:
            print(f"| | {' | '.join(scores_by_seed[0])} |\n|---|{'--:|' * len(scores_by_seed[0])}")
        percents = 100 * np.array([list(each.values()) for each in scores_by_seed]).T
        cells = [
            f"{each.mean():.1f} ± {each.std(ddof=len(scores_by_seed) > 1):.1f}" for each in percents
        ]
        print(f"| {arm} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
