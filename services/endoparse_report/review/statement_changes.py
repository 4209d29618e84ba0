"""Merges new statements into the earlier ones, and refuses those that cannot be."""

from collections.abc import Collection

from endoparse.analysis import Request
from endoparse.report import Report
from endoparse.timeline.labels import Procedure
from endoparse.timeline.timeline import Statements
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.revisions import KEPT_STATEMENTS, NewStatements


def replaced_by_edit(new: NewStatements, cleared: Collection[str]) -> set[str]:
    """The names of the statements that an edit replaces: all but the kept ones that it omits."""
    if not set(cleared) <= set(KEPT_STATEMENTS):
        message = f"cleared: choose from {', '.join(KEPT_STATEMENTS)}"
        raise ApiError(ErrorReason.INVALID_ARGUMENT, message)
    omitted = set(KEPT_STATEMENTS) - {*cleared, *new.model_dump(exclude_defaults=True)}
    return Statements.model_fields.keys() - omitted


def merge_statements(old: Statements, new: Statements, names: Collection[str]) -> Statements:
    """Take the named statements from `new`, and the others from `old`."""
    if not set(names) <= Statements.model_fields.keys():
        raise ApiError(ErrorReason.INVALID_ARGUMENT, "update_mask: a path is not a statement")
    fields = dict(old) | {name: getattr(new, name) for name in names}
    if "had_intervention" not in names and any(
        each.is_taken for each in (*old.lesions, *fields["lesions"])
    ):
        # The lesions settle this anew. They overrule an earlier "no", and once they are removed,
        # they leave no "yes" behind.
        fields["had_intervention"] = None
    return Statements(**fields | {"notes": fields["notes"] or None})


def check_against_procedure(statements: Statements, procedure: Procedure) -> None:
    try:
        # A `Request` refuses statements that contradict each other or the procedure type.
        Request(procedure, statements=statements)
    except ValueError as error:
        raise ApiError(ErrorReason.BAD_TIME, str(error)) from error


def check_against_report(statements: Statements, report: Report) -> None:
    check_against_procedure(statements, report.procedure)
    # An earlier bundle may have had a label that this one lacks.
    if statements.labels - {*report.model.kinds, *report.statements.labels}:
        message = "statements: a label is not one of those in the report's model.kinds"
        raise ApiError(ErrorReason.INVALID_ARGUMENT, message)
