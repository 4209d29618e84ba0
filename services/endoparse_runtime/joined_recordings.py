"""The ids of recordings that were joined from clips.

Each list of clips is a recording of its own in ingest. A signed revision therefore keeps its video
and its cached pictures while a draft has other clips, and other times.
"""

from collections.abc import Sequence
from uuid import UUID, uuid5

from endoparse.timeline.clips import Clip
from endoparse_api.convert import to_record
from endoparse_api.v1.pipeline_pb2 import Run


def recording_id(procedure_id: str, clips: Sequence[Clip]) -> str:
    """The id under which ingest stores the recording. With no clips it is the procedure's own."""
    places = [(c.id, c.start_seconds, c.follows_unknown_gap, c.continues_timestamps) for c in clips]
    return str(uuid5(UUID(procedure_id), repr(places))) if clips else procedure_id


def read_clips(run: Run) -> tuple[Clip, ...]:
    return tuple(to_record(each, Clip) for each in run.clips)


def run_recording_id(run: Run) -> str:
    return recording_id(run.procedure_id, read_clips(run))
