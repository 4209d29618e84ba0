"""Making an adapted bundle: its base's files, with a cecum learned from reviews."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from endoparse.adaptation.fitting import HeadRecipe, fit_head
from endoparse.adaptation.gate import MIN_PATIENTS_TO_TEST, score_arrivals, split_reviews
from endoparse.adaptation.reviews import Review
from endoparse.models.bundle import Bundle
from endoparse.models.bundle_writer import save_bundle
from endoparse.models.evidence import (
    MIN_TRAINING_EXAMPLES,
    TIMELY_SECONDS,
    ArrivalScores,
    Evidence,
    earned_kind,
)
from endoparse.models.manifest import DataSource, LabelSpec, Manifest
from endoparse.models.temporal import FinalNetwork
from endoparse.timeline.labels import CECUM, Procedure

_SOURCE = "Reviewed exams, for the cecum"
# The base's own sentence follows this, in the manifest's `validation`.
_OTHER_LABELS = " Its other labels are those of the bundle that it was adapted from: "


def check_base(base: Bundle) -> None:
    """Raises `ValueError` or `RefusedError` if the bundle cannot be adapted."""
    base.temporal(Procedure.COLONOSCOPY)
    if not base.manifest.encoder.feature_size:
        raise ValueError(
            f"{base.served_name} has no features to learn from; "
            "add them with python -m endoparse_training.add_features"
        )


def adapt_manifest(
    base: Bundle, reviews: Sequence[Review], name: str, recipe: HeadRecipe | None = None
) -> Manifest:
    """Raises `ValueError` if there are too few reviews. An earlier adaptation is replaced."""
    recipe, (train, test) = recipe or HeadRecipe(), split_reviews(reviews)
    if (patients := count_patients_reached(train)) < MIN_TRAINING_EXAMPLES:
        raise ValueError(
            f"adapting needs {MIN_TRAINING_EXAMPLES} patients with a reviewed arrival at the "
            f"cecum, and testing the result needs {MIN_PATIENTS_TO_TEST}; there are {patients}"
        )
    head, old = fit_head(train, base.manifest, recipe), base.manifest

    def with_scores(scores: ArrivalScores | None) -> Manifest:
        evidence = Evidence(
            training_examples=sum(each.arrival_seconds is not None for each in train),
            whole_procedures=scores,
            is_from_arrivals=True,
            caveats=_list_caveats(reviews),
        )
        kind, threshold = earned_kind(CECUM, evidence), head.neutral_probability
        source = DataSource(
            name=_SOURCE, licence="that of whoever adapted it", training_examples=len(train)
        )
        changes = {
            "name": name,
            "validation": _describe_test(len(train), scores)
            + _OTHER_LABELS
            + old.validation.rpartition(_OTHER_LABELS)[2],
            "training_data": (source, *(s for s in old.training_data if s.name != _SOURCE)),
            "recipe": old.recipe | {"adaptation": {"base": base.served_name, **asdict(recipe)}},
            "labels": old.labels
            | {CECUM: LabelSpec(kind=kind, threshold=threshold, evidence=evidence)},
            "cecum_head": head,
            # The runs that an earlier bundle started must keep that bundle's cecum.
            "supersedes": (),
        }
        return Manifest.model_validate(dict(old) | changes)

    network = FinalNetwork(base, Procedure.COLONOSCOPY)
    return with_scores(score_arrivals(test, with_scores(None), network) if test else None)


def save_adapted(manifest: Manifest, base: Bundle, repository: Path) -> Bundle:
    files = {each.name: each.read_bytes() for each in base.folder.glob("splits.json")}
    files |= {file.path: base.read(file) for file in manifest.files}
    return save_bundle(manifest, files, repository)


def count_patients_reached(reviews: Sequence[Review]) -> int:
    return len({each.patient for each in reviews if each.arrival_seconds is not None})


def _describe_test(trained_on: int, scores: ArrivalScores | None) -> str:
    learned = f"Its cecum was learned from {trained_on} reviewed exams of one unit"
    if scores is None:
        return f"{learned}, and is untested."
    return (
        f"{learned}, and was found within {TIMELY_SECONDS} s in {scores.timely_arrivals} of "
        f"{scores.procedures} exams of other patients."
    )


def _list_caveats(reviews: Sequence[Review]) -> tuple[str, ...]:
    caveats = [
        "Learned and tested on reviewers' arrival times, and valid only for endoscopes, recorders "
        "and patients like theirs. Reviewers tend to accept a model's suggestion, which can "
        "flatter these scores. When the cecum is last seen, and the live timer, were not tested."
    ]
    if count := sum(each.is_models_arrival for each in reviews):
        caveats.append(f"In {count} exams, the signer kept the arrival that a model had reported.")
    if count := sum(not each.has_patient_id for each in reviews):
        caveats.append(
            f"{count} exams carry no patient id, so one patient may be in both training and test."
        )
    return tuple(caveats)
