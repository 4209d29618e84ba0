"""A recording that was joined from clips, and moving times when its clips change."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from endoparse.timeline.spans import Span, subtract
from endoparse.timeline.timeline import Mark, Period, Statements

_TIMES = ("cecum_at_seconds", "cecum_until_seconds", "entry_seconds", "exit_seconds")


class Clip(Period):
    """One of the files that were joined, and where it lies in the recording."""

    # The id of the procedure under which the clip arrived.
    id: str
    # The time since the previous clip is not known, so a gap stands for it as for a missing part.
    follows_unknown_gap: bool = False
    # The file's own timestamps go on from those of the previous clip.
    continues_timestamps: bool = False
    # The clips of which this one is a longer version.
    replaces: tuple[str, ...] = ()


class ClipMove:
    """Converts times from one list of clips to another. A time moves with its clip."""

    def __init__(self, old: Sequence[Clip], new: Sequence[Clip]) -> None:
        places = {id: clip for clip in new for id in (*clip.replaces, clip.id)}
        self._old, self._new = old, new
        self._shifts_seconds = {
            clip.id: places[clip.id].start_seconds - clip.start_seconds
            for clip in old
            if clip.id in places
        }

    def time(self, at_seconds: float) -> float | None:
        """None if the time's clip has gone. A time in a gap moves with the clip before it."""
        earlier = [clip for clip in self._old if clip.start_seconds <= at_seconds]
        shift_seconds = self._shifts_seconds.get((earlier or self._old[:1])[-1].id)
        return None if shift_seconds is None else round(at_seconds + shift_seconds, 3)

    def statements(self, stated: Statements, recorded: Sequence[Span]) -> Statements:
        """The statements with their times moved. `recorded` is the new recording less its gaps.

        No label stays checked, because nobody has looked at the new clips.
        """
        fields: dict[str, Any] = {name: self._optional(getattr(stated, name)) for name in _TIMES}
        # A stated entry or exit beyond the recording was a guess at video that has now come.
        first, last = self._old[0], self._old[-1]
        if (stated.entry_seconds or 0) < 0 and self._shifts_seconds.get(first.id):
            fields["entry_seconds"] = None
        is_extended = self._new[-1].id != last.id
        if (stated.exit_seconds or 0) > last.end_seconds and is_extended:
            fields["exit_seconds"] = None
        for name in ("lesions", "photographs"):
            fields[name] = tuple(
                each.model_copy(update={"at_seconds": self._optional(each.at_seconds)})
                for each in getattr(stated, name)
            )
        for name in ("removed", "added"):
            marks = getattr(stated, name)
            fields[name] = tuple(each for mark in marks for each in self._marks(mark, recorded))
        return stated.model_copy(update=fields | {"checked": ()})

    def _optional(self, at_seconds: float | None) -> float | None:
        return None if at_seconds is None else self.time(at_seconds)

    def _marks(self, mark: Mark, recorded: Sequence[Span]) -> Iterator[Mark]:
        """A mark is cut at the ends of its clips, so that it never covers a clip that is new."""
        moved = [
            Span(
                max(mark.start_seconds, clip.start_seconds) + self._shifts_seconds[clip.id],
                min(mark.end_seconds, clip.end_seconds) + self._shifts_seconds[clip.id],
            )
            for clip in self._old
            if clip.id in self._shifts_seconds and clip.span.overlaps(mark.span)
        ]
        for start, end in subtract(moved, subtract([Span(-math.inf, math.inf)], recorded)):
            if round(start, 3) < round(end, 3):
                yield Mark(
                    label=mark.label, start_seconds=round(start, 3), end_seconds=round(end, 3)
                )


def combine_statements(first: Statements, second: Statements) -> Statements:
    """Everything that either states. Where both state one thing, `first` counts."""
    fields = second.model_dump(exclude_defaults=True) | first.model_dump(exclude_defaults=True)
    lesions = {each.id: each for each in first.lesions}
    for each in second.lesions:
        # Each report may have numbered its own lesions from 1.
        while each.id in lesions:
            each = each.model_copy(update={"id": f"{each.id}+"})
        lesions[each.id] = each
    photographs = {each.landmark: each for each in (*second.photographs, *first.photographs)}
    notes = dict.fromkeys(filter(None, (first.notes, second.notes)))
    lists = {
        "lesions": tuple(lesions.values()),
        "photographs": tuple(photographs.values()),
        "removed": first.removed + second.removed,
        "added": first.added + second.added,
        "notes": "\n".join(notes) or None,
        "had_intervention": second.had_intervention or fields.get("had_intervention"),
    }
    return Statements.model_validate(fields | lists)
