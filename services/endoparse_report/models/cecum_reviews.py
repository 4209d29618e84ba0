"""Compares the model's cecum with the signed one, and keeps the result for each colonoscopy.

A report is parsed once, in the background, so the figures are quick for any number of procedures.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import StrEnum
from itertools import chain
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from endoparse.models.bundle import BundleInfo
from endoparse.models.evidence import REVIEWS_TO_ADAPT
from endoparse.report import Report, Status
from endoparse.timeline.labels import CECUM, ILEUM, Kind, Procedure
from endoparse.timeline.timeline import STATED_TIME_SLACK_SECONDS
from endoparse_api.resources.models import ModelReviews, ReviewFigures
from endoparse_api.resources.procedures import Match
from endoparse_report.analysis.manifests import read_bundle_info
from endoparse_report.models.offer import Offer
from endoparse_report.procedures.duplicates import DUPLICATE_OF, IS_EXAM
from endoparse_report.tables import BackfillRow, CecumReviewRow, ProcedureRow, RevisionRow
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.persistence.rows import fetch_first

_BATCH_PROCEDURES = 50
_IS_SIGNED_COLONOSCOPY = sa.and_(
    ProcedureRow.procedure == Procedure.COLONOSCOPY,
    ProcedureRow.report_status.in_((Status.FINAL, Status.CORRECTED)),
)
_IS_ITS_REVIEW = sa.and_(
    CecumReviewRow.procedure_id == ProcedureRow.id,
    CecumReviewRow.revision == ProcedureRow.report_revision,
)
_UNCOUNTED = (
    sa.select(ProcedureRow.id, ProcedureRow.report_revision)
    .outerjoin(CecumReviewRow, _IS_ITS_REVIEW)
    .where(_IS_SIGNED_COLONOSCOPY, CecumReviewRow.procedure_id.is_(None))
)


class Outcome(StrEnum):
    KEPT = "kept"
    MOVED = "moved"
    ADDED = "added"
    REMOVED = "removed"


class Comparison(NamedTuple):
    outcome: Outcome
    move_seconds: float | None = None


def has_answer(signed: Report) -> bool:
    """Whether the report gives a time of arrival, or says that the cecum was not reached."""
    if signed.problem:
        return False
    return _arrival_seconds(signed) is not None or signed.measures["cecum_reached"].value is False


def is_unaided(report: Report) -> bool:
    """Whether the report's cecum is the model's own answer, with no word of a person's in it."""
    stated = report.statements
    marked = {mark.label for mark in (*stated.added, *stated.removed)}
    is_stated = stated.cecum_at_seconds is not None or stated.cecum_not_reached
    return not (report.problem or is_stated or stated.cecum_uncertain or marked & {CECUM, ILEUM})


def compare(unaided: Report, signed: Report) -> Comparison | None:
    """A model that only suggests the cecum answers with its first candidate."""
    kind = unaided.model.kinds[CECUM]
    if kind is Kind.REPORTED:
        model_seconds = _arrival_seconds(unaided)
        # Leaving out a reported cecum that the reviewer could not confirm would flatter the model.
        if model_seconds is not None and signed.statements.cecum_uncertain:
            return Comparison(Outcome.REMOVED)
    else:
        first = (each for each in unaided.candidates if each.label == CECUM and each.rank == 1)
        model_seconds = next((each.start_seconds for each in first), None)
    if kind is Kind.ABSENT or not has_answer(signed):
        return None
    signed_seconds = _arrival_seconds(signed)
    if model_seconds is None:
        return Comparison(Outcome.KEPT if signed_seconds is None else Outcome.ADDED)
    if signed_seconds is None:
        return Comparison(Outcome.REMOVED)
    move_seconds = abs(signed_seconds - model_seconds)
    if move_seconds <= STATED_TIME_SLACK_SECONDS:
        return Comparison(Outcome.KEPT)
    return Comparison(Outcome.MOVED, move_seconds)


def count_new_reviews(database: Database) -> bool:
    """Read a batch of the reports signed since the last call. Return whether more may remain."""
    with database.reading() as connection:
        newest = _UNCOUNTED.order_by(ProcedureRow.sequence.desc()).limit(_BATCH_PROCEDURES)
        found = connection.execute(newest).all()
        rows = [_read_review(connection, each.id, each.report_revision) for each in found]
    if rows:
        # The procedures' locks keep out an erasure, and another replica that read the same batch.
        ids = [str(row["procedure_id"]) for row in rows]
        with database.writing(*ids) as connection:
            still_uncounted = connection.execute(_UNCOUNTED.where(ProcedureRow.id.in_(ids)))
            wanted = set(map(tuple, still_uncounted))
            for row in rows:
                if (row["procedure_id"], row["revision"]) in wanted:
                    earlier = sa.delete(CecumReviewRow).filter_by(procedure_id=row["procedure_id"])
                    connection.execute(earlier)
                    connection.execute(sa.insert(CecumReviewRow), row)
    return len(rows) == _BATCH_PROCEDURES


def compute_figures(database: Database, offer: Offer) -> ReviewFigures:
    """Copies of one recording count once, and an excluded or split procedure does not count."""
    review = CecumReviewRow
    # `endoparse adapt` skips the others. Features expire with the recording.
    can_teach = sa.and_(
        review.has_answer,
        ~ProcedureRow.is_recording_expired,
        ProcedureRow.match != Match.CONFLICT,
        ProcedureRow.fields["altered_anatomy"].as_boolean().is_not(True),
    )
    is_backfilled = sa.exists().where(
        BackfillRow.procedure_id == ProcedureRow.id,
        BackfillRow.has_ended,
        BackfillRow.error.is_(None),
    )
    query = (
        sa.select(review.model, review.outcome, review.move_seconds, review.signed_model)
        .add_columns(can_teach, is_backfilled)
        .join(ProcedureRow, _IS_ITS_REVIEW)
        .where(_IS_SIGNED_COLONOSCOPY, IS_EXAM, DUPLICATE_OF.is_(None))
    )
    compared: dict[str, list[Comparison]] = defaultdict(list)
    usable: Counter[str] = Counter()
    not_backfilled: Counter[str] = Counter()
    may_be_behind, uncounted = count_new_reviews(database), 0
    with database.reading() as connection:
        rows = connection.execute(query)
        for model, outcome, move_seconds, signed_model, is_usable, is_done in rows:
            if outcome:
                compared[model].append(Comparison(outcome, move_seconds))
            usable[signed_model] += is_usable
            not_backfilled[signed_model] += is_usable and not is_done
        if may_be_behind:
            count = sa.select(sa.func.count()).select_from(_UNCOUNTED.subquery())
            uncounted = connection.scalar(count) or 0
    # Reviews teach every bundle that has the encoder which analysed them, even a removed one's.
    usable_by_encoder: Counter[str] = Counter()
    to_backfill_by_encoder: Counter[str] = Counter()
    for model, count_usable in usable.items():
        analysed_by = read_bundle_info(database, model)
        # A bundle with features may have superseded the one that analysed these exams.
        encoder_id = (offer.by_id(model) or analysed_by).encoder_id
        usable_by_encoder[encoder_id] += count_usable
        if not analysed_by.manifest.encoder.feature_size:
            to_backfill_by_encoder[encoder_id] += not_backfilled[model]
    models = [
        _summarize(
            bundle,
            [each for model in bundle.ids for each in compared[model]],
            usable_by_encoder[bundle.encoder_id],
            to_backfill_by_encoder[bundle.encoder_id],
        )
        for bundle in offer.bundles
        if Procedure.COLONOSCOPY in bundle.manifest.temporal
    ]
    return ReviewFigures(models=models, uncounted=uncounted)


def _summarize(
    bundle: BundleInfo, comparisons: list[Comparison], usable: int, to_backfill: int
) -> ModelReviews:
    counts = Counter(each.outcome for each in comparisons)
    moves = [each.move_seconds for each in comparisons if each.move_seconds is not None]
    median, p90 = np.percentile(moves, (50, 90)).round(1) if moves else (None, None)
    can_adapt = bundle.manifest.encoder.feature_size > 0
    return ModelReviews(
        id=bundle.served_name,
        **{outcome.value: counts[outcome] for outcome in Outcome},
        median_move_seconds=median,
        p90_move_seconds=p90,
        usable_reviews=usable if can_adapt else 0,
        reviews_needed=max(0, REVIEWS_TO_ADAPT - usable) if can_adapt else None,
        reviews_to_backfill=to_backfill if can_adapt else 0,
    )


def _read_review(connection: sa.Connection, procedure_id: str, number: int) -> dict[str, object]:
    """The signed answer is compared with the model's last answer before any person gave one.

    Another bundle that analyses the recording later inherits the reviewer's answer, and so gets
    neither credit nor blame.
    """
    revisions = _read_revisions(connection, procedure_id, number)
    signed_model, signed = next(revisions)
    row = {
        "procedure_id": procedure_id,
        "revision": number,
        "signed_model": signed_model,
        "has_answer": has_answer(signed),
    }
    for model, report in chain([(signed_model, signed)], revisions):
        if is_unaided(report):
            comparison = compare(report, signed)
            return row | {"model": model} | (comparison._asdict() if comparison else {})
    return row


def _read_revisions(
    connection: sa.Connection, procedure_id: str, last_number: int
) -> Iterator[tuple[str, Report]]:
    """The model and the report of each revision, from `last_number` backwards."""
    kept = sa.select(RevisionRow).filter_by(procedure_id=procedure_id, is_discarded=False)
    latest = kept.order_by(RevisionRow.number.desc()).limit(1)
    while row := fetch_first(connection, latest.where(RevisionRow.number <= last_number)):
        yield row.model, Report.model_validate_json(row.report)
        last_number = row.number - 1


def _arrival_seconds(report: Report) -> float | None:
    return report.events["cecum_arrival"].value
