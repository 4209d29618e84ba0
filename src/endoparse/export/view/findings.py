"""The findings that a person has stated, as text: preparation, lesions, photographs and notes."""

from endoparse.export.view import finding_words as words
from endoparse.export.view.pictures import Figure
from endoparse.quality.photo_documentation import find_photo, is_cecum_photographed
from endoparse.record import Record
from endoparse.report import Report
from endoparse.timecode import format_seconds
from endoparse.timeline.clinical import Lesion, Preparation

_ADEQUACY = {
    True: "Adequate",
    False: "Inadequate",
    None: "These scores do not settle whether it was adequate",
}
_CECAL_PHOTOS = {
    True: "Complete. Photos show the appendiceal orifice and the ileocecal valve",
    False: "Incomplete. It needs photos of the appendiceal orifice and the ileocecal valve",
}


class LesionView(Record):
    """What was not stated is empty."""

    id: str
    # Such as "Polyp 2". Lesions are numbered in the order in which they were stated.
    title: str
    when: str
    site: str
    size: str
    removal: str

    @property
    def summary(self) -> str:
        """Such as "Polyp 2 (sigmoid colon, 5 mm)"."""
        details = ", ".join(filter(None, (self.site, self.size)))
        return f"{self.title} ({details})" if details else self.title


class FindingsView(Record):
    title: str = "Findings stated by a person"
    # By name: the bowel preparation and the cecal photo-documentation.
    particulars: dict[str, str]
    lesion_columns: tuple[str, ...] = ("Lesion", "Time", "Site", "Size", "Removal")
    lesions: list[LesionView]
    # The photographs of landmarks, and the lesions that have a time.
    figures: list[Figure]
    notes: list[str]

    def as_lines(self) -> list[str]:
        lesions = (
            ", ".join(filter(None, (e.summary, e.when and f"at {e.when}", e.removal.lower())))
            for e in self.lesions
        )
        return [
            f"{self.title}:",
            *(f"{name}: {text}" for name, text in self.particulars.items()),
            *lesions,
            *(f"Note: {line}" for line in self.notes),
        ]


def build_findings(report: Report) -> FindingsView | None:
    stated = report.statements
    if not (stated.preparation or stated.lesions or stated.photographs or stated.notes):
        return None
    is_photographed = is_cecum_photographed(stated, report.photos)
    particulars = {}
    if stated.preparation:
        particulars["Bowel preparation"] = _preparation_text(stated.preparation)
    if is_photographed is not None and not stated.cecum_not_reached:
        particulars["Cecal photo-documentation"] = _CECAL_PHOTOS[is_photographed]
    if stated.photographs:
        particulars["Chosen pictures"] = ", ".join(
            f"{words.LANDMARKS[each.landmark]} at {format_seconds(each.at_seconds)}"
            for each in stated.photographs
        )
    return FindingsView(
        particulars=particulars,
        lesions=build_lesions(report),
        figures=[*_photograph_figures(report), *_lesion_figures(report)],
        notes=[line for line in (stated.notes or "").splitlines() if line.strip()],
    )


def build_lesions(report: Report) -> list[LesionView]:
    return [_build_lesion(n, each) for n, each in enumerate(report.statements.lesions, 1)]


def _build_lesion(number: int, lesion: Lesion) -> LesionView:
    return LesionView(
        id=lesion.id,
        title=f"{words.LESION_KINDS[lesion.kind]} {number}",
        when="" if lesion.at_seconds is None else format_seconds(lesion.at_seconds),
        site=lesion.site or "",
        size=f"{lesion.size_mm:g} mm" if lesion.size_mm else "",
        removal=words.REMOVALS[lesion.removal] if lesion.removal else "",
    )


def _preparation_text(preparation: Preparation) -> str:
    total = preparation.known_total
    scores = ", ".join(f"{k} {v}" for k, v in preparation.segments.items() if v is not None)
    boston = f"Boston score {total:g} of 9" if total is not None else "Boston scores"
    return f"{boston}{f' ({scores})' if scores else ''}. {_ADEQUACY[preparation.is_adequate]}"


def _photograph_figures(report: Report) -> list[Figure]:
    frames = {each.landmark: each.key_frame.at_seconds for each in report.stated_frames}
    return [
        Figure(
            at_seconds=frames.get(each.landmark),
            title=words.LANDMARKS[each.landmark],
            when=format_seconds(each.at_seconds),
            notes=(
                "The endoscopist's photo"
                if find_photo(each, report.photos)
                else "A video frame, not a photo",
            ),
        )
        for each in report.statements.photographs
    ]


def _lesion_figures(report: Report) -> list[Figure]:
    frames = {each.lesion_id: each.key_frame.at_seconds for each in report.stated_frames}
    return [
        Figure(at_seconds=frames.get(each.id), title=each.title, when=each.when)
        for each in build_lesions(report)
        if each.when
    ]
