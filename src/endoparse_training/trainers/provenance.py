"""Writes a trained bundle's limits, terms and caveats. They never name a file or a patient."""

from endoparse.models.bundle import Bundle
from endoparse.models.evidence import MIN_TRAINING_EXAMPLES
from endoparse.timeline.labels import OUTSIDE, UNINFORMATIVE, UPPER_TRACT
from endoparse_training.bundles.thresholds import has_both_classes
from endoparse_training.data.names import Split
from endoparse_training.data.splits import read_split_history
from endoparse_training.targets import column, to_columns
from endoparse_training.trainers.trainer import Provenance
from endoparse_training.trainers.training_data import DRAWN_OUTSIDE, TrainingData


def build_provenance(
    data: TrainingData, parent: Bundle | None, kept_labels: tuple[str, ...]
) -> Provenance:
    dataset, train = data.dataset, data.train
    test = dataset.only(Split.TEST)
    counts = (("annotated video", len(test.videos)), ("still", len(test.stills)))
    tested_on = " and ".join(f"{n} {what}{'s' * (n > 1)}" for what, n in counts if n)
    validation = f"Tested on {tested_on} kept out of its training." if tested_on else "Untested."
    if not test.videos:
        validation += " Its accuracy on whole procedures is unknown."
    if not (data.training_examples[UPPER_TRACT] or UPPER_TRACT in kept_labels):
        validation += " It cannot tell when a video shows the other procedure."

    terms = "It is not a medical device. The licences of its training data apply to it."
    limits = ["Its scores hold for endoscopes, recorders and patients like those it was tested on."]
    if not train.videos:
        limits.append("Its temporal networks learned from procedures simulated from stills.")
    if anonymous := sum(
        not each.patient for each in dataset.labelled if each.source != DRAWN_OUTSIDE
    ):
        limits.append(
            f"{anonymous} of its stills and videos carry no patient id, so one patient may appear "
            "in two splits and flatter the scores."
        )
    if any(not video.patient for video in train.unlabelled):
        limits.append("Its unlabelled videos carry no patient ids, and may show test patients.")
    if parent:
        terms += f" So do the terms of {parent.served_name}: {parent.manifest.terms_of_use}"
        limits.append(f"Its encoder started from that of {parent.served_name}.")
        if not read_split_history(parent.folder):
            limits.append("That bundle has no record of its files, and may have seen test ones.")
    inherited = parent.manifest.training_data if parent else ()
    return Provenance(validation, terms, tuple(limits), (*train.data_sources(), *inherited))


def list_caveats(label: str, data: TrainingData) -> tuple[str, ...]:
    train, caveats = data.train, []
    if label == OUTSIDE and any(still.source == DRAWN_OUTSIDE for still in train.stills):
        caveats.append("Learned mostly from drawn stand-ins, not endoscope footage.")
    if label == UNINFORMATIVE and data.annotated_counts[label] < MIN_TRAINING_EXAMPLES:
        caveats.append("Learned from pictures with simulated blur, red-out and darkness.")
    if data.is_from_single_frames(label):
        caveats.append("No training video has it, so it is found from single frames.")
    validation = data.dataset.only(Split.VALIDATION)
    in_stills = column(to_columns([still.truth for still in validation.stills]), label)
    in_videos = label == UPPER_TRACT or any(
        v.count_examples().get(label) for v in validation.videos
    )
    if train.videos and not (in_videos or has_both_classes(in_stills)):
        caveats.append("The validation split lacks it, so its threshold is not calibrated.")
    if model_labelled_count := sum(
        s.is_model_labelled and s.label == label for s in data.dataset.stills
    ):
        caveats.append(f"{model_labelled_count} of its stills are model-labelled.")
    return tuple(caveats)
