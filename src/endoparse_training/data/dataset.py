"""Everything that a run is given, gathered from its sources."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, TypeVar

from endoparse.models.manifest import DataSource
from endoparse.timeline.labels import BUILT_IN, LABELS, Procedure
from endoparse.timeline.spans import union
from endoparse_training.data import public_sets
from endoparse_training.data.annotations import read_annotations
from endoparse_training.data.footage import VIDEO_SUFFIXES, VideoFile, files_under
from endoparse_training.data.names import Split, patient_named
from endoparse_training.data.splits import History, Item, assign_splits, patients_of
from endoparse_training.data.still_folders import read_stills
from endoparse_training.data.stills import Still, either
from endoparse_training.data.videos import OWN_LICENCE, Source, Video
from endoparse_training.errors import UnusableError

T = TypeVar("T", bound=Item)


@dataclass(frozen=True)
class Sources:
    """`videos` are annotation files; the rest are folders."""

    videos: Sequence[Path] = ()
    stills: Sequence[Path] = ()
    hyperkvasir: Path | None = None
    gastrovision: Path | None = None
    gastrohun: Path | None = None
    real_colon: Path | None = None
    unlabelled: Sequence[Path] = ()

    def read(self, procedure: Procedure) -> "Dataset":
        items: list[Item] = [video for path in self.videos for video in read_annotations(path)]
        items += [still for folder in self.stills for still in read_stills(folder)]
        for folder, read in (
            (self.hyperkvasir, public_sets.read_hyperkvasir),
            (self.gastrovision, public_sets.read_gastrovision),
            (self.gastrohun, public_sets.read_gastrohun),
            (self.real_colon, public_sets.read_real_colon),
        ):
            items += read(folder) if folder else []
        if not items:
            raise UnusableError("give labelled data: --videos, --stills or a public data set")
        unlabelled = [video for folder in self.unlabelled for video in _unlabelled(folder)]
        dataset = Dataset.of(_without_copies(items), unlabelled)
        for video in dataset.videos:
            foreign = sorted(video.spans.keys() & set(BUILT_IN) - set(LABELS[procedure]))
            if foreign:
                raise UnusableError(
                    f"{video.name} is annotated for {foreign[0]}, which is not a label of "
                    f"{procedure}; keep each procedure's videos in a file of their own"
                )
        return dataset


def _without_copies(items: list[Item]) -> list[Item]:
    """A file that is listed twice, or filed under two labels, is one example with both."""
    kept: dict[str, Item] = {}
    for item in items:
        first = kept.setdefault(item.fingerprint, item)
        if first is item:
            continue
        if first.split and item.split and first.split is not item.split:
            raise UnusableError(f"{first.name} and {item.name} are one file, but not of one split")
        both = replace(
            first, patient=first.patient or item.patient, split=first.split or item.split
        )
        if isinstance(both, Still) and isinstance(item, Still):
            both = replace(both, truth=either(both.truth, item.truth), copies=(*both.copies, item))
        elif isinstance(both, Video) and isinstance(item, Video):
            labels = sorted({*both.spans, *item.spans})
            spans = {k: union(both.of(k) + item.of(k)) for k in labels}
            both = replace(both, spans=spans, copies=(*both.copies, item))
        kept[item.fingerprint] = both
    return list(kept.values())


def _unlabelled(folder: Path) -> list[Video]:
    """`video.mp4`, or `PATIENT/video.mp4`."""
    videos = []
    for path in files_under(folder, VIDEO_SUFFIXES):
        relative = path.relative_to(folder)
        patient = patient_named(relative.parts[0]) if len(relative.parts) > 1 else ""
        source = Source("Unlabelled videos, model-labelled", OWN_LICENCE)
        videos.append(Video(str(relative), VideoFile(path), {}, patient, Split.TRAIN, source))
    if not videos:
        raise UnusableError(f"{folder} has no videos")
    return videos


@dataclass(frozen=True)
class Dataset:
    stills: list[Still] = field(default_factory=list)
    videos: list[Video] = field(default_factory=list)
    unlabelled: list[Video] = field(default_factory=list)

    @classmethod
    def of(cls, items: Sequence[Item], unlabelled: Iterable[Video] = ()) -> Self:
        stills = [item for item in items if isinstance(item, Still)]
        return cls(stills, [item for item in items if isinstance(item, Video)], list(unlabelled))

    @property
    def labelled(self) -> list[Item]:
        return [*self.stills, *self.videos]

    def only(self, *splits: Split) -> Self:
        return self.of(
            [item for item in self.labelled if item.split in splits],
            [video for video in self.unlabelled if video.split in splits],
        )

    def divided(self, validation_share: float, test_share: float, history: History) -> Self:
        """With a split for everything, and no unlabelled video of a patient who is held out."""
        shares = {Split.VALIDATION: validation_share, Split.TEST: test_share}
        shares[Split.TRAIN] = 1 - sum(shares.values())
        labelled = assign_splits(self.labelled, shares, history)
        held_out = [item for item in labelled if item.split is not Split.TRAIN]
        annotated = {video.fingerprint for video in self.videos}
        unlabelled = [
            video
            for video in _strangers(self.unlabelled, held_out)
            if video.fingerprint not in annotated
            and history.get(video.fingerprint, Split.TRAIN) is Split.TRAIN
        ]
        return self.of(labelled, unlabelled)

    def unseen(self, history: History) -> Self:
        """Without the patients whom a bundle learned from, or who are marked for learning."""
        learned = {Split.TRAIN, Split.VALIDATION}
        seen = [
            each for each in self.labelled if {each.split, history.get(each.fingerprint)} & learned
        ]
        return self.of(_strangers(self.labelled, seen))

    def inputs(self) -> tuple[object, object]:
        """The labelled files' content and annotations, to tell one data set from another by."""
        return (
            [(s.fingerprint, s.split, s.patient, s.label, s.truth) for s in self.stills],
            [(video.fingerprint, video.split, video.spans) for video in self.videos],
        )

    def history(self) -> History:
        return {i.fingerprint: i.split for i in (*self.labelled, *self.unlabelled) if i.split}

    def examples(self) -> Counter[str]:
        """By label: stills that show it, and separate stretches of video."""
        counts: Counter[str] = Counter()
        for item in self.labelled:
            counts.update(item.stretches())
        return counts

    def data_sources(self) -> tuple[DataSource, ...]:
        counts = Counter(item.source for item in (*self.labelled, *self.unlabelled))
        return tuple(
            DataSource(training_examples=count, **source._asdict())
            for source, count in counts.most_common()
        )


def _strangers(items: Sequence[T], others: Sequence[Item]) -> list[T]:
    """The items that share no patient with any of the others."""
    numbers = patients_of([*items, *others]).tolist()
    known = set(numbers[len(items) :])
    return [item for item, number in zip(items, numbers, strict=False) if number not in known]
