"""The one view of a report, and that each layout shows what it says."""

import pytest

from endoparse import Procedure
from endoparse.export.formats import Format, render
from endoparse.export.view.measures import format_value
from endoparse.export.view.report_view import build_view
from endoparse.quality.definitions import PROCEDURE_MEASURES, site_time_name
from endoparse.quality.measure import Measure
from tests.support.documents import make_document, words_on


@pytest.mark.parametrize(
    ("name", "measure", "text"),
    [
        ("informative_fraction", {"value": 0.625}, "63%"),
        ("informative_fraction", {"value": 0.285}, "29%"),
        ("withdrawal_seconds", {"value": 62.5}, "1:03"),
        ("tool_episodes", {"value": 0}, "0"),
        ("cecum_reached", {"value": False}, "No"),
        ("site_coverage", {"value": 0.96, "numerator": 24, "denominator": 25}, "24 of 25"),
        ("tool_seconds", {"value": None, "reason": "no_live_view"}, "Not measurable"),
    ],
)
def test_a_value_is_written_in_its_unit(name, measure, text):
    assert format_value(name, Measure(**measure)) == text


@pytest.mark.parametrize("format", [Format.HTML, Format.PDF])
@pytest.mark.parametrize("procedure", Procedure)
def test_a_layout_shows_all_that_the_view_says(format, procedure, starter):
    document = make_document(starter, procedure, spans={"gaps": [(200, 210)]})
    view = build_view(document.report)
    figures = [*view.key_frames, *view.candidates]
    expected = [
        *(line.text for line in view.warnings),
        *(f"{each.title} {each.value_with_reason}" for each in view.measures),
        *(each.note for each in view.headlines),
        *(each.detail for each in view.sites if each.status != "unassessed"),
        *(f"{each.title} {each.when}" for each in figures),
        *(note for each in figures for note in each.notes),
        *view.timeline.legend.values(),
        view.terms,
    ]
    assert view.warnings
    assert figures
    words = words_on(format, document)
    assert [text for text in expected if text not in words] == []


def test_an_empty_row_is_shown_only_if_its_label_was_looked_for(starter):
    def shown_labels(**stated):
        document = make_document(starter, Procedure.EGD, stated=stated)
        rows = build_view(document.report).timeline.rows
        return {row.label for row in rows if not row.is_for_editing_only}

    assert "pylorus" in shown_labels()
    assert "lower_body_g" not in shown_labels()
    assert "lower_body_g" in shown_labels(checked=["lower_body_g"])


def test_a_report_from_before_a_measure_existed_is_shown_without_it(phantom):
    report = make_document(phantom).report
    older = {name: each for name, each in report.measures.items() if name != "tool_episodes"}
    view = build_view(report.model_copy(update={"measures": older}))
    assert "tool_episodes" not in [each.name for each in (*view.headlines, *view.measures)]
    assert len(view.headlines) == 4


@pytest.mark.parametrize("procedure", Procedure)
def test_declaring_a_measure_is_enough_to_calculate_show_and_send_it(procedure, phantom):
    document = make_document(phantom, procedure)
    declared, view = PROCEDURE_MEASURES[procedure], build_view(document.report)
    shown = [each.name for each in view.measures] + [site_time_name(s.name) for s in view.sites]
    assert "procedure_seconds" in declared
    assert list(document.report.measures) == shown == declared
    message = render(Format.HL7, document).decode()
    assert [name for name in declared if f"|{name}^" not in message] == []
