"""Reads a server's signed colonoscopies and their features, for `endoparse adapt`."""

from collections.abc import Callable

from endoparse.adaptation.reviews import Review, Reviews, SkipReason, check_report, read_review
from endoparse.models.bundle import BundleInfo
from endoparse.models.encoded_recording import EncodedRecording
from endoparse.report import Status
from endoparse.timeline.labels import Procedure
from endoparse_api import ApiError, Client, ErrorReason
from endoparse_api.resources.procedures import Match, ProcedureResource
from endoparse_runtime.errors import is_not_found


def read_signed_reviews(
    client: Client,
    base: BundleInfo,
    on_progress: Callable[[int, int], None],
    *,
    unit: str | None,
    max_reviews: int,
) -> Reviews:
    """The newest reviews. `on_progress` gets the number of procedures read, and their total."""
    procedures = list(client.procedures(procedure=Procedure.COLONOSCOPY, unit=unit))
    is_offered = any(each.id == base.served_name for each in client.rollout().models)
    # A procedure may have features from several encoders. The server can pick among them only for
    # a bundle that it knows.
    model, reviews = base.served_name if is_offered else None, Reviews(max_reviews)
    for number, procedure in enumerate(procedures):
        on_progress(number, len(procedures))
        if reason := _check_procedure(procedure):
            reviews.add(reason)
        elif reviews.is_full:
            reviews.add(SkipReason.SURPLUS)
        else:
            reviews.add(_read(client, procedure, base, model))
    return reviews


def _check_procedure(procedure: ProcedureResource) -> SkipReason | None:
    reasons = {
        SkipReason.DUPLICATE: procedure.duplicate_of is not None,
        SkipReason.EXCLUDED: procedure.exclusion is not None,
        SkipReason.PROBLEM: procedure.is_split,
        SkipReason.UNSIGNED: procedure.report_status not in (Status.FINAL, Status.CORRECTED),
        SkipReason.CONFLICT: procedure.match is Match.CONFLICT,
        SkipReason.JOINED_DRAFT: procedure.has_joined_draft,
        SkipReason.EXPIRED: procedure.is_recording_expired,
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def _read(
    client: Client, procedure: ProcedureResource, base: BundleInfo, model: str | None
) -> Review | SkipReason:
    try:
        # A draft of a correction is not signed, so the signed revision is asked for by number.
        report = client.report(procedure.id, procedure.report_revision)
        return check_report(report) or read_review(
            report, _features(client, procedure, model), base.manifest, procedure.patient_id
        )
    except ApiError as error:
        if is_not_found(error):
            return SkipReason.ERASED
        if error.reason is ErrorReason.RECORDING_EXPIRED:
            return SkipReason.EXPIRED
        raise


def _features(
    client: Client, procedure: ProcedureResource, model: str | None
) -> EncodedRecording | None:
    try:
        return client.features(procedure.id, model)
    except ApiError as error:
        if error.reason is ErrorReason.NO_FEATURES:
            return None
        raise
