"""What an earlier release wrote must open whole. These samples are never regenerated."""

import json
from pathlib import Path

import pytest

from endoparse import Report
from endoparse.export.html import render_html
from endoparse.models.manifest import Manifest

FOLDER = Path(__file__).parent


@pytest.mark.parametrize(("name", "kind"), [("report-1", Report), ("manifest-1", Manifest)])
def test_opens_with_nothing_lost(name, kind):
    text = (FOLDER / f"{name}.json").read_text()
    assert kind.model_validate_json(text).model_dump(mode="json", exclude_unset=True) == json.loads(
        text
    )


def test_a_stored_report_renders():
    report = Report.model_validate_json((FOLDER / "report-1.json").read_text())
    assert "At 0:24, as stated by a person" in render_html(report, {})
