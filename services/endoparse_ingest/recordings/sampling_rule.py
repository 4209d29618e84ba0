"""Fixes how a recording is sampled, at the moment when it is accepted."""

import math
from typing import Any

from endoparse.video.samples.from_recording import max_shift_seconds
from endoparse_api.v1.pipeline_pb2 import Run
from endoparse_ingest.tables import RecordingState


def accepted_upload(run: Run) -> dict[str, Any]:
    """The columns of an upload that is accepted for this run.

    The rule is stored, so that a resumed job, a later run and a picture all get the same frames,
    whichever release or bundle they use.
    """
    to_seconds = run.to_seconds if run.HasField("to_seconds") else math.inf
    shift_seconds = max_shift_seconds(run.sample_rate_hz, run.from_seconds, to_seconds)
    return {"state": RecordingState.ACCEPTED, "max_shift_seconds": shift_seconds}
