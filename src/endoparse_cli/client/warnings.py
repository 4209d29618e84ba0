"""What a server knows of a procedure, and its report omits."""

from collections.abc import Iterator

from endoparse_api.resources.procedures import Match, ProcedureResource


def find_warnings(procedure: ProcedureResource) -> Iterator[str]:
    """Warnings about a conflict or a duplicate."""
    if procedure.conflicts_with:
        yield (
            f"procedure {procedure.conflicts_with} has the same video under another patient, so "
            "nothing is delivered until a reviewer says whose it is"
        )
    elif procedure.match is Match.CONFLICT:
        yield "the DICOM header contradicts the context, so a reviewer must match the patient"
    if procedure.duplicate_of:
        yield f"this is a duplicate of procedure {procedure.duplicate_of}, and is not counted again"
