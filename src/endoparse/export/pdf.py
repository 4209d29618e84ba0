"""The report as a PDF/A document, typeset by Typst from `templates/report.typ`.

The template gets the report as JSON, so no text in it is ever read as markup.
"""

import base64
import json
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import cv2
import fontpkg_noto_sans
import noto_cjk_sans_jp_regular
import numpy as np
import typst

from endoparse.export import findings, wording
from endoparse.export.document import Document
from endoparse.export.heading import build_heading
from endoparse.export.layout import general_measures, subtitle_of, ticks_of, tracks_of, unseen_bars
from endoparse.export.warnings import warnings
from endoparse.report import Report
from endoparse.timecode import format_seconds
from endoparse.timeline.key_frames import KeyFrame
from endoparse.timeline.labels import Kind, label_title
from endoparse.timeline.timeline import Period, Reason
from endoparse.video.pixels.screen import scale

# About 250 dpi as printed. At source resolution, an EGD's pictures would not fit an HL7 message.
_PICTURE_SIDE_PX = 440
_BEYOND_ASCII = re.compile(r"[^ -~]")
_PROOF = b'#text(font: ("Noto Sans", "Noto Sans CJK JP"))[a #sys.inputs.content a]'


def render_pdf(document: Document, pictures: Mapping[float, bytes], source: str = "") -> bytes:
    """`pictures` holds JPEGs by key-frame time. `source` says which recording this is."""
    report = document.report
    content = {
        "title": findings.report_title(report),
        "subtitle": subtitle_of(report, source),
        "heading": asdict(build_heading(document)),
        "model": report.model.model_dump(),
        "software": findings.software_title(report),
        "warnings": warnings(report, names_flags=False),
        "stated": wording.stated_lines(report),
        "advice": wording.cecum_advice(report, names_flags=False),
        "timeline": _timeline(report),
        **_measures(report),
        **_figures(report, pictures),
    }
    template = files("endoparse.export").joinpath("templates/report.typ").read_bytes()
    return _typeset(template, json.dumps(_legible(content)), int(document.issued_at.timestamp()))


def _measures(report: Report) -> dict[str, Any]:
    if report.problem:
        return {"headlines": [], "measures": [], "sites": []}

    def row(name: str) -> dict[str, Any]:
        measure = report.measures[name]
        return {
            "title": wording.measure_title(name),
            "value": wording.measure_text(name, measure),
            "reason": measure.reason and wording.REASONS[measure.reason],
            "definition": wording.measure_definition(name),
        }

    site_times = {f"{site}_seconds": site for site in report.sites}
    return {
        "headlines": [row(name) for name in wording.headlines(report)],
        "measures": [row(name) for name in general_measures(report)],
        "sites": [
            row(name) | {"title": label_title(site), "seen": report.sites[site].value}
            for name, site in site_times.items()
            if report.sites[site].reason is not Reason.NOT_ASSESSED_BY_MODEL
        ],
    }


def _timeline(report: Report) -> dict[str, Any]:
    def share(at_seconds: float) -> float:
        return (at_seconds - report.start_seconds) / report.duration_seconds

    def bar(period: Period, style: str) -> tuple[float, float, str]:
        return share(period.start_seconds), share(period.end_seconds), style

    unseen = [bar(each.period, each.style) for each in unseen_bars(report)]
    tracks = [
        {
            "title": label_title(track.label) + " (suggested)" * (track.kind is Kind.SUGGESTED),
            "bars": [
                *(bar(each, each.basis) for each in track.segments),
                *(bar(c, "suggested") for c in report.candidates if c.label == track.label),
                *(each for each in unseen if each[-1] != "photo"),
            ],
        }
        for track in tracks_of(report)
    ]
    if unseen:
        tracks.append({"title": "No live view", "bars": unseen})
    events = [
        (label_title(name), format_seconds(event.value))
        for name, event in report.events.items()
        if event.value is not None
    ]
    ticks = [(share(at), format_seconds(at)) for at in ticks_of(report)]
    return {"tracks": tracks, "ticks": ticks, "events": events}


def _figures(report: Report, pictures: Mapping[float, bytes]) -> dict[str, Any]:
    def figure(frame: KeyFrame | None, title: str, when: str) -> dict[str, Any]:
        jpeg = pictures.get(frame.at_seconds) if frame else None
        return {"svg": jpeg and _framed(jpeg), "title": title, "when": when}

    return {
        "seen": [
            figure(each, label_title(each.label), format_seconds(each.at_seconds))
            for each in report.key_frames
        ],
        "candidates": [
            figure(c.key_frame, f"{label_title(c.label)}? #{c.rank}", wording.period_text(c))
            for c in report.candidates
        ],
    }


def _framed(jpeg: bytes) -> str:
    """As SVG, which is text, so that a picture reaches Typst without being written to a file."""
    image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert image is not None
    height_px, width_px = image.shape[:2]
    factor = min(1, _PICTURE_SIDE_PX / max(height_px, width_px))
    small = scale(image, max(1, round(width_px * factor)), max(1, round(height_px * factor)))
    _, content = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 85])
    address = f"data:image/jpeg;base64,{base64.b64encode(content.tobytes()).decode()}"
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 8 7"><rect width="8" height="7"/>'
        f'<image width="8" height="7" href="{address}"/></svg>'
    )


def _legible(value: Any) -> Any:
    """Puts its number for each character that has no glyph, so that no name loses a letter."""
    if isinstance(value, dict):
        return {key: _legible(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_legible(each) for each in value]
    if not isinstance(value, str) or _can_typeset(value):
        return value
    # A loose accent would otherwise land on the bracket of the number before it.
    text = "".join(
        each if _can_typeset(each) and unicodedata.category(each)[0] != "M" else _numbered(each)
        for each in unicodedata.normalize("NFC", value)
    )
    # A letter and its accent may each have a font, and yet none in common.
    return text if _can_typeset(text) else _BEYOND_ASCII.sub(lambda m: _numbered(m[0]), value)


def _numbered(character: str) -> str:
    return f"[U+{ord(character):04X}]"


def _can_typeset(text: str) -> bool:
    """Asks Typst, which turns down a PDF/A document with a missing glyph."""
    try:
        if _BEYOND_ASCII.search(text):
            _typeset(_PROOF, text, 0)
    except typst.TypstError:
        return False
    return True


def _typeset(template: bytes, content: str, unix_seconds: int) -> bytes:
    pdf = typst.compile(
        template,
        font_paths=_fonts(),
        sys_inputs={"content": content},
        pdf_standards=["a-2b"],
        timestamp=unix_seconds,
    )
    assert isinstance(pdf, bytes)
    return pdf


@cache
def _fonts() -> typst.Fonts:
    """Never the system's, which would make the bytes depend on the machine."""
    packages = (fontpkg_noto_sans, noto_cjk_sans_jp_regular)
    folders = [Path(package.__file__).parent for package in packages]
    return typst.Fonts(include_system_fonts=False, font_paths=folders)
