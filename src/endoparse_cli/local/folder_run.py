"""Gives each exam of a folder or a list one report, and removes those that the list outdates."""

from collections import defaultdict
from collections.abc import Collection, Generator, Sequence
from contextlib import closing, suppress
from typing import NamedTuple
from urllib.parse import unquote

from endoparse.analysis import Request
from endoparse.context import Context
from endoparse.errors import Cause, RefusedError
from endoparse.export.formats import Format
from endoparse.lists.listed import ListEntry
from endoparse.lists.videos import name_key
from endoparse_cli import terminal
from endoparse_cli.bulk import Batch, entry_name
from endoparse_cli.local.report_writer import Exam, ReportWriter, Written
from endoparse_cli.local.saved_analyses import SavedReport, video_uri

# A program files these formats unread, so they are not written while the patient is in doubt.
_FILING_FORMATS = {Format.FHIR, Format.HL7}
# With two videos under way, a third waits for whichever ends first.
_ENTRIES_AHEAD = 2


class Outcome(NamedTuple):
    entry: ListEntry
    written: Written | None = None
    refusal: RefusedError | None = None
    is_unchanged: bool = False
    # An earlier entry with the same recording, which is the one that counts.
    copy_of: ListEntry | None = None


class FolderRun:
    def __init__(
        self,
        batch: Batch,
        entries: Sequence[ListEntry],
        writer: ReportWriter,
        formats: Collection[Format],
    ) -> None:
        self._batch, self._entries, self._writer, self._formats = batch, entries, writer, formats
        self._uris = {video_uri(path) for path in batch.videos.values()}
        # The reports of earlier runs that no entry has taken over yet.
        self._unclaimed = list(writer.reports)
        self._earlier_keys = {each.cache_key for each in self._unclaimed}
        self._kept_keys: set[str] = set()
        self._copies = self._find_copies()
        self.removed_count = 0

    def outcomes(self) -> Generator[Outcome]:
        """Each report is on disk before its outcome is yielded, so a stopped run loses nothing."""
        # A report under the wrong patient should not wait behind hours of decoding.
        self._remove_outdated()
        usable = [each for each in self._entries if not each.problem]
        reported = [each for each in usable if self._has_report(each)]
        new = [each for each in usable if not self._has_report(each)]
        yield from map(self._analyze, reported)
        with closing(self._writer.look_ahead):
            for number in range(-_ENTRIES_AHEAD, len(new)):
                if number + _ENTRIES_AHEAD < len(new):
                    self._start_early(new[number + _ENTRIES_AHEAD])
                if number >= 0:
                    yield self._analyze(new[number])
        for entry in filter(lambda each: each.problem, self._entries):
            yield Outcome(entry, refusal=RefusedError(Cause.BAD_LIST, entry.problem or ""))
            self._decode_for_later(entry)
        self._remove_unused()

    def is_patient_in_doubt(self, entry: ListEntry) -> bool:
        patients = {each.exam.context.patient_id for each in self._copies_of(entry)}
        return len(patients - {None}) > 1

    def _start_early(self, entry: ListEntry) -> None:
        # A later copy of a video finds the first one in the cache.
        if self._copies_of(entry)[0] is entry:
            self._writer.look_ahead.start(self._batch.paths(entry.parts), _request(entry))

    def _analyze(self, entry: ListEntry) -> Outcome:
        formats = set(self._formats) - (
            _FILING_FORMATS if self.is_patient_in_doubt(entry) else set()
        )
        exam = Exam(
            self._batch.paths(entry.parts),
            _request(entry),
            entry.exam.context,
            entry.exam.results,
            is_from_list=self._batch.has_table,
            extra_formats=sorted(formats),
        )
        uri = video_uri(exam.parts[0])
        earlier = [e for e in self._unclaimed if e.video_uri == uri and e.span.overlaps(exam.span)]
        try:
            earlier = self._find_earlier(exam)
            unchanged = self._writer.find_unchanged(exam, earlier)
            replaced = earlier[0] if earlier and exam.is_from_list else None
            written = unchanged or self._writer.write(
                exam, self._batch.report_stem(entry), replaced
            )
        except RefusedError as refusal:
            # The video may be readable again next time, so only a report that is wrong goes now.
            moved = [each for each in earlier if each.context.patient_id != exam.context.patient_id]
            wrong = earlier if refusal.cause is Cause.BAD_TIME else moved
            self._remove([each for each in wrong if each.is_from_list and exam.is_from_list])
            return Outcome(entry, refusal=refusal)
        taken_over = unchanged.saved if unchanged else replaced
        self._unclaimed = [each for each in self._unclaimed if each is not taken_over]
        if exam.is_from_list:
            self._remove([each for each in earlier if each is not taken_over])
        first = self._copies_of(entry)[0]
        return Outcome(entry, written, None, bool(unchanged), None if first is entry else first)

    def _find_earlier(self, exam: Exam) -> list[SavedReport]:
        """The exam's reports from earlier runs, even if its video has been renamed since."""
        uri = video_uri(exam.parts[0])
        possible = [
            each
            for each in self._unclaimed
            if (each.video_uri == uri or each.video_uri not in self._uris)
            and each.span.overlaps(exam.span)
        ]
        sha256 = self._writer.cache.recording_sha256(exam.parts) if possible else None
        return [
            each
            for each in possible
            if each.recording_sha256 == sha256
            # A recorder may have reused the name for another exam, whose report must stay.
            or (each.video_uri == uri and not _are_different_exams(each.context, exam.context))
        ]

    def _has_report(self, entry: ListEntry) -> bool:
        uris = {video_uri(path) for path in self._batch.paths(entry.parts[:1])}
        return any(each.video_uri in uris for each in self._unclaimed)

    def _remove_outdated(self) -> None:
        """Remove an earlier list's reports of these videos, if they now have no usable row."""
        if not self._batch.has_table:
            return
        usable, missing = defaultdict(list), defaultdict(list)
        for entry in self._entries:
            if not entry.parts:
                missing[name_key(entry.video)].append(entry.exam.context)
            elif not entry.problem:
                usable[video_uri(self._batch.videos[entry.parts[0]])].append(entry.span)
        folders = tuple(f"{folder.as_uri()}/" for folder in self._batch.folders)
        outdated = []
        for saved in filter(lambda each: each.is_from_list, self._unclaimed):
            if saved.video_uri in self._uris:
                if not any(map(saved.span.overlaps, usable[saved.video_uri])):
                    outdated.append(saved)
            elif saved.video_uri.startswith(folders):
                # Without its video a report cannot be made again, so it stays unless it is wrong.
                patients = {each.patient_id for each in missing[name_key(unquote(saved.video_uri))]}
                if patients - {None} and saved.context.patient_id not in patients:
                    outdated.append(saved)
        # Their rows may be back in the next run, so their videos stay in the cache.
        self._kept_keys |= {each.cache_key for each in outdated if each.video_uri in self._uris}
        self._remove(outdated)

    def _remove(self, reports: Sequence[SavedReport]) -> None:
        for saved in reports:
            self._writer.reports.remove(saved)
            self._unclaimed.remove(saved)
            self.removed_count += 1

    def _remove_unused(self) -> None:
        """Forget the reports that the user has deleted, and the pictures that no report needs."""
        reports = self._writer.reports
        for saved in self._unclaimed:
            if not any(reports.path(saved, each).exists() for each in Format):
                reports.remove(saved)
        for entry in filter(lambda each: each.parts, self._entries):
            with suppress(RefusedError, ValueError):
                parts, request = (
                    self._batch.paths(entry.parts),
                    Request(entry.procedure, *entry.span),
                )
                self._kept_keys.add(self._writer.cache.key(self._writer.analyzer, parts, request))
        self._writer.cache.remove(
            self._earlier_keys - self._kept_keys - {each.cache_key for each in reports}
        )

    def _decode_for_later(self, entry: ListEntry) -> None:
        """Fill the cache for a bad row, so that the run with the corrected list takes seconds."""
        cache, analyzer = self._writer.cache, self._writer.analyzer
        with suppress(RefusedError, ValueError), terminal.progress(entry_name(entry)) as progress:
            parts, request = self._batch.paths(entry.parts), Request(entry.procedure, *entry.span)
            if parts and not cache.encoded(cache.key(analyzer, parts, request)):
                cache.analyze(analyzer, parts, request, progress)

    def _copies_of(self, entry: ListEntry) -> list[ListEntry]:
        """The entries that have this entry's recording, itself included, in the list's order."""
        copies = self._copies.get(entry.parts, [entry])
        return [each for each in copies if each.span.overlaps(entry.span)]

    def _find_copies(self) -> dict[tuple[str, ...], list[ListEntry]]:
        """Only files of equal size are compared, so that no other is read before its turn."""
        by_size, by_content = defaultdict(list), defaultdict(list)
        for entry in (each for each in self._entries if each.parts and not each.problem):
            with suppress(OSError):
                paths = self._batch.paths(entry.parts)
                by_size[sum(path.stat().st_size for path in paths)].append(entry)
        for entry in (each for same in by_size.values() if len(same) > 1 for each in same):
            with suppress(RefusedError):
                paths = self._batch.paths(entry.parts)
                by_content[self._writer.cache.recording_sha256(paths)].append(entry)
        return {entry.parts: same for same in by_content.values() for entry in same}


def _request(entry: ListEntry) -> Request:
    return Request(entry.procedure, *entry.span, entry.exam.statements)


def _are_different_exams(one: Context, other: Context) -> bool:
    pairs = (
        (one.patient_id, other.patient_id),
        (one.order_id, other.order_id),
        tuple(each.performed_at and each.performed_at.date() for each in (one, other)),
    )
    return any(None not in pair and pair[0] != pair[1] for pair in pairs)
