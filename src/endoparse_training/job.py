"""`endoparse train`, from the data's sources to a recipe that is ready to fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from endoparse.models.bundle import Bundle
from endoparse.models.evidence import ARRIVAL_LABELS, Evidence, earned_kind, shortfall
from endoparse.timeline.labels import UPPER_TRACT, Kind, Procedure
from endoparse_training.bundles.restore import like_bundle
from endoparse_training.bundles.writing import draft, ship
from endoparse_training.data.dataset import Sources
from endoparse_training.data.names import Split
from endoparse_training.data.splits import History, read_history
from endoparse_training.data.stills import Still
from endoparse_training.data.videos import Video
from endoparse_training.errors import UnusableError
from endoparse_training.evaluation.evaluation import Evaluation, evaluation_of
from endoparse_training.evaluation.gate import flawless_evidence
from endoparse_training.evaluation.page import save_evaluation
from endoparse_training.methods import RECIPES
from endoparse_training.networks.encoder import check_backbone
from endoparse_training.progress import tracked
from endoparse_training.recipes.from_data import FromData
from endoparse_training.recipes.recipe import Fitted
from endoparse_training.workspace import Workspace

_INHERITED = ("encoder.backbone", "encoder.side_px", "encoder.pooling", "encoder.pretrained")


@dataclass(frozen=True)
class TrainingRequest:
    name: str
    procedure: Procedure
    sources: Sources
    work: Path
    recipe: str
    changes: Sequence[str]
    parent: Bundle | None
    validation_share: float
    test_share: float
    seed: int


class TrainingJob:
    """Making one checks all that can be checked without training."""

    def __init__(self, order: TrainingRequest) -> None:
        if order.recipe not in RECIPES:
            raise UnusableError(
                f"there is no recipe {order.recipe}; choose from {', '.join(RECIPES)}"
            )
        if order.validation_share + order.test_share >= 1:
            raise UnusableError("the validation and test shares leave nothing to train on")
        method = RECIPES[order.recipe].changed(order.changes)
        inherited: History = {}
        if order.parent:
            if any(each.startswith(_INHERITED) for each in order.changes):
                raise UnusableError("the backbone and its input are those of the bundle in --from")
            method = replace(method, encoder=like_bundle(method.encoder, order.parent))
            inherited = read_history(order.parent.folder)
        check_backbone(method.encoder)
        workspace = Workspace(order.work)
        dataset = order.sources.read(order.procedure)
        _check_readable(dataset.stills, workspace)
        dataset = dataset.divided(order.validation_share, order.test_share, inherited)
        _check_decodable([*dataset.videos, *dataset.unlabelled])
        self._history = {**inherited, **dataset.history()}
        self._procedure = order.procedure
        self.recipe = FromData(
            order.name, dataset, (order.procedure,), method, workspace, order.parent, order.seed
        )

    def prospects(self) -> Iterator[tuple[str, ...]]:
        """For each label: its examples in each split, and what stands in the way of `reported`."""
        splits = {split: self.recipe.dataset.only(split) for split in Split}
        examples = {split: each.examples() for split, each in splits.items()}
        test = splits[Split.TEST]
        for label, trained_on in self.recipe.training_examples.items():
            counts = [examples[split][label] for split in Split]
            if label == UPPER_TRACT or not (any(counts) or label in self.recipe.space.labels):
                continue
            stills_decide = self.recipe.curriculum.do_stills_decide(label)
            best = flawless_evidence(label, trained_on, test, stills_decide=stills_decide)
            yield label, *map(str, counts), _prospect(label, best)

    def validate(self, fitted: Fitted, evaluations: Path) -> tuple[Evaluation, Path]:
        """Scores on the validation split, to choose between recipes by, and their page."""
        with draft(self.recipe, fitted) as bundle:
            results = self.recipe.test(bundle, Split.VALIDATION)
        evaluation = evaluation_of(bundle, self._procedure, results, "validation")
        return evaluation, save_evaluation(evaluation, evaluations)

    def ship(self, fitted: Fitted, repository: Path, evaluations: Path) -> tuple[Bundle, Path]:
        """The bundle, and the page of its scores on the test split."""
        bundle, results = ship(self.recipe, fitted, repository, self._history)
        evaluation = evaluation_of(bundle, self._procedure, results, "test")
        return bundle, save_evaluation(evaluation, evaluations)


def _prospect(label: str, best: Evidence) -> str:
    kind, why = earned_kind(label, best), shortfall(label, best)
    text = f"{kind}: {why}" if why else str(kind)
    if kind is Kind.SUGGESTED and label in ARRIVAL_LABELS and best.whole_procedures:
        # The table counts stretches and stills, which say nothing of this.
        return f"{text}; {best.whole_procedures.procedures} test videos reach it"
    return text


def _check_readable(stills: Sequence[Still], workspace: Workspace) -> None:
    """One damaged picture would otherwise stop the run whenever chance first drew it."""

    def read_all(marker: Path) -> None:
        for still in tracked(stills, "Checking the stills", len(stills)):
            still.seen_at(32)
        marker.touch()

    workspace.within("checked", [still.fingerprint for still in stills]).file("done", read_all)


def _check_decodable(videos: Sequence[Video]) -> None:
    """Only as far as each one's first picture: decoding them all may take hours."""
    for video in videos:
        if all(sample.picture is None for sample in video.footage.samples(1, 32)):
            raise UnusableError(f"{video.footage.path}: no frame could be decoded")
