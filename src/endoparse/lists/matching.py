"""Reads a list and its lesions table, and matches each row to a recording."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import TypeAlias

from endoparse.analysis import Request
from endoparse.context import Context
from endoparse.lists import spellings
from endoparse.lists.cells import Cells, RowError, Sheet, parse_text
from endoparse.lists.exam_rows import ExamRows
from endoparse.lists.lesion_rows import LesionRows
from endoparse.lists.listed import ListedExam, ListEntry, MatchedList
from endoparse.lists.sheets import find_sheets
from endoparse.lists.table import TableFile, slug
from endoparse.lists.video_names import may_be_video
from endoparse.lists.videos import Parts, VideoIndex, folder_key, name_key
from endoparse.timeline.labels import Procedure

# Given a row's `video` cell and the files that it names, returns the video's length if it is known.
VideoSeconds: TypeAlias = Callable[[str, Parts], float | None]


@dataclass
class _Draft:
    """An entry while it is being read."""

    cells: Cells
    entry: ListEntry
    video_seconds: Callable[[], float | None]
    lesion_rows: list[Cells] = field(default_factory=list)

    def fail(self, error: RowError) -> None:
        self.update(problem=self.entry.problem or str(error))

    def update(self, **fields: object) -> None:
        self.entry = self.entry.model_copy(update=fields)


def match_list(
    video_paths: Iterable[str],
    list_file: TableFile | None,
    lesions_file: TableFile | None = None,
    *,
    procedure: Procedure = Procedure.COLONOSCOPY,
    video_seconds: VideoSeconds = lambda cell, parts: None,
) -> MatchedList:
    """Raises `TableError` if a whole file is unusable. A bad row only gets a `problem`.

    `procedure` is for the rows that name none. With no table at all, each recording is an entry.
    With only a lesions table, each video that it names is one. A row whose video is missing has no
    `parts` and no `problem`, because a server may have the video already.
    """
    videos = VideoIndex(filter(may_be_video, video_paths))
    exam_sheets, lesion_sheets = find_sheets(list_file, lesions_file)
    if not exam_sheets and not lesion_sheets:
        entries = [ListEntry(video=p[0], parts=p, procedure=procedure) for p in videos.recordings]
        return MatchedList(entries=tuple(entries))
    matcher = _Matcher(videos, procedure, video_seconds, exam_sheets, lesion_sheets)
    found = matcher.entries()
    used = {part for entry in found for part in entry.parts}
    return MatchedList(
        entries=found,
        unlisted_videos=tuple(p for parts in videos.recordings for p in parts if p not in used),
        problems=tuple(matcher.problems),
        has_only_lesions=not exam_sheets,
        notes=tuple(_notes(exam_sheets, lesion_sheets, found)),
    )


class _Matcher:
    def __init__(
        self,
        videos: VideoIndex,
        procedure: Procedure,
        video_seconds: VideoSeconds,
        exam_sheets: Sequence[Sheet],
        lesion_sheets: Sequence[Sheet],
    ) -> None:
        self._videos, self._procedure, self._video_seconds = videos, procedure, video_seconds
        self._exams = {sheet: ExamRows(sheet) for sheet in exam_sheets}
        self._lesions = LesionRows(lesion_sheets[0]) if lesion_sheets else None
        self._drafts: list[_Draft] = []
        self._by_video: dict[Parts | str, list[_Draft]] = defaultdict(list)
        self._by_file: dict[str, list[_Draft]] = defaultdict(list)
        self._last_with_lesion: _Draft | None = None
        self._has_lesions = False
        self.problems: list[str] = []

    def entries(self) -> tuple[ListEntry, ...]:
        for cells in (cells for sheet in self._exams for cells in _data_rows(sheet)):
            self._add_exam(cells)
        if self._lesions:
            for cells in _data_rows(self._lesions.sheet):
                try:
                    self._add_lesion(cells, self._lesions)
                except RowError as error:
                    self.problems.append(str(error))
        for draft in self._drafts:
            try:
                if not draft.entry.problem:
                    draft.update(exam=self._read_exam(draft))
            except RowError as error:
                draft.fail(error)
            if draft.entry.problem and self._exams:
                # An exam without a report still counts for its endoscopist, if that can be read.
                with suppress(RowError):
                    name = draft.cells.read("endoscopist", parse_text, is_name=True)
                    draft.update(exam=ListedExam(context=Context(endoscopist=name)))
                    context = self._exams[draft.cells.sheet].context(draft.cells)
                    draft.update(exam=ListedExam(context=context))
        return tuple(draft.entry for draft in self._drafts)

    def _start(self, cells: Cells) -> _Draft:
        name, problem = cells.raw("video"), None
        parts: Parts = ()
        try:
            parts = self._find(cells)
        except RowError as error:
            problem = str(error)
        entry = ListEntry(
            place=cells.place,
            video=name[:1000],
            parts=parts,
            procedure=self._procedure,
            problem=problem,
        )
        self._drafts.append(_Draft(cells, entry, cache(partial(self._video_seconds, name, parts))))
        self._by_video[parts or _missing_key(name)].append(self._drafts[-1])
        return self._drafts[-1]

    def _find(self, cells: Cells) -> Parts:
        with cells.blaming("video"):
            parts: Parts | None = cells.read("video", self._videos.find, is_name=True)
            if parts is None:
                raise ValueError("this is empty")
            return parts

    def _add_exam(self, cells: Cells) -> None:
        draft, rows = self._start(cells), self._exams[cells.sheet]
        try:
            procedure, _ = cells.read("procedure", spellings.PROCEDURE.parse) or (None, None)
            draft.update(
                procedure=procedure or self._procedure,
                from_seconds=rows.seconds(cells, "from", draft.video_seconds) or None,
                to_seconds=rows.seconds(cells, "to", draft.video_seconds),
            )
        except RowError as error:
            draft.fail(error)
        self._refuse_repeats(draft)

    def _refuse_repeats(self, draft: _Draft) -> None:
        """Either of two rows for one video may be the wrong one, so neither is used."""
        entry = draft.entry
        for file in entry.parts or filter(None, [entry.video and _missing_key(entry.video)]):
            for other in self._by_file[file]:
                if entry.span.overlaps(other.entry.span):
                    for one, two in ((draft, other), (other, draft)):
                        problem = (
                            f"{two.cells.place} names the same video; if it holds two exams, give "
                            'each a "from" and a "to"'
                        )
                        one.fail(one.cells.error("video", problem))
            # One earlier row is enough to find each later repeat.
            if not draft.entry.problem or not self._by_file[file]:
                self._by_file[file].append(draft)

    def _add_lesion(self, cells: Cells, rows: LesionRows) -> None:
        name = cells.raw("video")
        if not name:
            # People often name a video only on its first row. Its lesions are then incomplete.
            error = cells.error("video", "this is empty; name the video on every row")
            if self._last_with_lesion is None:
                raise error
            self._last_with_lesion.fail(error)
            return
        self._last_with_lesion = None
        # A row with broken cells is still given to its video, whose lesions are then in doubt.
        with cells.blaming("video"):
            drafts = self._by_video.get(self._videos.find(name) or _missing_key(name), [])
        if not drafts and not self._exams:
            drafts = [self._start(cells)]
        if not drafts:
            raise cells.error("video", "no row of the list names this video")
        if len(drafts) > 1:
            try:
                at_seconds = rows.at_seconds(cells, drafts[0].video_seconds)
                point = -1 if at_seconds is None else at_seconds
                within = [d for d in drafts if d.entry.span[0] <= point < d.entry.span[1]]
                if not within:
                    raise cells.error("at", "the video has several exams; give a time in one")
                drafts = within
            except RowError as error:
                for draft in drafts:
                    draft.fail(error)
        drafts[0].lesion_rows.append(cells)
        self._last_with_lesion, self._has_lesions = drafts[0], True

    def _read_exam(self, draft: _Draft) -> ListedExam:
        entry, cells = draft.entry, draft.cells
        listed = None
        # A table that is empty, or is about other videos, does not show that these had no lesion.
        if self._lesions and self._has_lesions:
            listed = self._lesions.read(draft.lesion_rows, draft.video_seconds)
        if listed and not self._exams:
            return listed.alone()
        exam = self._exams[cells.sheet].read(cells, entry.procedure, listed, draft.video_seconds)
        with cells.blaming("to"):
            Request(entry.procedure, *entry.span)
        with cells.blaming(""):
            Request(entry.procedure, *entry.span, exam.statements)
        return exam


def _missing_key(name: str) -> str:
    """Tells apart the videos that are not in the folder, by their own folders too."""
    return f"{folder_key(name)}/{name_key(name)}"


def _data_rows(sheet: Sheet) -> Iterator[Cells]:
    """Without a row of totals, or a remark that stands in a column which is not read."""
    for cells in sheet:
        first = slug(next(filter(None, map(cells.raw, sheet.by_position)), ""))
        if cells.count_filled and first not in ("total", "totals", "grand_total", "sum", "mean"):
            yield cells


def _notes(
    exam_sheets: Sequence[Sheet], lesion_sheets: Sequence[Sheet], entries: Sequence[ListEntry]
) -> Iterator[str]:
    for sheet in (*exam_sheets, *lesion_sheets):
        if unread := sheet.unread_headings:
            yield f"{sheet.table.name}: these columns are not read: {', '.join(unread)}."
    exams = [entry.exam for entry in entries]
    contexts = [exam.context for exam in exams]
    if count := sum(bool(each.indication and not each.indication_category) for each in contexts):
        yield (
            f"Indications that are not a known category: {count}. Detection rates treat them as "
            'unknown; a column "indication category" settles them.'
        )
    words = [slug(cell) for sheet in exam_sheets for cell in sheet.column("preparation")]
    if count := sum(each in spellings.PREPARATION_WORDS for each in words):
        yield f"Preparations that are a word and not a Boston score: {count}. They stay unknown."
    if lesion_sheets and not lesion_sheets[0].table.rows:
        yield f"{lesion_sheets[0].table.name} has no rows, so it says nothing about lesions."
    count = sum("lesions" in each.fields and not each.lists_all_lesions for each in exams)
    if count and exam_sheets:
        yield f"Exams with no row in the lesions table: {count}. They count as having no lesion."
