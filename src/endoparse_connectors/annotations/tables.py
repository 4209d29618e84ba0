"""Sharing annotated videos out among CSV files.

Training takes each label that a file uses as marked everywhere in every video that it lists.
"""

import csv
import hashlib
import io
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from uuid import UUID

from endoparse.timeline.labels import Procedure
from endoparse_connectors.annotations.selection import Annotated


class Table(NamedTuple):
    procedure: Procedure
    labels: frozenset[str]
    videos: list[Annotated]

    @property
    def file_name(self) -> str:
        name = "+".join(sorted(self.labels))
        if not re.fullmatch(r"[a-z0-9_+]{1,80}", name):
            name = f"{len(self.labels)}-labels-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
        return f"{self.procedure}-{name}.csv"

    def text(self, patient_keys: Mapping[UUID, str]) -> str:
        writer = csv.writer(text := io.StringIO())
        writer.writerow(["video", "start", "end", "label", "patient"])
        for video in self.videos:
            marks = [(span, label) for label in video.seen for span in video.spans[label]]
            marks = sorted(marks + [(span, "unlabelled") for span in video.unlabelled])
            rows = [[f"{start:.3f}", f"{end:.3f}", label] for (start, end), label in marks]
            name, patient = video_name(video.procedure_id), patient_keys.get(video.procedure_id)
            writer.writerows([name, *row, patient] for row in rows or [["", "", ""]])
        return text.getvalue()


def video_name(procedure_id: UUID) -> str:
    return f"videos/{procedure_id}.mp4"


def build_tables(videos: Sequence[Annotated]) -> list[Table]:
    """A video is in one table at most, and in none if no table could say anything of it."""
    seen: dict[tuple[Procedure, frozenset[str]], frozenset[str]] = defaultdict(frozenset)
    for each in videos:
        seen[each.procedure, frozenset(each.spans)] |= each.seen
    # A file cannot tell of a label that none of its videos shows. So that "the cecum was not
    # reached" is not lost, a video joins the widest set of labels for which it can answer.
    offers = sorted(
        {(procedure, labels) for (procedure, _), labels in seen.items() if labels},
        key=lambda offer: (-len(offer[1]), sorted(offer[1])),
    )
    members = defaultdict(list)
    for each in videos:
        for procedure, labels in offers:
            if procedure is each.procedure and each.seen <= labels <= each.spans.keys():
                members[procedure, labels].append(each)
                break
    tables = (Table(*offer, listed) for offer, listed in members.items())
    return sorted(tables, key=lambda table: table.file_name)
