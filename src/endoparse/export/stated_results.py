"""What a person has stated or added, as coded results for other systems."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from endoparse.export.document import Document
from endoparse.export.view import finding_words as words
from endoparse.histology import Addendum
from endoparse.quality.photo_documentation import find_photo, is_cecum_photographed
from endoparse.report import Report
from endoparse.timeline.clinical import Lesion, Preparation


class Coded(NamedTuple):
    code: str
    title: str


class Quantity(NamedTuple):
    value: float
    # A UCUM code.
    unit: str


Value: TypeAlias = Coded | Quantity | bool | str

# The method of every result in this module.
BY_A_PERSON = Coded("person", "Stated by a person")


class Part(NamedTuple):
    code: str
    title: str
    value: Value


class StatedResult(NamedTuple):
    code: str
    title: str
    value: Value
    parts: tuple[Part, ...] = ()
    # These tell the results of one code apart. The key is the same in every revision.
    key: str | None = None
    number: int | None = None
    # For histology: the lesion's addenda, oldest first.
    addenda: tuple[Addendum, ...] = ()


def list_stated_results(document: Document) -> list[StatedResult]:
    report, results = document.report, []
    stated = report.statements
    if (age_years := document.context.age_years) is not None:
        results.append(StatedResult("age_years", "Age", Quantity(age_years, "a")))
    if stated.preparation:
        results += _preparation(stated.preparation)
    results += _photographs(report)
    for number, lesion in enumerate(stated.lesions, 1):
        results.append(_lesion(number, lesion))
    if stated.notes:
        results.append(StatedResult("notes", "Notes", stated.notes))
    return [*results, *_histology(document)]


def _preparation(preparation: Preparation) -> Iterator[StatedResult]:
    for name, score in {"total": preparation.known_total, **preparation.segments}.items():
        if score is not None:
            title = f"Boston bowel preparation score, {name}"
            yield StatedResult(f"preparation_{name}", title, Quantity(score, "{score}"))
    if (is_adequate := preparation.is_adequate) is not None:
        yield StatedResult("preparation_adequate", "Adequate bowel preparation", is_adequate)


def _photographs(report: Report) -> Iterator[StatedResult]:
    stated = report.statements
    for number, each in enumerate(stated.photographs, 1):
        is_photo = find_photo(each, report.photos) is not None
        parts = (
            Part("photograph_at_seconds", "Time on the video", Quantity(each.at_seconds, "s")),
            Part("photograph_is_photo", "Taken by the endoscopist", is_photo),
        )
        landmark = Coded(each.landmark, words.LANDMARKS[each.landmark])
        yield StatedResult("photograph", "Chosen picture", landmark, parts, each.landmark, number)
    is_photographed = is_cecum_photographed(stated, report.photos)
    if is_photographed is not None and not stated.cecum_not_reached:
        yield StatedResult("cecum_photographed", "Cecal photo-documentation", is_photographed)


def _lesion(number: int, lesion: Lesion) -> StatedResult:
    parts = [Part("lesion_id", "Lesion id", lesion.id)]
    if lesion.at_seconds is not None:
        at = Quantity(lesion.at_seconds, "s")
        parts.append(Part("lesion_at_seconds", "Time on the video", at))
    if lesion.site:
        parts.append(Part("lesion_site", "Site", lesion.site))
    if lesion.size_mm:
        parts.append(Part("lesion_size_mm", "Size", Quantity(lesion.size_mm, "mm")))
    if lesion.removal:
        removal = Coded(f"removal_{lesion.removal}", words.REMOVALS[lesion.removal])
        parts.append(Part("lesion_removal", "Removal", removal))
    kind = Coded(lesion.kind, words.LESION_KINDS[lesion.kind])
    return StatedResult("lesion", "Lesion", kind, tuple(parts), lesion.id, number)


def _histology(document: Document) -> Iterator[StatedResult]:
    for number, lesion in enumerate(document.report.statements.lesions, 1):
        addenda = tuple(document.lesion_addenda(lesion.id))
        if addenda and (histology := addenda[-1].histology):
            text = addenda[-1].text
            parts = (Part("histology_text", "Pathologist's words", text),) if text else ()
            value = Coded(histology, words.HISTOLOGY[histology])
            yield StatedResult("histology", "Histology", value, parts, lesion.id, number, addenda)
