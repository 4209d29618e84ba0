"""Dividing patients between training, validation and test, and remembering how that was done."""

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

from endoparse_training.data.names import Split, patient_named
from endoparse_training.data.stills import Still
from endoparse_training.data.videos import Video
from endoparse_training.errors import UnusableError

Item: TypeAlias = Still | Video
# The split of each file that a bundle, or one that it started from, was made with. By fingerprint.
History: TypeAlias = Mapping[str, Split]

_HISTORY_NAME = "splits.json"
_HISTORY = TypeAdapter(dict[str, Split])


def read_history(bundle_folder: Path) -> History:
    path = bundle_folder / _HISTORY_NAME
    try:
        return _HISTORY.validate_json(path.read_bytes()) if path.exists() else {}
    except ValidationError as error:
        raise UnusableError(f"{path} is damaged: {error.errors()[0]['msg']}") from error


def write_history(history: History, bundle_folder: Path) -> None:
    content = _HISTORY.dump_json(dict(sorted(history.items())), indent=0)
    (bundle_folder / _HISTORY_NAME).write_bytes(content)


def patients_of(items: Sequence[Item]) -> NDArray[np.intp]:
    """A number for each item, shared by any two with the same patient, video or content."""
    nodes: dict[str, int] = {}
    listings = [(n, each) for n, item in enumerate(items) for each in (item, *item.copies)]
    video_patients = {each.patient for _, each in listings if isinstance(each, Video)}
    still_patients = {each.patient for _, each in listings if isinstance(each, Still)}
    links = [
        (index, nodes.setdefault(name, len(items) + len(nodes)))
        for index, each in listings
        for name in _names_of(each, video_patients, still_patients)
    ]
    size = len(items) + len(nodes)
    graph = coo_array((np.ones(len(links)), np.array(links, int).reshape(-1, 2).T), (size, size))
    _, numbers = np.unique(connected_components(graph)[1][: len(items)], return_inverse=True)
    return numbers


def _names_of(item: Item, video_patients: set[str], still_patients: set[str]) -> list[str]:
    names = [item.fingerprint, item.patient]
    # Stills taken from a video may be filed under its name. But 7.mp4 need not be patient 7's.
    if isinstance(item, Video):
        path = Path(item.name.replace("\\", "/"))
        # A recorder may call every file video.mp4, so a stem counts only if stills go by it.
        stem = {patient_named(path.stem)} & still_patients
        names += {patient_named(str(path.with_suffix(""))), *stem} - video_patients
    return [name for name in names if name]


def assign_splits(
    items: Sequence[Item], shares: Mapping[Split, float], history: History
) -> list[Item]:
    """The items, each with a split. The seed plays no part, so none can pick an easier test.

    Patients with the rarest labels are dealt first, each to the split that is furthest short of
    its share of that label.
    """
    patients: dict[int, list[Item]] = defaultdict(list)
    numbers = patients_of(items).tolist()
    for number, item in zip(numbers, items, strict=True):
        patients[number].append(item)
    kinds = {number: _kinds_in(theirs) for number, theirs in patients.items()}
    frequency = Counter(kind for each in kinds.values() for kind in each)
    rarest = {n: min(each, key=lambda kind: (frequency[kind], kind)) for n, each in kinds.items()}
    settled = {number: _settled_split(theirs, history) for number, theirs in patients.items()}

    def turn(number: int) -> tuple[bool, int, str]:
        fingerprint = min(item.fingerprint for item in patients[number])
        return settled[number] is None, frequency[rarest[number]], fingerprint

    dealt: dict[Split, Counter[str]] = {split: Counter() for split in Split}
    chosen = {}
    for number in sorted(patients, key=turn):
        kind = rarest[number]
        total = 1 + sum(counts[kind] for counts in dealt.values())
        shortfalls = {split: shares[split] * total - dealt[split][kind] for split in Split}
        chosen[number] = settled[number] or max(shortfalls, key=shortfalls.__getitem__)
        dealt[chosen[number]].update(kinds[number])
    return [replace(item, split=chosen[n]) for n, item in zip(numbers, items, strict=True)]


def _kinds_in(items: list[Item]) -> set[str]:
    return {
        f"{type(item).__name__} {label}"
        for item in items
        for label in ("", *(label for label, count in item.stretches().items() if count))
    }


def _settled_split(items: list[Item], history: History) -> Split | None:
    stated = {item.split: item for item in items if item.split}
    names = [each.name for each in stated.values()]
    if len(stated) > 1:
        raise UnusableError(f"{names[0]} and {names[1]} are of one patient, but not of one split")
    before = {history.get(item.fingerprint) for item in items}
    # What was once trained on can never be a test again.
    earlier = next((split for split in Split if split in before), None)
    if Split.TEST in stated and earlier not in (None, Split.TEST):
        raise UnusableError(
            f"{names[0]} cannot be a test: the bundle to start from learned from it"
        )
    return next(iter(stated), earlier)
