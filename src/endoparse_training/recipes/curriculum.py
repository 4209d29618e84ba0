"""What can be learned from a data set, settled before any time is spent on it."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from endoparse.models.evidence import MIN_TRAINING_EXAMPLES
from endoparse.timeline.labels import LABELS, OUTSIDE, PLACES, UNINFORMATIVE, UPPER_TRACT, Procedure
from endoparse_training.data.dataset import Dataset
from endoparse_training.data.names import PLAIN_COLON, Split, is_own
from endoparse_training.data.splits import patients_of
from endoparse_training.data.stills import Still, truth_of
from endoparse_training.data.videos import Source
from endoparse_training.errors import UnusableError
from endoparse_training.methods import Method
from endoparse_training.pictures.not_endoscopy import draw_not_endoscopy
from endoparse_training.simulation.plan import Planner
from endoparse_training.simulation.timings import ColonTimings
from endoparse_training.targets import LabelSpace
from endoparse_training.workspace import Workspace

STAND_INS = Source("Test cards, menus and static, drawn by endoparse", "the project's own")
_STAND_IN_COUNT = 60


@dataclass(frozen=True)
class Curriculum:
    dataset: Dataset
    procedures: tuple[Procedure, ...]

    @classmethod
    def of(cls, dataset: Dataset, procedures: tuple[Procedure, ...], workspace: Workspace) -> Self:
        given = cls(dataset, procedures)
        given._check()
        if given.labelled[OUTSIDE] >= MIN_TRAINING_EXAMPLES:
            return given
        # Every bundle must have some notion of outside: it is what keeps faces out of reports.
        return cls(replace(dataset, stills=dataset.stills + _stand_ins(workspace)), procedures)

    @cached_property
    def train(self) -> Dataset:
        return self.dataset.only(Split.TRAIN)

    @cached_property
    def labelled(self) -> Counter[str]:
        return self.train.examples()

    @cached_property
    def examples(self) -> dict[str, int]:
        """By label, in the order of the encoder's outputs."""
        built_in = [label for procedure in self.procedures for label in LABELS[procedure]]
        own = sorted(filter(is_own, self.dataset.examples()))
        labels = sorted([OUTSIDE, UPPER_TRACT, *built_in, *own], key=PLACES.__contains__)
        examples = {label: self.labelled[label] for label in labels}
        in_videos = sum(sum(video.stretches().values()) for video in self.train.videos)
        if examples[UNINFORMATIVE] < MIN_TRAINING_EXAMPLES:
            # It is then learned from spoiled copies of all the other examples.
            examples[UNINFORMATIVE] = len(self.train.stills) + in_videos
        tracts = Counter(still.truth.get(UPPER_TRACT) for still in self.train.stills)
        tracts[self.procedures[0] is Procedure.EGD] += in_videos
        knows_both = min(tracts[True], tracts[False]) >= MIN_TRAINING_EXAMPLES
        return examples | {UPPER_TRACT: tracts[True] if knows_both else 0}

    @cached_property
    def space(self) -> LabelSpace:
        return LabelSpace.of(
            label
            for label, count in self.examples.items()
            if count >= MIN_TRAINING_EXAMPLES or label == UPPER_TRACT
        )

    def is_in_videos(self, label: str) -> bool:
        return any(video.stretches().get(label) for video in self.train.videos)

    def do_stills_decide(self, label: str) -> bool:
        """Stills cannot vouch for what a temporal network has learned from videos."""
        return not self.is_in_videos(label)

    def is_from_single_frames(self, label: str) -> bool:
        return bool(self.train.videos) and label != UPPER_TRACT and not self.is_in_videos(label)

    def adapted(self, method: Method) -> Method:
        """The method, with logits for an embedding where procedures must be simulated."""
        if unknown := method.temporal.label_weights.keys() - self.space.labels:
            raise UnusableError(f"temporal.label_weights: {min(unknown)} is not a trained label")
        if self.train.videos:
            return method
        if len(set(patients_of(self.train.stills))) < method.simulation.folds:
            raise UnusableError("the training stills are of too few patients to simulate from")
        return replace(method, encoder=replace(method.encoder, embedding="logits"))

    def _check(self) -> None:
        learned = set(self.space.labels) - {UPPER_TRACT, UNINFORMATIVE}
        if not learned:
            counts = ", ".join(
                f"{label} {count}" for label, count in self.labelled.items() if count
            )
            raise UnusableError(
                f"no label of {self.procedures[0]} has {MIN_TRAINING_EXAMPLES} training examples "
                f"({counts or 'there are none'})"
            )
        if not self.train.videos:
            planner = Planner(self.train.stills, ColonTimings.typical())
            for procedure in self.procedures:
                if not planner.can_plan(procedure):
                    wanted = PLAIN_COLON if procedure is Procedure.COLONOSCOPY else "upper-GI sites"
                    raise UnusableError(f"with no videos, training needs stills labelled {wanted}")
        elif not self.dataset.only(Split.VALIDATION).labelled:
            raise UnusableError("no patient is in the validation split, where thresholds are set")


def _stand_ins(workspace: Workspace) -> list[Still]:
    def draw(seed: int, path: Path) -> None:
        picture = draw_not_endoscopy(np.random.default_rng(seed), 256)
        path.write_bytes(cv2.imencode(".png", picture[..., ::-1])[1].tobytes())

    folder = workspace.within("stand-ins")
    paths = [folder.file(f"{seed}.png", partial(draw, seed)) for seed in range(_STAND_IN_COUNT)]
    return [Still(path, OUTSIDE, truth_of(OUTSIDE), "", Split.TRAIN, STAND_INS) for path in paths]
