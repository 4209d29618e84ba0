"""Finds a table's lesions among those that a report has, so that none is counted twice."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from endoparse.lists.listed import ListedExam
from endoparse.lists.table import slug
from endoparse.timeline.clinical import Lesion

_DETAILS = ("kind", "at_seconds", "site", "size_mm", "removal")
# Two people who time one polyp differ by about this much.
_SAME_TIME_SECONDS = 15


class MergedLesions(NamedTuple):
    merged: tuple[Lesion, ...]
    # Why the change needs the user's leave.
    objection: str | None
    # The id in `merged` of each listed lesion, by its id in the list.
    ids: dict[str, str]
    # The lesions that may not be the ones that the list means.
    unsure_ids: set[str]
    # What to remember of the lists' lesions, once the report has `merged`.
    memory: tuple[Lesion, ...]


def merge_lesions(
    listed: ListedExam,
    current: Sequence[Lesion],
    earlier: Sequence[Lesion],
    ids_with_histology: Collection[str],
    *,
    may_remove: bool,
) -> MergedLesions:
    """`earlier` are the lesions of earlier lists, and `current` are the report's."""
    if "lesions" not in listed.fields:
        return MergedLesions(tuple(current), None, {}, set(), tuple(earlier))
    merged, before = {each.id: each for each in current}, {each.id: each for each in earlier}
    # An earlier list's own words find its lesions, even those that a person has since changed.
    known = merged | before
    ids, unsure_ids = _identify(listed, known, before.keys())
    left_over = [each for each in known if each not in ids.values()]
    own_ids = [each.id for each in listed.statements.lesions if listed.has_lesion_ids]
    free_ids, objections = _free_ids({*known, *ids_with_histology, *own_ids}), []
    if unsure_ids:
        objections.append("a row fits several lesions")
    memory = dict(before)
    for lesion in listed.statements.lesions:
        if lesion.id not in ids:
            is_id_free = listed.has_lesion_ids and lesion.id not in known
            ids[lesion.id] = lesion_id = lesion.id if is_id_free else next(free_ids)
            merged[lesion_id] = lesion.model_copy(update={"id": lesion_id})
            if any(each not in before for each in left_over):
                objections.append("the report has other lesions, which may be the same ones")
            elif left_over and not (listed.lists_all_lesions or listed.has_lesion_ids):
                objections.append("a row fits none of the report's lesions")
        elif (lesion_id := ids[lesion.id]) in merged:
            merged[lesion_id], is_clean = _update(merged[lesion_id], before.get(lesion_id), lesion)
            objections += [] if is_clean else ["a lesion was entered otherwise"]
        if lesion_id in merged:
            start = before.get(lesion_id, lesion.model_copy(update={"id": lesion_id}))
            memory[lesion_id] = start.model_copy(update=_given(lesion))
    # A lesions table that comes without a list may hold only some of the lesions.
    is_whole = listed.lists_all_lesions or listed.fields != ("lesions",)
    for lesion_id in (each for each in left_over if is_whole and each in before):
        del memory[lesion_id]
        if removed := merged.pop(lesion_id, None):
            if removed != before[lesion_id] or lesion_id in ids_with_histology:
                objections.append("the list drops a lesion that was edited or has histology")
            elif not listed.lists_all_lesions:
                objections.append("the lesions table no longer has a row for this video")
            elif not may_remove:
                objections.append("the list drops a lesion, but comes without its video")
    objection = next(iter(objections), None)
    return MergedLesions(tuple(merged.values()), objection, ids, unsure_ids, tuple(memory.values()))


def _identify(
    listed: ListedExam, known: dict[str, Lesion], listed_before: Collection[str]
) -> tuple[dict[str, str], set[str]]:
    """Pair the lesions by the surest sign first. Also returns the pairs that are a guess."""
    ids: dict[str, str] = {}
    unsure_ids: set[str] = set()
    lesions = listed.statements.lesions

    def pair(fits: Callable[[Lesion, Lesion], bool]) -> None:
        for lesion in (each for each in lesions if each.id not in ids):
            found = [k for k in known.values() if k.id not in ids.values() and fits(lesion, k)]
            if found:
                ids[lesion.id] = found[0].id
                has_result = any(each.lesion_id == lesion.id for each in listed.results)
                if has_result and any(_given(each) != _given(found[0]) for each in found):
                    unsure_ids.update(each.id for each in found)

    # A report's own ids may be 1 and 2 as well, so those must also agree in their details.
    if listed.has_lesion_ids:
        pair(lambda one, other: one.id == other.id and _is_named(other, one, listed_before))
    pair(lambda one, other: _given(one) == _given(other) and not listed.has_lesion_ids)
    pair(lambda one, other: _agree(one, other) and _may_differ_in_id(listed, other, listed_before))
    unpaired = [each for each in lesions if each.id not in ids]
    left_over = [each for each in known if each not in ids.values()]
    is_correction = len(unpaired) == len(left_over) == 1 and left_over[0] in listed_before
    if is_correction and listed.lists_all_lesions and not listed.has_lesion_ids:
        ids[unpaired[0].id] = left_over[0]
    return ids, unsure_ids


def _is_named(known: Lesion, listed: Lesion, listed_before: Collection[str]) -> bool:
    return known.id in listed_before or _agree(listed, known)


def _may_differ_in_id(listed: ListedExam, known: Lesion, listed_before: Collection[str]) -> bool:
    """Two ids that lists gave are two lesions. A plain number may only have counted the rows."""
    return not listed.has_lesion_ids or known.id not in listed_before or known.id.isdecimal()


def _given(lesion: Lesion) -> dict[str, object]:
    return {name: value for name in _DETAILS if (value := getattr(lesion, name)) is not None}


def _agree(one: Lesion, other: Lesion) -> bool:
    """Whether no detail that both have tells them apart."""
    first, second = _given(one), _given(other)
    return all(_is_same(name, first[name], second[name]) for name in first.keys() & second.keys())


def _is_same(name: str, one: object, other: object) -> bool:
    if name == "site":
        sites = {slug(str(each)).replace("caec", "cec") for each in (one, other)}
        return len({each.removesuffix("_colon") for each in sites}) == 1
    if name == "at_seconds":
        return abs(float(str(one)) - float(str(other))) <= _SAME_TIME_SECONDS
    return one == other


def _update(current: Lesion, before: Lesion | None, listed: Lesion) -> tuple[Lesion, bool]:
    """Take the details that the list has changed. False if that overwrites a person's."""
    changes, is_clean = {}, True
    for name, new in _given(listed).items():
        now, earlier = getattr(current, name), getattr(before, name, None)
        is_persons = now not in (None, earlier)
        if new != earlier and not (is_persons and _is_same(name, new, now)):
            changes[name] = new
            is_clean &= not is_persons
    return current.model_copy(update=changes), is_clean


def _free_ids(taken: Collection[str]) -> Iterator[str]:
    """A removed lesion's id is not used again, or its histology would pass to another lesion."""
    return (str(number) for number in count(1) if str(number) not in taken)
