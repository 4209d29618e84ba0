"""Analyses one exam through the cache, and writes its report."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from endoparse.analysis import Analyzer, Request
from endoparse.context import Context
from endoparse.dates import now, time_zone_name, to_local
from endoparse.export.document import Document
from endoparse.export.formats import Format, render
from endoparse.export.options import Options
from endoparse.export.view.advice import Advice
from endoparse.histology import Addendum
from endoparse.lists.listed import LesionResult
from endoparse.report import Report
from endoparse.settings import Settings
from endoparse.timeline.spans import Span
from endoparse_cli import terminal
from endoparse_cli.context_file import add_dicom_headers
from endoparse_cli.local.advice import COMMAND_LINE_ADVICE, LIST_ADVICE
from endoparse_cli.local.cache import AnalysisCache, digest_json
from endoparse_cli.local.look_ahead import LookAhead
from endoparse_cli.local.saved_analyses import SavedReport, SavedReports, video_uri
from endoparse_cli.report_files import reserve_stem, with_default_formats

# The author of an addendum that was made without a server, where nobody has signed in.
_LIST_AUTHOR = "the unit's list"


@dataclass(frozen=True)
class Exam:
    """A recording, and what the user has said of it."""

    parts: Sequence[Path]
    request: Request
    context: Context = field(default_factory=Context)
    results: Sequence[LesionResult] = ()
    is_from_list: bool = False
    extra_formats: Collection[Format] = ()

    @property
    def span(self) -> Span:
        return Span(self.request.from_seconds, self.request.to_seconds)

    @property
    def advice(self) -> Advice:
        return LIST_ADVICE if self.is_from_list else COMMAND_LINE_ADVICE

    @property
    def formats(self) -> list[Format]:
        return with_default_formats(self.extra_formats)


class Written(NamedTuple):
    report: Report
    saved: SavedReport
    files: list[Path]


class ReportWriter:
    """Each method raises `RefusedError` for an exam that cannot have a report."""

    def __init__(self, analyzer: Analyzer, out: Path) -> None:
        self.analyzer, self.cache, self.reports = analyzer, AnalysisCache(out), SavedReports(out)
        self.look_ahead = LookAhead(partial(self.cache.analyze, analyzer))

    def find_unchanged(self, exam: Exam, earlier: Sequence[SavedReport]) -> Written | None:
        """One of the earlier reports, if writing this exam's would give the same."""
        inputs_digest = self._digest_inputs(exam) if earlier else None
        for saved in earlier:
            files = [self.reports.path(saved, each) for each in exam.formats]
            is_whole = saved.inputs_digest == inputs_digest and all(map(Path.exists, files))
            if is_whole and (report := self.reports.report(saved)):
                return Written(report, saved, files)
        return None

    def write(self, exam: Exam, stem: str, replaced: SavedReport | None = None) -> Written:
        """`stem` is the wanted name. A report that replaces another takes over its name and id."""
        parts, request = exam.parts, exam.request
        context = add_dicom_headers(exam.context, parts)
        if Format.HL7 in exam.formats:
            context.require_patient()
        names = [terminal.printable(part.name) for part in parts]
        with terminal.progress(names[0]) as on_progress:
            analysis, pictures = self.look_ahead.analyze(parts, request, on_progress)
        document = Document(
            report=analysis.report,
            context=context,
            procedure_id=replaced.procedure_id if replaced else str(uuid4()),
            revision=replaced.revision + 1 if replaced else 1,
            issued_at=now(),
            addenda=tuple(_addenda(exam.results, replaced.addenda if replaced else ())),
        )
        options = Options(source=" + ".join(names), advice=exam.advice)
        contents = {each: render(each, document, pictures, options) for each in exam.formats}
        is_same_name = replaced is not None and replaced.video_uri == video_uri(parts[0])
        saved = SavedReport(
            video_uri=video_uri(parts[0]),
            recording_sha256=self.cache.recording_sha256(parts),
            from_seconds=request.from_seconds,
            to_seconds=request.to_seconds if math.isfinite(request.to_seconds) else None,
            cache_key=self.cache.key(self.analyzer, parts, request),
            context=context,
            addenda=document.addenda,
            procedure_id=document.procedure_id,
            revision=document.revision,
            # The fraction of a second orders two reports that were written in quick succession.
            issued_at=to_local(datetime.now(UTC)),
            is_from_list=exam.is_from_list,
            inputs_digest=self._digest_inputs(exam),
            stem=replaced.stem if replaced and is_same_name else self._free_stem(stem, replaced),
        )
        return Written(analysis.report, saved, self.reports.write(saved, contents))

    def _free_stem(self, wanted: str, replaced: SavedReport | None) -> str:
        if replaced:
            self.reports.remove(replaced)
        return reserve_stem(self.reports.out, wanted)

    def _digest_inputs(self, exam: Exam) -> str:
        records = (exam.context, exam.request.statements, *exam.results, Options())
        return digest_json(
            [
                self.cache.key(self.analyzer, exam.parts, exam.request),
                self.analyzer.bundle.digest,
                [video_uri(part) for part in exam.parts],
                [each.model_dump(mode="json") for each in records],
                [exam.request.procedure, exam.is_from_list, exam.formats],
                [Settings().max_outside_seconds, time_zone_name()],
            ]
        )


def _addenda(results: Sequence[LesionResult], earlier: Sequence[Addendum]) -> Iterator[Addendum]:
    """A result that the earlier report had keeps its time."""
    known = {(each.lesion_id, each.histology, each.text): each for each in earlier}
    for result in results:
        new = Addendum(**dict(result), author=_LIST_AUTHOR, created_at=now())
        yield known.get((result.lesion_id, result.histology, result.text), new)
