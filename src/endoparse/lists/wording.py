"""Puts a row into words, so that a person can check how it was understood."""

from collections.abc import Iterator

from endoparse.lists.listed import ListEntry
from endoparse.timecode import format_seconds
from endoparse.timeline.labels import Procedure


def describe_exam(entry: ListEntry) -> str:
    """Such as "colonoscopy, patient 007, 4 Mar 2026, cecum at 7:05, 2 lesions"."""
    return ", ".join(filter(None, _phrases(entry)))


def _phrases(entry: ListEntry) -> Iterator[str | None]:
    context, stated, results = entry.exam.context, entry.exam.statements, entry.exam.results
    if entry.parts:
        yield "EGD" if entry.procedure is Procedure.EGD else "colonoscopy"
    for word, seconds in (("from", entry.from_seconds), ("to", entry.to_seconds)):
        if seconds is not None:
            yield f"{word} {format_seconds(seconds)}"
    yield context.patient_id and f"patient {context.patient_id}"
    if (age_years := context.age_at_exam_years) is not None:
        yield f"age {age_years}"
    if day := context.performed_at:
        yield f"{day.day} {day:%b %Y}"
    yield context.endoscopist
    yield context.indication_category and context.indication_category.replace("_", " ")
    if stated.cecum_at_seconds is not None:
        yield f"cecum at {format_seconds(stated.cecum_at_seconds)}"
    yield stated.cecum_not_reached and "cecum not reached"
    if stated.preparation and (total := stated.preparation.known_total) is not None:
        yield f"Boston {total:g}"
    if count := len(stated.lesions):
        yield f"{count} lesion{'s' * (count > 1)} ({len(results)} with histology)"
    elif stated.had_intervention is not None:
        yield "an intervention" if stated.had_intervention else "no intervention"
