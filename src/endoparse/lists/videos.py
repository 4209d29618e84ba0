"""Finds the files that a list's `video` cell names."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath
from typing import TypeAlias

from endoparse.lists.table import slug

# The paths of one recording's files within a folder, in order, with forward slashes.
Parts: TypeAlias = tuple[str, ...]

_EXTENSION = re.compile(
    r"\.(mp4|m4v|mov|avi|mkv|webm|wmv|asf|flv|mpe?g|vob|m?2?ts|m2[tv]|mxf|dv|3gp|h26[45]|dcm)$",
    re.IGNORECASE,
)
# Only a name that says so is taken for a part. exam_1 and exam_2 are more often two patients.
_PART_SUFFIX = re.compile(r"[-_. (]*(?<![a-z])(part|teil|partie|parte)[-_.# ]*\d{1,3}\)?$", re.I)
_PART_SEPARATOR = re.compile(r"\s*(?:[;+|\n]|,\s)\s*")


class VideoIndex:
    def __init__(self, paths: Iterable[str]) -> None:
        groups = defaultdict(list)
        for path in sorted(set(paths), key=_in_numeric_order):
            stem = _without_extension(path)
            whole = _PART_SUFFIX.sub("", stem)
            groups[(whole, path[len(stem) :]) if whole != stem else (path, None)].append(path)
        self.recordings: list[Parts] = [tuple(each) for each in groups.values()]
        # From the strictest comparison to the loosest.
        self._indexes: dict[Callable[[str], str], dict[str, set[Parts]]] = {
            key: defaultdict(set) for key in (_exactly, _in_any_case, _without_punctuation)
        }
        for parts in self.recordings:
            whole = _PART_SUFFIX.sub("", _without_extension(parts[0])).rstrip("/")
            names = [whole, *parts, *map(_without_extension, parts)]
            for name in (ending for each in names for ending in _endings(each)):
                for key, index in self._indexes.items():
                    index[key(name)].add(parts)

    def find(self, cell: str) -> Parts:
        """Empty if no file has the name. Raises `ValueError` if several recordings do.

        A cell may also name each part of a recording, as in `a.mp4 + b.mp4`.
        """
        if found := self._find_one(cell):
            return found
        names = list(filter(None, _PART_SEPARATOR.split(cell)))
        each_found = [self._find_one(name) for name in names] if len(names) > 1 else []
        if any(each_found) and not all(each_found):
            raise ValueError(f"no video is called {names[each_found.index(())]}")
        return tuple(dict.fromkeys(part for parts in each_found for part in parts))

    def _find_one(self, name: str) -> Parts:
        # ./a.mp4 is the one at the top of the folder, if a subfolder has an a.mp4 too.
        is_from_top = name.startswith(("./", ".\\"))
        # A full path may come from another machine, but its folders must agree as far as they go.
        endings = list(_endings(name.replace("\\", "/")))
        for ending in endings:
            for written in dict.fromkeys((ending, _without_extension(ending))):
                for key, index in self._indexes.items():
                    found = index.get(key(written), set())
                    if is_from_top or ending != endings[0]:
                        found = {p for p in found if p[0].count("/") == ending.count("/")}
                    if len(found) == 1:
                        return next(iter(found))
                    if found:
                        names = " and ".join(sorted(parts[0] for parts in found)[:3])
                        raise ValueError(f"this fits {names}; write its folder and extension too")
        return ()


def name_key(name: str) -> str:
    """What two spellings of one video's name have in common. It has no folder or extension."""
    first = PurePosixPath(name.replace("\\", "/")).name
    return _without_punctuation(_PART_SUFFIX.sub("", _without_extension(first)) or first)


def folder_key(name: str) -> str:
    """The same for the folder that a name is in. It is empty if the name has none."""
    return slug(PurePosixPath(name.replace("\\", "/")).parent.name)


def _endings(path: str) -> Iterator[str]:
    """`a/b/c`, `b/c` and `c`."""
    steps = [each for each in path.split("/") if each not in ("", ".")]
    return ("/".join(steps[start:]) for start in range(len(steps)))


def _without_extension(path: str) -> str:
    return _EXTENSION.sub("", path)


def _exactly(name: str) -> str:
    # macOS stores an accent apart from its letter.
    return unicodedata.normalize("NFC", name)


def _in_any_case(name: str) -> str:
    return _exactly(name).casefold()


def _without_punctuation(name: str) -> str:
    """A spreadsheet turns 007 into 7 or 7.0, so a name that is one number loses those zeros."""
    number = re.fullmatch(r"0*(\d+)(\.0)?", name)
    return number[1] if number else slug(name)


def _in_numeric_order(path: str) -> list[str]:
    return [each.zfill(20) if each.isdecimal() else each for each in re.split(r"(\d+)", path)]
