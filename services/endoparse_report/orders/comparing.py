"""Compares a procedure's context with an order's, and works out what the procedure takes."""

from typing import Any, NamedTuple

from endoparse.cohort.names import spelling_id
from endoparse.context import Context, Patient
from endoparse_api.resources.orders import OrderNumbers
from endoparse_report.procedures.search_text import folded_id, folded_name

# A changed order never moves a procedure to another patient. Only a person does.
_IDENTITY = ("patient.id", "patient.authority")
# An order has only the plan for these. The recording knows what happened.
_PLANNED = ("room", "unit", "performed_at")
# A recorder with no worklist makes up a study. Clinicians look in the order's.
_STUDY = "study_instance_uid"
_NUMBERS = ("order_id", "accession_number")


class Comparison(NamedTuple):
    # The procedure's context with what it takes. It keeps its own value of a field that differs.
    context: Context
    differing_fields: tuple[str, ...]


def folded_numbers(*holders: Context | OrderNumbers) -> set[str]:
    """Order ids and accession numbers are one set, because a DICOM header has room for only one."""
    return {
        folded_id(text) for each in holders for name in _NUMBERS if (text := getattr(each, name))
    }


def names_other_patient(own: Context, ordered: Context) -> bool:
    one, other = _flatten(own), _flatten(ordered)
    return any(path in one and path in other and one[path] != other[path] for path in _IDENTITY)


def compare(own: Context, ordered: Context, earlier: Context | None) -> Comparison:
    """`earlier` is the order as the procedure last took it. Only what has changed since counts.

    A value that came from the order follows its changes, and a person's correction stays.
    """
    fields, before, differing = _flatten(own), _flatten(earlier or Context()), []
    never_cleared = {*_IDENTITY, *_NUMBERS, *_PLANNED, _STUDY}
    for path in before.keys() - _flatten(ordered).keys() - never_cleared:
        if fields.get(path) == before[path] and not names_other_patient(own, ordered):
            del fields[path]
    for path, value in _flatten(ordered).items():
        mine = fields.get(path)
        if value == before.get(path) or (mine and (path, value) == ("patient.sex", "unknown")):
            continue
        if path in _NUMBERS and mine and folded_numbers(ordered) < folded_numbers(own):
            # The procedure knows both of the order's numbers, and this side knows only one.
            continue
        follows = mine == before.get(path) and path not in _IDENTITY
        names_study = path == _STUDY and path not in before
        if mine is None or follows or names_study or _agrees(path, mine, value, ordered):
            fields[path] = value
        elif path not in (*_PLANNED, _STUDY):
            differing.append(path)
    if ordered.endoscopist and fields.get("endoscopist") != ordered.endoscopist:
        # The order's provider is not the endoscopist whom the procedure names.
        fields["performing_provider"] = own.performing_provider
    return Comparison(_nest(fields), tuple(differing))


def _agrees(path: str, mine: Any, ordered_value: Any, ordered: Context) -> bool:
    if path in _NUMBERS:
        return folded_id(mine) in folded_numbers(ordered)
    if path == "patient.family_name":
        return folded_name(mine) == folded_name(ordered_value)
    if path == "patient.given_name":
        # One system may leave out a middle name.
        pairs = zip(folded_name(mine).split(), folded_name(ordered_value).split(), strict=False)
        return all(one == other for one, other in pairs)
    if path in ("endoscopist", "indication"):
        return spelling_id(mine) == spelling_id(ordered_value)
    if path in ("visit", "ordering_provider", "performing_provider"):
        return mine.id in (None, ordered_value.id)
    return bool(mine == ordered_value or (path, mine) == ("patient.sex", "unknown"))


def _flatten(context: Context) -> dict[str, Any]:
    patient = {f"patient.{name}": value for name, value in context.patient or Patient()}
    fields = patient | dict(context) | {"patient": None}
    return {path: value for path, value in fields.items() if value is not None}


def _nest(fields: dict[str, Any]) -> Context:
    patient = Patient(**{name: fields.get(f"patient.{name}") for name in Patient.model_fields})
    rest = {path: value for path, value in fields.items() if "." not in path}
    return Context(patient=None if patient == Patient() else patient, **rest)
