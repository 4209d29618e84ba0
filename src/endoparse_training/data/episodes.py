"""Decides which custom labels are episodes: events, such as a polyp, that can occur anywhere."""

from collections.abc import Iterable

from endoparse.models.bundle import Bundle
from endoparse.models.evidence import MIN_TRAINING_EXAMPLES
from endoparse.timeline.labels import LabelType
from endoparse_training.data.dataset import Dataset
from endoparse_training.data.names import Split, is_custom, parse_labels
from endoparse_training.errors import TrainingError


def parse_episodes(texts: Iterable[str]) -> set[str]:
    """The labels given to `--episode`, which may be spelled as in annotations."""
    try:
        labels = {label for text in texts for label in parse_labels(text)}
    except ValueError as error:
        raise TrainingError(f"--episode: {error}") from error
    if built_in := [label for label in labels if not is_custom(label)]:
        raise TrainingError(
            f"--episode: {min(built_in)} is a built-in label, whose type cannot be changed"
        )
    return labels


def read_episodes(bundle: Bundle) -> set[str]:
    types = bundle.manifest.custom_types
    return {label for label in types if types[label] is LabelType.EPISODE}


def check_episodes_are_trainable(episodes: Iterable[str], dataset: Dataset) -> None:
    """Refuse an episode that the bundle would lack. `dataset` must have its splits."""
    everywhere, in_training = dataset.count_examples(), dataset.only(Split.TRAIN).count_examples()
    for label in sorted(episodes):
        if not everywhere[label]:
            custom = ", ".join(sorted(filter(is_custom, everywhere))) or "none"
            raise TrainingError(
                f"--episode: no video or still is labelled {label} "
                f"(custom labels in the data: {custom})"
            )
        if in_training[label] < MIN_TRAINING_EXAMPLES:
            raise TrainingError(
                f"--episode: {label} needs {MIN_TRAINING_EXAMPLES} examples in the training split "
                f"and has {in_training[label]}; annotate more of it"
            )
