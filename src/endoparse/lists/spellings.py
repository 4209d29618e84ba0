"""The words that lists use for each choice. Only a whole cell is matched, and never a part."""

import re
from collections.abc import Mapping
from typing import Generic, TypeVar

from endoparse.context import Extent, IndicationCategory, Sex
from endoparse.histology import Histology
from endoparse.lists.table import slug
from endoparse.timeline.clinical import LesionKind, Removal
from endoparse.timeline.labels import Procedure
from endoparse.timeline.timeline import WhyNotReached

T = TypeVar("T")


class Choices(Generic[T]):
    def __init__(self, spellings: Mapping[T, str], ignored_words: str = "") -> None:
        """A choice's spellings are separated by commas. Messages offer the first of them."""
        self._ignored_words = set(ignored_words.split())
        self._offered = [each.split(",")[0] for each in spellings.values()]
        self._by_key = {
            self._key(spelling): choice
            for choice, each in spellings.items()
            for spelling in each.split(",")
        }

    def find(self, cell: str) -> T | None:
        return self._by_key.get(self._key(cell))

    def parse(self, cell: str) -> T:
        if (choice := self.find(cell)) is None:
            *others, last = self._offered
            raise ValueError(f"write {', '.join(others)} or {last}")
        return choice

    def _key(self, text: str) -> str:
        # "Adenoma?" is a doubt, and "FIT+" is not "FIT".
        text = re.sub(r"\+(ve)?", " positive ", text.lower()).replace("?", " doubt ")
        return "".join(word for word in slug(text).split("_") if word not in self._ignored_words)


_YES = "yes, y, true, 1, 1.0, x, ja, wahr, oui, vrai"
_NO = "no, n, false, 0, 0.0, none, nein, falsch, non, faux"
YES_OR_NO = Choices({True: _YES, False: _NO})
INTERVENTION = Choices({True: f"{_YES}, biopsy, biopsies, polypectomy, emr, esd", False: _NO})

SEX: Choices[Sex] = Choices(
    {"female": "female, f, woman, w", "male": "male, m, man", "other": "other, o", "unknown": "u"}
)

PROCEDURE: Choices[tuple[Procedure, Extent | None]] = Choices(
    {
        (Procedure.COLONOSCOPY, None): "colonoscopy, colon, colo, ileocolonoscopy, lower gi",
        (Procedure.COLONOSCOPY, Extent.SIGMOID): """sigmoidoscopy, flexible sigmoidoscopy,
            flexi sig, flex sig""",
        (Procedure.EGD, None): """EGD, ogd, gastroscopy, upper gi, upper endoscopy,
            upper gi endoscopy, esophagogastroduodenoscopy, oesophagogastroduodenoscopy""",
    }
)

_TESTS = "fit", "fobt", "gfobt", "ifobt", "stool test", "stool dna", "cologuard", "screening test"
INDICATION = Choices(
    {
        IndicationCategory.SCREENING: """screening, crc screening, colorectal cancer screening,
            colon cancer screening, average risk screening, primary screening""",
        IndicationCategory.SURVEILLANCE: """surveillance, polyp surveillance, adenoma surveillance,
            post polypectomy surveillance""",
        IndicationCategory.DIAGNOSTIC: "diagnostic, symptomatic, symptoms",
        IndicationCategory.POSITIVE_SCREENING_TEST: ", ".join(
            f"positive {test}, {test} positive, {test} pos" for test in reversed(_TESTS)
        ),
        IndicationCategory.INFLAMMATORY_BOWEL_DISEASE: """inflammatory bowel disease, ibd,
            ibd surveillance, ulcerative colitis, crohn's, crohn's disease, crohn disease""",
        IndicationCategory.GENETIC_SYNDROME: """genetic syndrome, genetic cancer syndrome, lynch,
            lynch syndrome, hnpcc, fap, familial adenomatous polyposis""",
        IndicationCategory.KNOWN_NEOPLASM: "known neoplasm, known polyp, known cancer",
    },
    ignored_words="colonoscopy",
)

WHY_NOT_REACHED = Choices(
    {each: each.replace("_", " ") for each in WhyNotReached}
    | {WhyNotReached.POOR_PREPARATION: "poor preparation, poor prep, inadequate preparation"}
    | {WhyNotReached.DISCOMFORT: "discomfort, pain"},
    ignored_words="due to because of",
)

# Units use these words instead of a Boston score, but they settle no segment's score.
PREPARATION_WORDS = {"excellent", "good", "fair", "poor", "adequate", "inadequate"}

LESION_KIND = Choices({LesionKind.POLYP: "polyp, polypectomy", LesionKind.BIOPSY: "biopsy, bx"})

REMOVAL = Choices(
    {
        Removal.COLD_FORCEPS: "cold forceps, cold biopsy forceps, cold biopsy, cfp",
        Removal.HOT_FORCEPS: "hot forceps, hot biopsy forceps, hot biopsy",
        Removal.COLD_SNARE: "cold snare, csp",
        Removal.HOT_SNARE: "hot snare, hsp",
        Removal.MUCOSAL_RESECTION: "mucosal resection, emr",
        Removal.SUBMUCOSAL_DISSECTION: "submucosal dissection, esd",
        Removal.BIOPSY_ONLY: "biopsy only, biopsy, biopsied",
        Removal.LEFT_IN_PLACE: "left in place, left in situ, not removed, no, none",
        # "Snare" does not say whether it was hot or cold.
        Removal.OTHER: "other, snare, forceps, biopsy forceps, polypectomy, removed, yes",
    },
    ignored_words="endoscopic polypectomy",
)

HISTOLOGY = Choices(
    {
        Histology.ADENOMA: """adenoma, adenomatous, adenomatous polyp, tubular adenoma,
            tubulovillous adenoma, villous adenoma, advanced adenoma, ad, ta, tva""",
        Histology.SESSILE_SERRATED_LESION: """sessile serrated lesion, sessile serrated adenoma,
            sessile serrated polyp, sessile serrated adenoma/polyp, sessile serrated, ssl, ssa,
            ssp, ssa/p, ssld""",
        Histology.TRADITIONAL_SERRATED_ADENOMA: "traditional serrated adenoma, tsa",
        Histology.HYPERPLASTIC: "hyperplastic, hyperplastic polyp, hp",
        Histology.CANCER: "cancer, carcinoma, adenocarcinoma, invasive adenocarcinoma, crc",
        Histology.OTHER_POLYP: "other polyp, other, inflammatory polyp, fundic gland polyp",
        Histology.NOT_A_POLYP: """not a polyp, not polyp, no polyp, normal, normal mucosa,
            normal colonic mucosa, lymphoid aggregate""",
    },
    ignored_words="with without low high grade dysplasia lgd hgd",
)
PENDING = {"pending", "awaited", "awaiting", "to_follow", "not_retrieved", "lost", "not_sent"}
