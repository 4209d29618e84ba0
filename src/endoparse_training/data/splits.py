"""Divides patients between training, validation and test, and records the result in a bundle."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from endoparse_training.data.names import Split, normalise_patient_id
from endoparse_training.data.stills import Still
from endoparse_training.data.videos import Video
from endoparse_training.errors import TrainingError

LabelledFile: TypeAlias = Still | Video
# By fingerprint, the split of each file that was used for a bundle or for its ancestors.
SplitHistory: TypeAlias = Mapping[str, Split]

_HISTORY_NAME = "splits.json"
_HISTORY = TypeAdapter(dict[str, Split])


def read_split_history(bundle_folder: Path) -> SplitHistory:
    path = bundle_folder / _HISTORY_NAME
    try:
        return _HISTORY.validate_json(path.read_bytes()) if path.exists() else {}
    except ValidationError as error:
        raise TrainingError(f"{path} is damaged: {error.errors()[0]['msg']}") from error


def write_split_history(history: SplitHistory, bundle_folder: Path) -> None:
    content = _HISTORY.dump_json(dict(sorted(history.items())), indent=0)
    (bundle_folder / _HISTORY_NAME).write_bytes(content)


def number_patients(items: Sequence[LabelledFile]) -> NDArray[np.intp]:
    """A number for each item, shared by any two with the same patient, video or content."""
    nodes: dict[str, int] = {}
    listings = [(n, each) for n, item in enumerate(items) for each in (item, *item.copies)]
    video_patients = {each.patient for _, each in listings if isinstance(each, Video)}
    still_patients = {each.patient for _, each in listings if isinstance(each, Still)}
    links = [
        (index, nodes.setdefault(name, len(items) + len(nodes)))
        for index, each in listings
        for name in _patient_keys(each, video_patients, still_patients)
    ]
    size = len(items) + len(nodes)
    graph = coo_array((np.ones(len(links)), np.array(links, int).reshape(-1, 2).T), (size, size))
    _, numbers = np.unique(connected_components(graph)[1][: len(items)], return_inverse=True)
    return numbers


def _patient_keys(
    item: LabelledFile, video_patients: set[str], still_patients: set[str]
) -> list[str]:
    names = [item.fingerprint, item.patient]
    # Stills from a video may be filed under the video's name in place of a patient id. A name that
    # is already a video's patient id does not count, as 7.mp4 need not show patient 7.
    if isinstance(item, Video):
        path = Path(item.name.replace("\\", "/"))
        # A recorder may call every file video.mp4, so the bare name counts only if stills use it.
        stem = {normalise_patient_id(path.stem)} & still_patients
        names += {normalise_patient_id(str(path.with_suffix(""))), *stem} - video_patients
    return [name for name in names if name]


def assign_splits(
    items: Sequence[LabelledFile], shares: Mapping[Split, float], history: SplitHistory
) -> list[LabelledFile]:
    """Give each item a split. No seed is used, so nobody can try seeds for an easier test.

    Patients with the rarest labels are assigned first. Each goes to the split that is furthest
    short of its share of that label.
    """
    patients: dict[int, list[LabelledFile]] = defaultdict(list)
    numbers = number_patients(items).tolist()
    for number, item in zip(numbers, items, strict=True):
        patients[number].append(item)
    strata = {number: _list_strata(files) for number, files in patients.items()}
    frequency = Counter(stratum for each in strata.values() for stratum in each)
    rarest = {
        n: min(each, key=lambda stratum: (frequency[stratum], stratum))
        for n, each in strata.items()
    }
    required = {number: _required_split(files, history) for number, files in patients.items()}

    def priority(number: int) -> tuple[bool, int, str]:
        fingerprint = min(item.fingerprint for item in patients[number])
        return required[number] is None, frequency[rarest[number]], fingerprint

    assigned: dict[Split, Counter[str]] = {split: Counter() for split in Split}
    chosen = {}
    for number in sorted(patients, key=priority):
        stratum = rarest[number]
        total = 1 + sum(counts[stratum] for counts in assigned.values())
        shortfalls = {split: shares[split] * total - assigned[split][stratum] for split in Split}
        chosen[number] = required[number] or max(shortfalls, key=shortfalls.__getitem__)
        assigned[chosen[number]].update(strata[number])
    return [replace(item, split=chosen[n]) for n, item in zip(numbers, items, strict=True)]


def _list_strata(items: list[LabelledFile]) -> set[str]:
    return {
        f"{type(item).__name__} {label}"
        for item in items
        for label in ("", *(label for label, count in item.count_examples().items() if count))
    }


def _required_split(items: list[LabelledFile], history: SplitHistory) -> Split | None:
    stated = {item.split: item for item in items if item.split}
    names = [each.name for each in stated.values()]
    if len(stated) > 1:
        raise TrainingError(
            f"{names[0]} and {names[1]} are of one patient but have different splits"
        )
    before = {history.get(item.fingerprint) for item in items}
    # Train wins over validation, and validation over test: a file that was trained on is no test.
    earlier = next((split for split in Split if split in before), None)
    if Split.TEST in stated and earlier not in (None, Split.TEST):
        raise TrainingError(
            f"{names[0]} cannot be a test file, because the bundle in --from learned from it"
        )
    return next(iter(stated), earlier)
