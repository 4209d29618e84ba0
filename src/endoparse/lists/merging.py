"""Works out what a list may change in an exam on which people have worked since an earlier list."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import Field, JsonValue

from endoparse.context import Context
from endoparse.histology import Addendum, Histology
from endoparse.lists.lesion_merging import merge_lesions
from endoparse.lists.listed import LesionResult, ListedExam, ListedField
from endoparse.record import Record
from endoparse.timeline.clinical import Lesion
from endoparse.timeline.timeline import Statements

# Each of these stands in place of the others.
_CECUM = ("cecum_at_seconds", "cecum_not_reached", "cecum_uncertain")
_TITLES = {
    "patient.id": "patient",
    "age_years": "age",
    "order_id": "order",
    "performed_at": "date",
    "had_intervention": "intervention",
}


class ListMemory(Record):
    """What earlier lists said. A value that differs from this one was changed by a person."""

    values: dict[str, JsonValue] = Field(default_factory=dict)
    # With the ids that they have in the report.
    lesions: tuple[Lesion, ...] = ()
    histology: dict[str, Histology] = Field(default_factory=dict)


class StoredExam(NamedTuple):
    context: Context
    statements: Statements
    # Each lesion's last addendum, by the lesion's id.
    addenda: Mapping[str, Addendum]
    is_signed: bool


@dataclass
class Merge:
    context_paths: list[str] = field(default_factory=list)
    # The new values of the statements that change, by their names.
    statements: dict[str, Any] = field(default_factory=dict)
    results: list[LesionResult] = field(default_factory=list)
    # In words: what changes, and what is left as it is and why.
    changes: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)
    # Takes in only what the exam already has, so it is right even if no change is then made.
    memory: ListMemory = field(default_factory=ListMemory)


def merge_exam(
    listed: ListedExam, stored: StoredExam, memory: ListMemory, *, overwrite: bool, may_clear: bool
) -> Merge:
    """A list changes only what it says differently from the last list.

    Unless `overwrite` is set, it changes no signed report and nothing that a person has entered.
    Histology is added to a signed report too. An empty cell clears a value only if `may_clear`.
    """
    merge, values = Merge(), dict(memory.values)

    def allow(title: str, why_not: str | None, *, is_signable: bool = True) -> bool:
        why_not = "the report is signed" if stored.is_signed and is_signable else why_not
        if why_not and not overwrite:
            merge.held.append(f"{title}: {why_not}")
            return False
        merge.changes.append(title)
        return True

    lesions = merge_lesions(
        listed, stored.statements.lesions, memory.lesions, stored.addenda, may_remove=may_clear
    )
    if lesions.merged != stored.statements.lesions and allow("lesions", lesions.objection):
        merge.statements["lesions"] = lesions.merged
    final_lesions = merge.statements.get("lesions", stored.statements.lesions)

    for name in (each for each in listed.fields if each != "lesions"):
        new, now = _value(name, listed), _value(name, stored)
        before = values.get(name)
        if new == now:
            values[name] = new
        elif new == before or (new is None and not may_clear):
            continue
        elif name == "had_intervention" and any(each.is_taken for each in final_lesions):
            # The lesions settle it.
            if new is False and not merge.held:
                merge.held.append("intervention: the report lists a biopsy or a removed polyp")
        elif allow(_title(name), None if now in (before, None) else "it was entered otherwise"):
            _take(name, listed, merge)

    histology = dict(memory.histology)
    taken_ids = {each.id for each in final_lesions if each.is_taken}
    for result in listed.results:
        if (lesion_id := lesions.ids[result.lesion_id]) not in taken_ids:
            continue
        last, earlier = stored.addenda.get(lesion_id), histology.get(lesion_id)
        if last and last.histology is result.histology:
            histology[lesion_id] = result.histology
        elif not last or result.histology is not earlier:
            is_own = not last or last.histology in (earlier, None)
            why_not = None if is_own else "another result was entered"
            if lesion_id in lesions.unsure_ids:
                why_not = "a row fits several lesions; give its site and size, or its id"
            if allow("histology", why_not, is_signable=False):
                merge.results.append(result.model_copy(update={"lesion_id": lesion_id}))

    is_settled = lesions.merged == stored.statements.lesions
    merge.memory = ListMemory(
        values=values, lesions=lesions.memory if is_settled else memory.lesions, histology=histology
    )
    merge.changes, merge.held = _once(merge.changes), _once(merge.held)
    if _stays_with_another_patient(listed, stored, merge) and (merge.changes or merge.held):
        # The row's findings must not reach another patient's record.
        held = [each for each in merge.held if each.startswith("patient:")]
        return Merge(held=held or ["patient: it is filed under another patient"], memory=memory)
    return merge


def _stays_with_another_patient(listed: ListedExam, stored: StoredExam, merge: Merge) -> bool:
    is_other = listed.context.patient_id not in (None, stored.context.patient_id)
    return is_other and "patient.id" not in merge.context_paths and bool(stored.context.patient_id)


def _value(name: ListedField, exam: ListedExam | StoredExam) -> JsonValue:
    """None for a value that has not been given."""
    if name == "cecum":
        stated = exam.statements.model_dump(mode="json", include=set(_CECUM), exclude_defaults=True)
        return stated or None
    record = exam.statements if name in Statements.model_fields else exam.context
    outer, _, inner = name.partition(".")
    value = record.model_dump(mode="json", include={outer}, exclude_defaults=True).get(outer)
    return value.get(inner) if inner and value else value


def _take(name: ListedField, listed: ListedExam, merge: Merge) -> None:
    if name == "cecum":
        merge.statements |= {each: getattr(listed.statements, each) for each in _CECUM}
        if listed.statements.cecum_at_seconds is None:
            merge.statements["cecum_until_seconds"] = None
    elif name in Statements.model_fields:
        merge.statements[name] = getattr(listed.statements, name)
    else:
        merge.context_paths.append(name)


def _title(name: str) -> str:
    return _TITLES.get(name, name.removeprefix("patient.").replace("_", " "))


def _once(texts: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(texts))
