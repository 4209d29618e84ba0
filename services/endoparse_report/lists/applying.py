"""Gives a procedure the context, statements and histology of its row in a list."""

from endoparse.lists.merging import Merge
from endoparse.timeline.timeline import Statements
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.histology import HistologyResult
from endoparse_api.resources.lists import ListChange, ListOutcome
from endoparse_report.access import audit
from endoparse_report.components import Components
from endoparse_report.lists.list_state import (
    ListState,
    fetch_replaced,
    folder_digest,
    has_result,
    name_digest,
    parse_list_state,
    plan_merge,
)
from endoparse_report.procedures.etags import current_etag
from endoparse_report.procedures.store import require_included, require_unsplit, update
from endoparse_report.tables import ProcedureRow

# Three steps, and a few repeats in case the analysis ends or a reviewer saves meanwhile.
_MAX_STEPS = 10
_WHY_REPLACED = "A corrected list replaced it with another procedure"


def apply_entry(
    components: Components, procedure_id: str, change: ListChange, actor: str
) -> ListOutcome:
    """Each step starts from the procedure as it then is, so an interrupted call can be repeated."""
    if change.entry.problem:
        raise ApiError(ErrorReason.INVALID_ARGUMENT, "entry: one with a problem cannot be applied")
    changes: dict[str, None] = {}
    for _ in range(_MAX_STEPS):
        row, merge = _plan_and_remember(components, procedure_id, change)
        if not merge.changes:
            _exclude_replaced(components, row, change, actor)
            if changes:
                with components.database.writing(row.id) as connection:
                    audit.record(connection, actor, audit.Action.APPLY_LIST, row.id)
            return ListOutcome(changes=tuple(changes), held=merge.held)
        changes |= dict.fromkeys(merge.changes)
        try:
            _take_step(components, row, change, merge, actor)
        except ApiError as error:
            if error.reason is not ErrorReason.STALE_REVISION:
                raise
    raise ApiError(ErrorReason.STALE_REVISION, "the procedure keeps changing; try again")


def _plan_and_remember(
    components: Components, procedure_id: str, change: ListChange
) -> tuple[ProcedureRow, Merge]:
    entry = change.entry
    with components.store.lock(procedure_id) as (connection, row):
        require_unsplit(row)
        require_included(row)
        merge, earlier = plan_merge(connection, row, entry, change.overwrite), parse_list_state(row)
        # A procedure keeps its name while a row with another name is not allowed to change it.
        if row.video_name_digest is None or (entry.parts and not merge.held):
            state = ListState(
                fingerprint=change.fingerprint,
                folder_digest=folder_digest(entry.video),
                memory=merge.memory,
            )
            update(connection, row.id, video_name_digest=name_digest(entry.video))
        elif entry.parts and row.video_name_digest != name_digest(entry.video):
            state = earlier
        else:
            state = earlier.model_copy(update={"memory": merge.memory})
        update(connection, row.id, list_state=state.model_dump(mode="json", exclude_defaults=True))
        return row, merge


def _take_step(
    components: Components, row: ProcedureRow, change: ListChange, merge: Merge, actor: str
) -> None:
    """The patient comes first, because histology stays with the patient that it was entered for."""
    etag = current_etag(row)
    if merge.context_paths:
        context = change.entry.exam.context
        components.matching.change_context(row.id, context, merge.context_paths, etag, actor)
    elif merge.statements:
        new = Statements(**merge.statements)
        components.authoring.update_statements(row.id, new, merge.statements.keys(), etag, actor)
    else:
        results = [HistologyResult(**dict(each)) for each in merge.results]
        components.histology.add(row.id, results, etag, actor)


def _exclude_replaced(
    components: Components, row: ProcedureRow, change: ListChange, actor: str
) -> None:
    with components.database.reading() as connection:
        replaced = fetch_replaced(connection, change.entry, change.fingerprint, row.id)
    for each in replaced:
        if change.overwrite or not has_result(each):
            components.exclusions.exclude(each.id, _WHY_REPLACED, None, actor)
