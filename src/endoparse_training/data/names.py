"""Labels, splits and patients as people spell them."""

import re
import unicodedata
from difflib import get_close_matches
from enum import StrEnum

from endoparse.timeline.labels import (
    BUILT_IN,
    CECUM,
    ILEUM,
    OUTSIDE,
    TOOL,
    UPPER_TRACT,
)

# Colon that shows no landmark. It is a kind of picture, and never a label of a bundle.
PLAIN_COLON = "colon"
# Inside the body, wherever that is.
INSIDE = "inside"
# Nobody could say, or nobody looked.
UNLABELLED = "unlabelled"


class Split(StrEnum):
    TRAIN = "train"
    VALIDATION = "val"
    TEST = "test"


def slug(text: str) -> str:
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", text).casefold()).strip("_")


# By the name that training uses: the other names that people write for it.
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


def labels_named(text: str) -> tuple[str, ...]:
    """The labels in `cecum` or `Caecum + tool`. Any that is not built in is the user's own."""
    return tuple(dict.fromkeys(map(_label_named, text.split("+"))))


def _label_named(text: str) -> str:
    name = slug(text)
    if name in _KNOWN:
        return _KNOWN[name]
    if not name or name == UPPER_TRACT:
        raise ValueError(f"{text!r} cannot be a label")
    if name in ("retroflexion", "retroflection"):
        raise ValueError(
            f"{text!r} could be rectal_retroflexion or stomach_retroflexion; say which"
        )
    # Taken as a label of its own, a slip would teach the model that this is not the label meant.
    within = [word for word in name.split("_") if _KNOWN.get(word) in (OUTSIDE, TOOL, CECUM, ILEUM)]
    if close := get_close_matches(name, _KNOWN, 1, cutoff=0.8) or within:
        meant = _KNOWN[close[0]]
        raise ValueError(f"is {text!r} meant as {meant}? Spell it so, or give it a name less alike")
    return name


def is_own(label: str) -> bool:
    return label not in (*BUILT_IN, UPPER_TRACT, PLAIN_COLON, INSIDE, UNLABELLED)


def split_named(text: str) -> Split | None:
    name = slug(text)
    for split in Split:
        if name.startswith(split):
            return split
    if name:
        raise ValueError(f"the split {text!r} is not train, validation or test")
    return None


def patient_named(text: str) -> str:
    """Errs towards taking two spellings for one patient, as spreadsheets respell numbers."""
    bare = slug(re.sub(r"(?<=\d)[.,]0$", "", text)).replace("_", "")
    return re.sub(r"^0+(?=.)", "", bare)
