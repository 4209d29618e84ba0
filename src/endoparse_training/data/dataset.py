"""Gathers stills and videos from every source into one data set."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, TypeVar

from endoparse.models.manifest import DataSource
from endoparse.timeline.labels import BUILT_IN, LABELS, Procedure
from endoparse.timeline.spans import union
from endoparse_training.data import public_sets
from endoparse_training.data.annotations import read_annotations
from endoparse_training.data.files import find_files
from endoparse_training.data.frame_sources import VIDEO_SUFFIXES, VideoFile
from endoparse_training.data.names import Split, normalise_patient_id
from endoparse_training.data.splits import (
    LabelledFile,
    SplitHistory,
    assign_splits,
    number_patients,
)
from endoparse_training.data.starter_listing import read_starter_stills
from endoparse_training.data.still_folders import read_stills
from endoparse_training.data.stills import Still, merge_truths
from endoparse_training.data.videos import USER_LICENCE, Source, Video
from endoparse_training.errors import TrainingError

T = TypeVar("T", bound=LabelledFile)


@dataclass(frozen=True)
class Sources:
    """The paths given on the command line. `videos` are CSV files, and the rest are folders."""

    videos: Sequence[Path] = ()
    stills: Sequence[Path] = ()
    hyperkvasir: Path | None = None
    gastrovision: Path | None = None
    gastrohun: Path | None = None
    real_colon: Path | None = None
    starter_stills: Path | None = None
    unlabelled: Sequence[Path] = ()

    def read(self, procedure: Procedure, episodes: Collection[str] = ()) -> "Dataset":
        """`episodes` are the custom labels that can occur at any place, as a tool can."""
        items: list[LabelledFile] = [
            video for path in self.videos for video in read_annotations(path)
        ]
        items += [still for folder in self.stills for still in read_stills(folder, episodes)]
        for folder, read in (
            (self.starter_stills, read_starter_stills),
            (self.hyperkvasir, public_sets.read_hyperkvasir),
            (self.gastrovision, public_sets.read_gastrovision),
            (self.gastrohun, public_sets.read_gastrohun),
            (self.real_colon, public_sets.read_real_colon),
        ):
            items += read(folder) if folder else []
        if not items:
            raise TrainingError("give labelled data: --videos, --stills or a public data set")
        unlabelled = [
            video for folder in self.unlabelled for video in _find_unlabelled_videos(folder)
        ]
        dataset = Dataset.from_items(_merge_duplicates(items), unlabelled)
        for video in dataset.videos:
            foreign = sorted(video.spans.keys() & set(BUILT_IN) - set(LABELS[procedure]))
            if foreign:
                raise TrainingError(
                    f"{video.name} is annotated for {foreign[0]}, which is not a label of "
                    f"{procedure}; keep each procedure's videos in a file of their own"
                )
        return dataset


def _merge_duplicates(items: list[LabelledFile]) -> list[LabelledFile]:
    """Merge files with the same content into one example that has the labels of all of them."""
    kept: dict[str, LabelledFile] = {}
    for item in items:
        first = kept.setdefault(item.fingerprint, item)
        if first is item:
            continue
        if first.split and item.split and first.split is not item.split:
            raise TrainingError(
                f"{first.name} and {item.name} are the same file but have different splits"
            )
        both = replace(
            first, patient=first.patient or item.patient, split=first.split or item.split
        )
        if isinstance(both, Still) and isinstance(item, Still):
            both = replace(
                both, truth=merge_truths(both.truth, item.truth), copies=(*both.copies, item)
            )
        elif isinstance(both, Video) and isinstance(item, Video):
            labels = sorted({*both.spans, *item.spans})
            spans = {k: union(both.spans_for(k) + item.spans_for(k)) for k in labels}
            both = replace(
                both,
                spans=spans,
                arrivals={**both.arrivals, **item.arrivals},
                copies=(*both.copies, item),
            )
        kept[item.fingerprint] = both
    return list(kept.values())


def _find_unlabelled_videos(folder: Path) -> list[Video]:
    """The folder holds `video.mp4` or `PATIENT/video.mp4`."""
    videos = []
    for path in find_files(folder, VIDEO_SUFFIXES):
        relative = path.relative_to(folder)
        patient = normalise_patient_id(relative.parts[0]) if len(relative.parts) > 1 else ""
        source = Source("Unlabelled videos, model-labelled", USER_LICENCE)
        videos.append(Video(str(relative), VideoFile(path), {}, patient, Split.TRAIN, source))
    if not videos:
        raise TrainingError(f"{folder} has no videos")
    return videos


@dataclass(frozen=True)
class Dataset:
    stills: list[Still] = field(default_factory=list)
    videos: list[Video] = field(default_factory=list)
    unlabelled: list[Video] = field(default_factory=list)

    @classmethod
    def from_items(cls, items: Sequence[LabelledFile], unlabelled: Iterable[Video] = ()) -> Self:
        stills = [item for item in items if isinstance(item, Still)]
        return cls(stills, [item for item in items if isinstance(item, Video)], list(unlabelled))

    @property
    def labelled(self) -> list[LabelledFile]:
        return [*self.stills, *self.videos]

    def only(self, *splits: Split) -> Self:
        return self.from_items(
            [item for item in self.labelled if item.split in splits],
            [video for video in self.unlabelled if video.split in splits],
        )

    def with_splits(
        self, validation_share: float, test_share: float, history: SplitHistory
    ) -> Self:
        """Give every file a split, and drop unlabelled videos of validation and test patients."""
        shares = {Split.VALIDATION: validation_share, Split.TEST: test_share}
        shares[Split.TRAIN] = 1 - sum(shares.values())
        labelled = assign_splits(self.labelled, shares, history)
        held_out = [item for item in labelled if item.split is not Split.TRAIN]
        annotated = {video.fingerprint for video in self.videos}
        unlabelled = [
            video
            for video in _without_patients_in(self.unlabelled, held_out)
            if video.fingerprint not in annotated
            and history.get(video.fingerprint, Split.TRAIN) is Split.TRAIN
        ]
        return self.from_items(labelled, unlabelled)

    def without_seen_patients(self, history: SplitHistory) -> Self:
        """Drop patients with a training or validation file, by `history` or by its `split`."""
        learned = {Split.TRAIN, Split.VALIDATION}
        seen = [
            each for each in self.labelled if {each.split, history.get(each.fingerprint)} & learned
        ]
        return self.from_items(_without_patients_in(self.labelled, seen))

    def cache_key(self) -> tuple[object, object]:
        """A value that changes whenever a labelled file or its annotations change."""
        return (
            [(s.fingerprint, s.split, s.patient, s.label, s.truth) for s in self.stills],
            [
                (video.fingerprint, video.split, video.spans, *video.arrivals.items())
                for video in self.videos
            ],
        )

    def split_history(self) -> SplitHistory:
        return {i.fingerprint: i.split for i in (*self.labelled, *self.unlabelled) if i.split}

    def count_examples(self) -> Counter[str]:
        """For each label, the number of stills and of separate video stretches that show it."""
        counts: Counter[str] = Counter()
        for item in self.labelled:
            counts.update(item.count_examples())
        return counts

    def data_sources(self) -> tuple[DataSource, ...]:
        counts = Counter(item.source for item in (*self.labelled, *self.unlabelled))
        return tuple(
            DataSource(training_examples=count, **source._asdict())
            for source, count in counts.most_common()
        )


def _without_patients_in(items: Sequence[T], others: Sequence[LabelledFile]) -> list[T]:
    """The items that share no patient with any of `others`."""
    numbers = number_patients([*items, *others]).tolist()
    known = set(numbers[len(items) :])
    return [item for item, number in zip(items, numbers, strict=False) if number not in known]
