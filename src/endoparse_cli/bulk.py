"""What `analyze` and `submit` share when they are given a folder or a list."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Annotated, Self

import typer

from endoparse.errors import RefusedError
from endoparse.lists.listed import ListEntry
from endoparse.lists.table import TableFile
from endoparse.lists.video_names import is_wanted
from endoparse.lists.wording import describe_exam
from endoparse.settings import Settings
from endoparse.video.files.opening import open_recording
from endoparse_cli import terminal

ListOption = Annotated[
    Path | None,
    typer.Option("--list", metavar="FILE", help="A CSV or XLSX file with a row for each video."),
]
LesionsOption = Annotated[
    Path | None,
    typer.Option("--lesions", metavar="FILE", help="A table with a row for each polyp or biopsy."),
]
DryRunOption = Annotated[
    bool, typer.Option("--dry-run", help="Show which rows and videos match, and do nothing.")
]


@dataclass(frozen=True)
class Batch:
    """The videos and the tables of one run."""

    # By their paths within the folder that holds them all.
    videos: Mapping[str, Path]
    folders: Sequence[Path]
    list_file: TableFile | None
    lesions_file: TableFile | None
    # Subfolders that could not be searched.
    problems: Sequence[str]

    @classmethod
    def from_paths(
        cls, paths: Sequence[Path], list_path: Path | None, lesions_path: Path | None
    ) -> Self:
        """Raises `ValueError` if a path does not exist, or a table cannot be read."""
        tables = [_read_table_file(each) if each else None for each in (list_path, lesions_path)]
        problems: list[str] = []

        def on_error(error: OSError) -> None:
            problems.append(f"{error.filename} cannot be read: {error.strerror}")

        if missing := [each for each in paths if not os.path.lexists(each)]:
            raise ValueError(f"{missing[0]}: there is no such file or folder")
        folders = [each.resolve() for each in paths if each.is_dir()]
        files = [each.parent.resolve() / each.name for each in paths if not each.is_dir()]
        roots = [*folders, *(each.parent for each in files)]
        files += [path for folder in folders for path in _walk(folder, on_error)]
        root = os.path.commonpath(roots) if roots else ""
        videos = {terminal.printable(each.relative_to(root).as_posix()): each for each in files}
        return cls(videos, folders, tables[0], tables[1], problems)

    @property
    def has_table(self) -> bool:
        return bool(self.list_file or self.lesions_file)

    def paths(self, parts: Sequence[str]) -> list[Path]:
        return [self.videos[part] for part in parts]

    def report_stem(self, entry: ListEntry) -> str:
        """Two videos with one stem get their folders' names too."""
        path = PurePosixPath(entry_name(entry).replace("\\", "/"))
        is_shared = bool(entry.parts) and self._stem_counts[path.stem.casefold()] > 1
        return "-".join((*path.parent.parts, path.stem)) if is_shared else path.stem

    @cached_property
    def _stem_counts(self) -> Counter[str]:
        return Counter(PurePosixPath(name).stem.casefold() for name in self.videos)

    def video_seconds(self, parts: Sequence[str]) -> float | None:
        with suppress(RefusedError):
            return (
                open_recording(self.paths(parts), Settings()).estimated_seconds if parts else None
            )
        return None


def is_bulk(paths: Sequence[Path], *bulk_options: object) -> bool:
    return any(bulk_options) or any(each.is_dir() for each in paths)


def refuse_single_options(options: Mapping[str, object]) -> None:
    for name, value in options.items():
        if value is not None and value is not False:
            raise ValueError(f"{name} is for one procedure, and not for a folder or a list")


def require_videos(batch: Batch, paths: Sequence[Path]) -> None:
    if not batch.videos:
        for problem in batch.problems or [f"{paths[0]}: this folder holds no video"]:
            terminal.print_error(problem)
        raise typer.Exit(1)


def entry_name(entry: ListEntry) -> str:
    return terminal.printable(entry.parts[0] if entry.parts else entry.video)


def print_entry(entry: ListEntry, plan: str = "", *, as_json: bool) -> None:
    """One line of a dry run, with the values as they were understood."""
    if as_json:
        fields = entry.model_dump(mode="json", exclude_defaults=True)
        terminal.print_json(Path(entry_name(entry)), fields | ({"plan": plan} if plan else {}))
    if entry.problem:
        terminal.print_error(entry.problem)
    elif not as_json:
        place = f" ({entry.place})" if entry.place else ""
        line = f"{' + '.join(entry.parts) or entry.video}{place}: {describe_exam(entry)}"
        terminal.out.print(terminal.printable(line + (f". {plan}" if plan else "")))


def print_remarks(unlisted: Sequence[str], problems: Sequence[str], notes: Sequence[str]) -> None:
    for note in notes:
        terminal.print_note(terminal.printable(note))
    for name in unlisted:
        terminal.print_note(f"{name}: no row names this video, so it is left out")
    for problem in problems:
        terminal.print_error(problem)


def _read_table_file(path: Path) -> TableFile:
    return TableFile.from_path(path, terminal.printable(path.name))


def _walk(folder: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = filter(is_wanted, folders)
        yield from (Path(parent, name) for name in names if is_wanted(name))
