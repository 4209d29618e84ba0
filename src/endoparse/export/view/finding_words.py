"""The words for the findings that a person or another system gives."""

from enum import StrEnum
from typing import TypeVar

from endoparse.context import IndicationCategory
from endoparse.histology import Histology
from endoparse.phases import Phase
from endoparse.timeline.clinical import LesionKind, PhotoLandmark, Removal

E = TypeVar("E", bound=StrEnum)


def _titles(values: type[E], **irregular: str) -> dict[E, str]:
    return {each: irregular.get(each, each.replace("_", " ").capitalize()) for each in values}


INDICATIONS = _titles(IndicationCategory)
LANDMARKS = _titles(PhotoLandmark, ileum="Terminal ileum", z_line="Z-line")
LESION_KINDS = _titles(LesionKind)
REMOVALS = _titles(
    Removal,
    mucosal_resection="Endoscopic mucosal resection",
    submucosal_dissection="Endoscopic submucosal dissection",
    other="Another method",
    biopsy_only="Biopsy only, not removed",
)
HISTOLOGY = _titles(Histology)
PHASES = _titles(Phase, outside="Outside the body", unknown="Phase unknown")
