"""The work of `endoparse train`: check the request, split the data, and write the results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from endoparse.models.bundle import Bundle
from endoparse.models.evidence import ARRIVAL_LABELS, Evidence, earned_kind, unmet_requirement
from endoparse.timeline.labels import UPPER_TRACT, Kind, Procedure
from endoparse_training.bundles.restore import with_bundle_backbone
from endoparse_training.bundles.writing import draft_bundle, write_bundle
from endoparse_training.data.dataset import Sources
from endoparse_training.data.episodes import (
    check_episodes_are_trainable,
    parse_episodes,
    read_episodes,
)
from endoparse_training.data.names import Split
from endoparse_training.data.splits import SplitHistory, read_split_history
from endoparse_training.data.stills import Still
from endoparse_training.data.videos import Video
from endoparse_training.errors import TrainingError
from endoparse_training.evaluation.evaluation import Evaluation, build_evaluation
from endoparse_training.evaluation.evidence import best_possible_evidence
from endoparse_training.evaluation.page import save_evaluation
from endoparse_training.networks.encoder import check_backbone
from endoparse_training.progress import with_progress
from endoparse_training.recipes import RECIPES
from endoparse_training.trainers.dataset_trainer import DatasetTrainer
from endoparse_training.trainers.trainer import FittedNetworks
from endoparse_training.workspace import Workspace

_INHERITED = ("encoder.backbone", "encoder.side_px", "encoder.pooling", "encoder.pretrained")


@dataclass(frozen=True)
class TrainingRequest:
    name: str
    procedure: Procedure
    sources: Sources
    work: Path
    recipe: str
    recipe_overrides: Sequence[str]
    episode_labels: Sequence[str]
    parent: Bundle | None
    validation_share: float
    test_share: float
    seed: int


class TrainingJob:
    """The constructor checks everything that can be checked without training."""

    def __init__(self, request: TrainingRequest) -> None:
        if request.recipe not in RECIPES:
            raise TrainingError(
                f"there is no recipe {request.recipe}; choose from {', '.join(RECIPES)}"
            )
        if request.validation_share + request.test_share >= 1:
            raise TrainingError("the validation and test shares leave nothing to train on")
        recipe = RECIPES[request.recipe].with_settings(request.recipe_overrides)
        episodes = requested_episodes = parse_episodes(request.episode_labels)
        inherited: SplitHistory = {}
        if request.parent:
            if any(each.startswith(_INHERITED) for each in request.recipe_overrides):
                raise TrainingError(
                    "the backbone's settings must stay those of the bundle in --from"
                )
            recipe = replace(recipe, encoder=with_bundle_backbone(recipe.encoder, request.parent))
            inherited = read_split_history(request.parent.folder)
            episodes = requested_episodes | read_episodes(request.parent)
        check_backbone(recipe.encoder)
        workspace = Workspace(request.work)
        dataset = request.sources.read(request.procedure, episodes)
        _check_readable(dataset.stills, workspace)
        dataset = dataset.with_splits(request.validation_share, request.test_share, inherited)
        check_episodes_are_trainable(requested_episodes, dataset)
        _check_decodable([*dataset.videos, *dataset.unlabelled])
        self._history = {**inherited, **dataset.split_history()}
        self._procedure = request.procedure
        self.trainer = DatasetTrainer(
            request.name,
            dataset,
            (request.procedure,),
            recipe,
            workspace,
            request.parent,
            request.seed,
            episodes,
        )

    def label_overview(self) -> Iterator[tuple[str, ...]]:
        """A table row for each label: its examples in each split, and the best kind it can earn."""
        splits = {split: self.trainer.dataset.only(split) for split in Split}
        examples = {split: each.count_examples() for split, each in splits.items()}
        test = splits[Split.TEST]
        parent, kept = self.trainer.parent, self.trainer.kept_labels
        training_examples = {**dict.fromkeys(kept, 0), **self.trainer.training_examples}
        for label, trained_on in training_examples.items():
            counts = [examples[split][label] for split in Split]
            if parent and label in kept and label != UPPER_TRACT:
                kind = parent.manifest.labels[label].kind
                yield label, *map(str, counts), f"{kind}: kept from {parent.manifest.name}"
                continue
            if label == UPPER_TRACT or not (any(counts) or label in self.trainer.space.labels):
                continue
            stills_are_evidence = self.trainer.data.stills_are_evidence(label)
            best = best_possible_evidence(
                label, trained_on, test, stills_are_evidence=stills_are_evidence
            )
            yield label, *map(str, counts), _describe_best_kind(label, best)

    def validate(self, fitted: FittedNetworks, evaluations: Path) -> tuple[Evaluation, Path]:
        """Score the validation split, for comparing recipes. Also returns the page's path."""
        with draft_bundle(self.trainer, fitted) as bundle:
            results = self.trainer.test(bundle, Split.VALIDATION)
        evaluation = build_evaluation(bundle, self._procedure, results, "validation")
        return evaluation, save_evaluation(evaluation, evaluations)

    def write_bundle(
        self, fitted: FittedNetworks, repository: Path, evaluations: Path
    ) -> tuple[Bundle, Path]:
        """Returns the bundle, and the path of the page with its scores on the test split."""
        bundle, results = write_bundle(self.trainer, fitted, repository, self._history)
        evaluation = build_evaluation(bundle, self._procedure, results, "test")
        return bundle, save_evaluation(evaluation, evaluations)


def _describe_best_kind(label: str, best: Evidence) -> str:
    kind, why = earned_kind(label, best), unmet_requirement(label, best)
    text = f"{kind}: {why}" if why else str(kind)
    if kind is Kind.SUGGESTED and label in ARRIVAL_LABELS and best.whole_procedures:
        # Add the number of videos, because the table's columns count stretches and stills.
        return f"{text}; {best.whole_procedures.procedures} test videos reach it"
    return text


def _check_readable(stills: Sequence[Still], workspace: Workspace) -> None:
    """Read every still now, so that a damaged one cannot stop training hours later."""

    def read_all(marker: Path) -> None:
        for still in with_progress(stills, "Checking the stills", len(stills)):
            still.read_picture(32)
        marker.touch()

    workspace.subfolder("checked", [still.fingerprint for still in stills]).cached_file(
        "done", read_all
    )


def _check_decodable(videos: Sequence[Video]) -> None:
    """Decode only the first picture of each video, because decoding everything may take hours."""
    for video in videos:
        if all(sample.picture is None for sample in video.frame_source.samples(1, 32)):
            raise TrainingError(f"{video.frame_source.path}: no frame could be decoded")
