"""The procedures, and the labels that a timeline of each can carry."""

from enum import StrEnum


class Procedure(StrEnum):
    COLONOSCOPY = "colonoscopy"
    EGD = "egd"

    @property
    def other(self) -> "Procedure":
        return Procedure.EGD if self is Procedure.COLONOSCOPY else Procedure.COLONOSCOPY


class Kind(StrEnum):
    """How far a bundle is trusted on a label. Its scores decide; see `models.evidence`."""

    REPORTED = "reported"
    SUGGESTED = "suggested"
    ABSENT = "absent"


OUTSIDE = "outside"
UNINFORMATIVE = "uninformative"
TOOL = "tool"
CECUM = "cecum"
ILEUM = "ileum"
RECTAL_RETROFLEXION = "rectal_retroflexion"

# The encoder's answer to "upper tract or colon?". It notices a wrong video and has no segments.
UPPER_TRACT = "upper_tract"

COMMON_LABELS = (OUTSIDE, UNINFORMATIVE, TOOL)
COLON_LANDMARKS = (CECUM, ILEUM, RECTAL_RETROFLEXION)

WALLS = {
    "a": "anterior wall",
    "l": "lesser curvature",
    "p": "posterior wall",
    "g": "greater curvature",
}


def wall_sites(level: str) -> tuple[str, ...]:
    return tuple(f"{level}_{wall}" for wall in WALLS)


# The GL-Net paper's 25 sites, in the order that the endoscope passes them.
SITES = (
    "esophagus",
    "z_line",
    "cardia_i",
    *wall_sites("middle_upper_body"),
    *wall_sites("lower_body"),
    *wall_sites("antrum"),
    "pylorus",
    "duodenal_bulb",
    "descending_duodenum",
    "angulus",
    *wall_sites("retroflexed_body"),
    "fundus",
    "cardia_o",
)

# Coarser regions, for models that cannot tell walls apart, and the sites within each.
REGIONS = {
    "stomach_body": (*wall_sites("middle_upper_body"), *wall_sites("lower_body")),
    "antrum": wall_sites("antrum"),
    "stomach_retroflexion": (*wall_sites("retroflexed_body"), "fundus", "cardia_o"),
}

PLACES = (*SITES, *REGIONS)
LABELS = {
    Procedure.COLONOSCOPY: (*COMMON_LABELS, *COLON_LANDMARKS),
    Procedure.EGD: (*COMMON_LABELS, *PLACES),
}

# Any other label is a bundle's own. It has segments, and no measure uses it.
BUILT_IN = tuple(dict.fromkeys(label for labels in LABELS.values() for label in labels))

_TITLES = {
    OUTSIDE: "Outside the body",
    ILEUM: "Terminal ileum",
    "z_line": "Z-line",
    "cardia_i": "Cardia, forward view",
    "cardia_o": "Cardia, retroflexed",
    "middle_upper_body": "Middle-upper body",
    "stomach_retroflexion": "Gastric retroflexion",
}


def wall_name(label: str) -> str | None:
    return WALLS.get(label.rpartition("_")[2]) if label in SITES else None


def label_title(label: str) -> str:
    """The label as a clinician would read it."""
    if wall := wall_name(label):
        return f"{label_title(label.rpartition('_')[0])}, {wall}"
    return _TITLES.get(label, label.replace("_", " ").capitalize())
