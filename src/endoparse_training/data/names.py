"""Parses labels, splits and patient ids in the many ways that people spell them."""

import re
from difflib import get_close_matches
from enum import StrEnum

from endoparse.lists.table import slug
from endoparse.timeline.labels import (
    BUILT_IN,
    CECUM,
    ILEUM,
    OUTSIDE,
    TOOL,
    UPPER_TRACT,
)

# Colon that shows no landmark. Stills can have this label, but a bundle never outputs it.
PLAIN_COLON = "colon"
# Anywhere inside the body.
INSIDE = "inside"
# The annotator was unsure, or did not look.
UNLABELLED = "unlabelled"


class Split(StrEnum):
    TRAIN = "train"
    VALIDATION = "val"
    TEST = "test"


# For each label, the other spellings that annotations may use.
_OTHER_SPELLINGS = {
    **{name: (slug(label.title), *label.other_spellings) for name, label in BUILT_IN.items()},
    INSIDE: ("inside_body", "inside_the_body"),
    UNLABELLED: ("unlabeled", "uncertain", "unknown", "n_a", "na"),
    PLAIN_COLON: (),
    **{f"{part}_colon": (part,) for part in ("ascending", "transverse", "descending", "sigmoid")},
}
_KNOWN = {
    spelling: name for name, others in _OTHER_SPELLINGS.items() for spelling in (name, *others)
}


def parse_labels(text: str) -> tuple[str, ...]:
    """The labels in text such as `cecum` or `Caecum + tool`. An unknown name is a custom label."""
    return tuple(dict.fromkeys(map(_parse_label, text.split("+"))))


def _parse_label(text: str) -> str:
    name = slug(text)
    if name in _KNOWN:
        return _KNOWN[name]
    if not name or name == UPPER_TRACT:
        raise ValueError(f"{text!r} cannot be a label")
    if name in ("retroflexion", "retroflection"):
        raise ValueError(
            f"{text!r} could be rectal_retroflexion or stomach_retroflexion; say which"
        )
    # Refuse likely typos. If "cecun" became a custom label, its frames would teach the model that
    # they are not the cecum.
    within = [word for word in name.split("_") if _KNOWN.get(word) in (OUTSIDE, TOOL, CECUM, ILEUM)]
    if close := get_close_matches(name, _KNOWN, 1, cutoff=0.8) or within:
        meant = _KNOWN[close[0]]
        raise ValueError(
            f"is {text!r} meant as {meant}? If so, write {meant}; if not, use a less similar name"
        )
    return name


def is_custom(label: str) -> bool:
    return label not in (*BUILT_IN, UPPER_TRACT, PLAIN_COLON, INSIDE, UNLABELLED)


def parse_split(text: str) -> Split | None:
    name = slug(text)
    for split in Split:
        if name.startswith(split):
            return split
    if name:
        raise ValueError(f"the split {text!r} is not train, validation or test")
    return None


def normalise_patient_id(text: str) -> str:
    """Gives `001001`, `1001.0` and `1,001` one id, because spreadsheets reformat numbers.

    Merging two patients by mistake is safer than putting one patient in two splits.
    """
    bare = slug(re.sub(r"(?<=\d)[.,]0$", "", text)).replace("_", "")
    return re.sub(r"^0+(?=.)", "", bare)
