"""Analysing and redacting a recording in one process."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from endoparse.analysis import Analyzer, OnProgress, PathLike, Request
from endoparse.errors import Cause, RefusedError
from endoparse.redaction.plan import Plan, plan_inside
from endoparse.redaction.writer import write_redacted
from endoparse.timeline.labels import Procedure
from endoparse.timeline.timeline import Reason


def redact(
    parts: Sequence[PathLike],
    out: PathLike,
    analyzer: Analyzer | None = None,
    request: Request | None = None,
    on_progress: OnProgress | None = None,
) -> Plan:
    """Write one recording, given as its parts, to a new MP4 file, and return what was kept.

    If the video shows the other procedure, it is analysed again as that procedure. `on_progress`
    starts over for each analysis and for the writing. Bad input raises `RefusedError`, and leaves
    no file.
    """
    analyzer, request = analyzer or Analyzer(), request or Request(Procedure.COLONOSCOPY)
    out = Path(out)
    try:
        if os.path.lexists(out):
            raise _unwritable(out, "the file exists, and is never replaced; choose another name")
        # Write under a temporary name, so that a crash leaves no file that looks finished.
        with tempfile.TemporaryDirectory(prefix=".redact-", dir=out.parent) as folder:
            analysis = analyzer.run(parts, request, on_progress)
            if analysis.report.problem is Reason.WRONG_PROCEDURE:
                other = analysis.report.procedures_found[0].procedure
                analysis = analyzer.run(parts, replace(request, procedure=other), on_progress)
            plan, partial = plan_inside(analysis.tracks), Path(folder) / "partial"
            with partial.open("wb") as file:
                write_redacted(analysis.recording, plan, file, on_progress)
            out.touch(exist_ok=False)
            partial.replace(out)
    except OSError as error:
        raise _unwritable(out, error.strerror) from error
    return plan


def _unwritable(out: Path, why: str | None) -> RefusedError:
    return RefusedError(Cause.UNWRITABLE_VIDEO, f"cannot write {out}: {why}")
