"""Divides annotated videos among CSV files, by the labels that were checked in each video.

Training assumes that every label in a CSV file is marked completely in every video of that file.
Videos that were checked for different labels therefore need different files.
"""

import csv
import hashlib
import io
import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from uuid import UUID

from endoparse.timeline.labels import Procedure
from endoparse_connectors.annotations.selection import AnnotatedVideo


class Table(NamedTuple):
    procedure: Procedure
    labels: frozenset[str]
    videos: list[AnnotatedVideo]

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
            rows = [[*map(_format_time, span), label] for span, label in marks]
            name, patient = video_name(video.procedure_id), patient_keys.get(video.procedure_id)
            writer.writerows([name, *row, patient] for row in rows or [["", "", ""]])
        return text.getvalue()


def _format_time(seconds: float) -> str:
    return "" if seconds == math.inf else f"{seconds:.3f}"


def video_name(procedure_id: UUID) -> str:
    return f"videos/{procedure_id}.mp4"


def build_tables(videos: Sequence[AnnotatedVideo]) -> list[Table]:
    """Put each video in one table, or in none if no table has a label that was checked in it."""
    seen: dict[tuple[Procedure, frozenset[str]], frozenset[str]] = defaultdict(frozenset)
    for each in videos:
        seen[each.procedure, frozenset(each.spans)] |= each.seen
    # A CSV file has a label only if one of its videos shows that label. A video that was checked
    # for the cecum but never reaches it is still a useful negative example. Each video therefore
    # joins the largest set of labels that were all checked in it and that include all that it
    # shows.
    label_sets = sorted(
        {(procedure, labels) for (procedure, _), labels in seen.items() if labels},
        key=lambda label_set: (-len(label_set[1]), sorted(label_set[1])),
    )
    members = defaultdict(list)
    for each in videos:
        for procedure, labels in label_sets:
            if procedure is each.procedure and each.seen <= labels <= each.spans.keys():
                members[procedure, labels].append(each)
                break
    tables = (Table(*label_set, listed) for label_set, listed in members.items())
    return sorted(tables, key=lambda table: table.file_name)
