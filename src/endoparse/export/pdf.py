"""The report as a PDF/A document, typeset by Typst from `templates/report.typ`.

The template gets the report as JSON, so no text in it is ever read as markup.
"""

import base64
import json
import re
import unicodedata
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import cv2
import fontpkg_noto_sans
import noto_cjk_sans_jp_regular
import numpy as np
import typst

from endoparse.export.document import Document
from endoparse.export.view.heading import build_heading
from endoparse.export.view.pictures import Figure
from endoparse.export.view.report_view import build_view
from endoparse.video.pixels.screen import scale

# About 250 dpi as printed. At source resolution, an EGD's pictures would not fit an HL7 message.
_PICTURE_SIDE_PX = 440
_BEYOND_ASCII = re.compile(r"[^ -~]")
_GLYPH_TEST = b'#text(font: ("Noto Sans", "Noto Sans CJK JP"))[a #sys.inputs.content a]'


def render_pdf(document: Document, pictures: Mapping[float, bytes], source: str = "") -> bytes:
    """`pictures` holds JPEGs by key-frame time. `source` says which recording this is."""
    view = build_view(document.report, source, build_heading(document))

    def svgs(figures: list[Figure]) -> list[str | None]:
        jpegs = (None if f.at_seconds is None else pictures.get(f.at_seconds) for f in figures)
        return [_jpeg_to_svg(jpeg) if jpeg else None for jpeg in jpegs]

    content = {
        "view": _replace_missing_glyphs(view.model_dump(mode="json")),
        "pictures": {
            "key_frames": svgs(view.key_frames),
            "candidates": svgs(view.candidates),
            "findings": svgs(view.findings.figures if view.findings else []),
        },
    }
    template = files("endoparse.export").joinpath("templates/report.typ").read_bytes()
    return _typeset(template, json.dumps(content), int(document.updated_at.timestamp()))


def _jpeg_to_svg(jpeg: bytes) -> str:
    """Wrap a JPEG in SVG text, so that it reaches Typst without being written to a file."""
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


def _replace_missing_glyphs(value: Any) -> Any:
    """Write a character that no font has as its code point, so that no name loses a letter."""
    if isinstance(value, dict):
        return {key: _replace_missing_glyphs(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_replace_missing_glyphs(each) for each in value]
    if not isinstance(value, str) or _can_typeset(value):
        return value
    # Combining accents are replaced too, or they would attach to a code point's bracket.
    text = "".join(
        each if _can_typeset(each) and unicodedata.category(each)[0] != "M" else _code_point(each)
        for each in unicodedata.normalize("NFC", value)
    )
    # A letter and its accent may each be in some font, but not in the same one.
    return text if _can_typeset(text) else _BEYOND_ASCII.sub(lambda m: _code_point(m[0]), value)


def _code_point(character: str) -> str:
    return f"[U+{ord(character):04X}]"


def _can_typeset(text: str) -> bool:
    """Try it out: Typst refuses to write a PDF/A document with a missing glyph."""
    try:
        if _BEYOND_ASCII.search(text):
            _typeset(_GLYPH_TEST, text, 0)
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
    """Only the packaged fonts. System fonts would make the PDF's bytes depend on the machine."""
    packages = (fontpkg_noto_sans, noto_cjk_sans_jp_regular)
    folders = [Path(package.__file__).parent for package in packages]
    return typst.Fonts(include_system_fonts=False, font_paths=folders)
