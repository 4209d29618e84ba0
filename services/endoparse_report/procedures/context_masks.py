"""Works out the context that an edit of some of its fields leaves."""

from collections.abc import Collection

from endoparse.context import Context, Patient
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.procedures import FIRST_CONTEXT_FIELDS

# Each of these fields says more about others, and is no longer true once one of those changes.
_DESCRIBES = {
    "performing_provider": ("endoscopist",),
    "ordering_provider": ("order_id",),
    "accession_number": ("order_id",),
    "visit": ("patient_id", "order_id"),
}
# A program that sends back what it has read states these without meaning to.
_NESTED = ("performing_provider", "ordering_provider", "visit")


def replaced_fields(given: Context) -> list[str]:
    """The fields that an edit with no mask replaces.

    A program must not clear a field that was added after it was written, so a later field counts
    only if it has a value.
    """
    return [name for name, value in given if name in FIRST_CONTEXT_FIELDS or value is not None]


def edited_context(old: Context, given: Context, paths: Collection[str]) -> Context:
    """Copy the fields at `paths` from `given`, and clear those that the change has outdated."""
    fields, given_patient = dict(old), given.patient or Patient()
    for path in paths:
        name, _, inner = path.partition(".")
        if name == "patient" and inner in Patient.model_fields:
            patient = fields[name] or Patient()
            patient = patient.model_copy(update={inner: getattr(given_patient, inner)})
            fields[name] = None if patient == Patient() else patient
        elif path in Context.model_fields:
            fields[path] = getattr(given, path)
        else:
            message = "update_mask: a path is not a field of the context"
            raise ApiError(ErrorReason.INVALID_ARGUMENT, message)
    new = Context(**fields)
    outdated = [
        name
        for name, described in _DESCRIBES.items()
        if (name not in paths or (name in _NESTED and fields[name] == getattr(old, name)))
        and any(getattr(old, each) not in (None, getattr(new, each)) for each in described)
    ]
    return new.model_copy(update=dict.fromkeys(outdated))
