"""Decides which labels a data set can teach, and refuses unusable data before training starts."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from endoparse.models.evidence import MIN_TRAINING_EXAMPLES, earned_kind
from endoparse.models.manifest import Manifest
from endoparse.timeline.labels import (
    LABELS,
    OUTSIDE,
    PLACES,
    UNINFORMATIVE,
    UPPER_TRACT,
    Kind,
    Procedure,
)
from endoparse_training.data.dataset import Dataset
from endoparse_training.data.names import PLAIN_COLON, Split, is_custom
from endoparse_training.data.splits import number_patients
from endoparse_training.data.stills import Still, infer_truth
from endoparse_training.data.videos import Source
from endoparse_training.errors import TrainingError
from endoparse_training.evaluation.evidence import best_possible_evidence
from endoparse_training.pictures.not_endoscopy import draw_not_endoscopy
from endoparse_training.recipes import Recipe
from endoparse_training.simulation.plan import Planner
from endoparse_training.simulation.timings import ColonTimings
from endoparse_training.targets import LabelSpace
from endoparse_training.workspace import Workspace

DRAWN_OUTSIDE = Source("Test cards, menus and static, drawn by endoparse", "the project's own")
_DRAWN_OUTSIDE_COUNT = 60


@dataclass(frozen=True)
class TrainingData:
    dataset: Dataset
    procedures: tuple[Procedure, ...]

    @classmethod
    def from_dataset(
        cls, dataset: Dataset, procedures: tuple[Procedure, ...], workspace: Workspace
    ) -> Self:
        given = cls(dataset, procedures)
        given._check()
        if given.annotated_counts[OUTSIDE] >= MIN_TRAINING_EXAMPLES:
            return given
        # Every bundle must learn `outside`, because that label keeps faces out of reports.
        return cls(
            replace(dataset, stills=dataset.stills + _draw_outside_stills(workspace)), procedures
        )

    @cached_property
    def train(self) -> Dataset:
        return self.dataset.only(Split.TRAIN)

    @cached_property
    def annotated_counts(self) -> Counter[str]:
        return self.train.count_examples()

    @cached_property
    def training_examples(self) -> dict[str, int]:
        """Each label's number of training examples, in the order of the encoder's outputs."""
        built_in = [label for procedure in self.procedures for label in LABELS[procedure]]
        custom = sorted(filter(is_custom, self.dataset.count_examples()))
        labels = sorted([OUTSIDE, UPPER_TRACT, *built_in, *custom], key=PLACES.__contains__)
        examples = {label: self.annotated_counts[label] for label in labels}
        in_videos = sum(sum(video.count_examples().values()) for video in self.train.videos)
        if examples[UNINFORMATIVE] < MIN_TRAINING_EXAMPLES:
            # The label is then learned from degraded copies of all the other examples.
            examples[UNINFORMATIVE] = len(self.train.stills) + in_videos
        tracts = Counter(still.truth.get(UPPER_TRACT) for still in self.train.stills)
        tracts[self.procedures[0] is Procedure.EGD] += in_videos
        knows_both = min(tracts[True], tracts[False]) >= MIN_TRAINING_EXAMPLES
        return examples | {UPPER_TRACT: tracts[True] if knows_both else 0}

    @cached_property
    def space(self) -> LabelSpace:
        return LabelSpace.from_labels(
            label
            for label, count in self.training_examples.items()
            if count >= MIN_TRAINING_EXAMPLES or label == UPPER_TRACT
        )

    def is_in_videos(self, label: str) -> bool:
        return any(video.count_examples().get(label) for video in self.train.videos)

    def stills_are_evidence(self, label: str) -> bool:
        """Test stills cannot prove a label that the temporal network learned from videos."""
        return not self.is_in_videos(label)

    def is_from_single_frames(self, label: str) -> bool:
        return bool(self.train.videos) and label != UPPER_TRACT and not self.is_in_videos(label)

    def labels_to_keep(self, parent: Manifest) -> tuple[str, ...]:
        """The parent's labels that this data cannot teach, or cannot prove if it is `outside`."""
        if not parent.temporal.keys() >= set(self.procedures):
            return ()
        own_files = [each for each in self.train.labelled if each.source != DRAWN_OUTSIDE]
        given = Dataset.from_items(own_files).count_examples()
        given[UPPER_TRACT] = self.training_examples[UPPER_TRACT]
        best = best_possible_evidence(
            OUTSIDE,
            given[OUTSIDE],
            self.dataset.only(Split.TEST),
            stills_are_evidence=self.stills_are_evidence(OUTSIDE),
        )
        # No duration can be measured unless `outside` is reported.
        is_proven = parent.labels[OUTSIDE].kind is Kind.REPORTED
        if is_proven and earned_kind(OUTSIDE, best) is not Kind.REPORTED:
            given[OUTSIDE] = 0
        labels = [UPPER_TRACT, *(label for each in self.procedures for label in parent.kinds(each))]
        return tuple(
            label
            for label in dict.fromkeys(labels)
            if label in parent.thresholds and given[label] < MIN_TRAINING_EXAMPLES
        )

    def adapt_recipe(self, recipe: Recipe) -> Recipe:
        """Check the recipe against the data. With no videos, switch its embedding to logits."""
        if unknown := recipe.temporal.label_weights.keys() - self.space.labels:
            raise TrainingError(f"temporal.label_weights: {min(unknown)} is not a trained label")
        if self.train.videos:
            return recipe
        if len(set(number_patients(self.train.stills))) < recipe.simulation.folds:
            raise TrainingError(
                "the training stills are from too few patients; add patients or videos"
            )
        return replace(recipe, encoder=replace(recipe.encoder, embedding="logits"))

    def _check(self) -> None:
        learned = set(self.space.labels) - {UPPER_TRACT, UNINFORMATIVE}
        if not learned:
            counts = ", ".join(
                f"{label} {count}" for label, count in self.annotated_counts.items() if count
            )
            raise TrainingError(
                f"no label of {self.procedures[0]} has {MIN_TRAINING_EXAMPLES} training examples "
                f"({counts or 'there are none'})"
            )
        if not self.train.videos:
            planner = Planner(self.train.stills, ColonTimings.typical())
            for procedure in self.procedures:
                if not planner.can_plan(procedure):
                    wanted = PLAIN_COLON if procedure is Procedure.COLONOSCOPY else "upper-GI sites"
                    raise TrainingError(f"with no videos, training needs stills labelled {wanted}")
        elif not self.dataset.only(Split.VALIDATION).labelled:
            raise TrainingError(
                "the validation split is empty, and thresholds need it; raise --validation-share"
            )


def _draw_outside_stills(workspace: Workspace) -> list[Still]:
    def draw(seed: int, path: Path) -> None:
        picture = draw_not_endoscopy(np.random.default_rng(seed), 256)
        path.write_bytes(cv2.imencode(".png", picture[..., ::-1])[1].tobytes())

    folder = workspace.subfolder("stand-ins")
    paths = [
        folder.cached_file(f"{seed}.png", partial(draw, seed))
        for seed in range(_DRAWN_OUTSIDE_COUNT)
    ]
    return [
        Still(path, OUTSIDE, infer_truth(OUTSIDE), "", Split.TRAIN, DRAWN_OUTSIDE) for path in paths
    ]
