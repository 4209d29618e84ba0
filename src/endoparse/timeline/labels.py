"""The procedures, and every built-in label. To add a label, add it to `_DECLARATIONS`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum


class Procedure(StrEnum):
    COLONOSCOPY = "colonoscopy"
    EGD = "egd"

    @property
    def other(self) -> "Procedure":
        return Procedure.EGD if self is Procedure.COLONOSCOPY else Procedure.COLONOSCOPY


class Kind(StrEnum):
    """How far a bundle is trusted on a label. The bundle's scores decide; see `models.evidence`."""

    REPORTED = "reported"
    SUGGESTED = "suggested"
    ABSENT = "absent"


class LabelType(StrEnum):
    # A place in the body. A report has one picture of it, however often it was seen.
    LANDMARK = "landmark"
    # Something that can happen several times. A report has a picture of each time.
    EPISODE = "episode"
    # A condition of the video, such as blur. A report has no picture of it.
    STATE = "state"


@dataclass(frozen=True)
class Label:
    name: str
    type: LabelType
    # The label as a clinician would read it.
    title: str
    # The procedures in which the label can occur. It is empty for a custom label.
    procedures: tuple[Procedure, ...] = ()
    # The shortest segment. Some upper-GI sites average only 2 s, so the default is short.
    min_seconds: float = 0.6
    # A segment continues across a drop in probability that lasts no longer than this.
    max_dip_seconds: float = 0.6
    # Whether the encoder must also see the label in single frames. This stops the temporal network
    # from inventing a landmark only because it usually comes next.
    needs_frame_support: bool = True
    # Whether a bundle must prove the label on whole procedures, because a false claim is so costly.
    needs_whole_procedures: bool = False
    # How many candidates a report offers when the bundle only suggests the label.
    max_candidates: int = 2
    snomed_code: int | None = None
    # Other names that training accepts in annotations.
    other_spellings: tuple[str, ...] = ()
    # For a region of the stomach: the sites within it.
    sites: tuple[str, ...] = ()


# Segments this close together are one episode: a polypectomy goes on while the snare is hidden.
EPISODE_PAUSE_SECONDS = 15.0
_MAX_CUSTOM_EPISODE_CANDIDATES = 20

# The labels that rules and measures refer to by name.
OUTSIDE = "outside"
UNINFORMATIVE = "uninformative"
TOOL = "tool"
CECUM = "cecum"
ILEUM = "ileum"
RECTAL_RETROFLEXION = "rectal_retroflexion"
# An extra output of the encoder, which tells the upper tract from the colon. It has no segments.
UPPER_TRACT = "upper_tract"

WALLS = {
    "a": "anterior wall",
    "l": "lesser curvature",
    "p": "posterior wall",
    "g": "greater curvature",
}
_COLON, _EGD, _BOTH = (Procedure.COLONOSCOPY,), (Procedure.EGD,), tuple(Procedure)


def wall_sites(level: str) -> tuple[str, ...]:
    """The four sites at one level of the stomach, such as `antrum_a` to `antrum_g`."""
    return tuple(f"{level}_{wall}" for wall in WALLS)


def _site(name: str, title: str, snomed_code: int | None = None, *spellings: str) -> Label:
    return Label(
        name, LabelType.LANDMARK, title, _EGD, snomed_code=snomed_code, other_spellings=spellings
    )


def _walls(level: str, title: str, *level_spellings: str) -> Iterator[Label]:
    for wall, wall_title in WALLS.items():
        spellings = (f"{spelling}_{wall}" for spelling in level_spellings)
        yield _site(f"{level}_{wall}", f"{title}, {wall_title}", None, *spellings)


def _region(name: str, title: str, snomed_code: int | None, *sites: str) -> Label:
    return Label(name, LabelType.LANDMARK, title, _EGD, snomed_code=snomed_code, sites=sites)


_DECLARATIONS = (
    Label(
        OUTSIDE,
        LabelType.STATE,
        "Outside the body",
        _BOTH,
        min_seconds=0.4,
        other_spellings=("outside_body", "out_of_body"),
    ),
    # Every blurred frame counts, so this label's segments are not smoothed.
    Label(
        UNINFORMATIVE,
        LabelType.STATE,
        "Uninformative",
        _BOTH,
        min_seconds=0,
        max_dip_seconds=0,
        needs_frame_support=False,
        other_spellings=("non_informative", "invalid", "blur", "blurry"),
    ),
    Label(
        TOOL,
        LabelType.EPISODE,
        "Tool",
        _BOTH,
        # Water and bubbles glint like steel, but only for a moment.
        min_seconds=2.0,
        other_spellings=("tools", "instrument", "instruments"),
    ),
    Label(
        CECUM,
        LabelType.LANDMARK,
        "Cecum",
        _COLON,
        min_seconds=2.0,
        needs_whole_procedures=True,
        max_candidates=6,
        snomed_code=32713005,
        other_spellings=("caecum", "ceacum", "coecum"),
    ),
    Label(
        ILEUM,
        LabelType.LANDMARK,
        "Terminal ileum",
        _COLON,
        min_seconds=1.0,
        needs_whole_procedures=True,
        snomed_code=85774003,
        other_spellings=("ti",),
    ),
    Label(
        RECTAL_RETROFLEXION,
        LabelType.LANDMARK,
        "Rectal retroflexion",
        _COLON,
        min_seconds=1.0,
        other_spellings=("rectal_retroflection", "retroflex_rectum", "u_turn"),
    ),
    # The GL-Net paper's 25 sites, in the order that the endoscope passes them.
    _site("esophagus", "Esophagus", 32849002, "oesophagus"),
    _site("z_line", "Z-line", None, "zline", "squamocolumnar_junction"),
    _site("cardia_i", "Cardia, forward view"),
    *_walls("middle_upper_body", "Middle-upper body"),
    *_walls("lower_body", "Lower body"),
    *_walls("antrum", "Antrum"),
    _site("pylorus", "Pylorus", 280119005),
    _site("duodenal_bulb", "Duodenal bulb"),
    _site("descending_duodenum", "Descending duodenum", None, "duodenal_descending"),
    _site("angulus", "Angulus", 6550004, "incisura"),
    *_walls("retroflexed_body", "Retroflexed body", "r_middle_upper_body"),
    _site("fundus", "Fundus", 414003),
    _site("cardia_o", "Cardia, retroflexed"),
    # Coarser regions, for models that cannot tell the walls apart.
    _region(
        "stomach_body",
        "Stomach body",
        68560004,
        *wall_sites("middle_upper_body"),
        *wall_sites("lower_body"),
    ),
    _region("antrum", "Antrum", 66051006, *wall_sites("antrum")),
    _region(
        "stomach_retroflexion",
        "Gastric retroflexion",
        None,
        *wall_sites("retroflexed_body"),
        "fundus",
        "cardia_o",
    ),
)

BUILT_IN = {label.name: label for label in _DECLARATIONS}
LABELS = {
    procedure: tuple(label.name for label in _DECLARATIONS if procedure in label.procedures)
    for procedure in Procedure
}
COMMON_LABELS = tuple(label.name for label in _DECLARATIONS if label.procedures == _BOTH)
_LANDMARKS = [label for label in _DECLARATIONS if label.type is LabelType.LANDMARK]
COLON_LANDMARKS = tuple(label.name for label in _LANDMARKS if label.procedures == _COLON)
# A place is a site or a region of the upper tract.
PLACES = tuple(label.name for label in _LANDMARKS if label.procedures == _EGD)
REGIONS = {label.name: label.sites for label in _LANDMARKS if label.sites}
SITES = tuple(place for place in PLACES if place not in REGIONS)


def get_label(name: str, custom_types: Mapping[str, LabelType] | None = None) -> Label:
    """A built-in label, or else a bundle's custom label, which is a landmark by default."""
    if name in BUILT_IN:
        return BUILT_IN[name]
    title = name.replace("_", " ").capitalize()
    custom_type = (custom_types or {}).get(name, LabelType.LANDMARK)
    if custom_type is LabelType.EPISODE:
        return Label(name, custom_type, title, max_candidates=_MAX_CUSTOM_EPISODE_CANDIDATES)
    # A colon segment such as "transverse" is known from its order, and not from single frames.
    return Label(name, custom_type, title, needs_frame_support=False)


def label_title(name: str) -> str:
    return get_label(name).title


def wall_name(label: str) -> str | None:
    """Such as "anterior wall" for `antrum_a`. A label that is not a wall gives None."""
    return WALLS.get(label.rpartition("_")[2]) if label in SITES else None
