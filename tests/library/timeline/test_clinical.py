"""The findings that only a person can give, and what follows from them."""

import pytest
from pydantic import ValidationError

from endoparse import Procedure, Request, Statements
from endoparse.context import Context
from endoparse.errors import RefusedError
from endoparse.phases import find_phase
from endoparse.quality.photo_documentation import is_cecum_photographed
from endoparse.timeline.clinical import Preparation
from tests.support.documents import FINDINGS, PHOTOS, make_document


@pytest.mark.parametrize(
    ("scores", "is_adequate"),
    [
        ({"total": 5.5}, False),
        ({"total": 6}, None),
        ({"total": 7.5}, None),
        ({"total": 8}, True),
        ({"total": 8.5}, True),
        ({"right": 1}, False),
        ({"right": 3, "left": 3}, None),
        ({"right": 1, "transverse": 3, "left": 3}, False),
        ({"right": 2, "transverse": 2, "left": 2}, True),
        ({"total": 7, "right": 2}, True),
        ({"total": 7, "right": 3}, None),
    ],
)
def test_preparation_is_adequate_only_if_every_segment_must_be(scores, is_adequate):
    assert Preparation(**scores).is_adequate is is_adequate


@pytest.mark.parametrize(
    ("stated", "words"),
    [
        ({"preparation": {}}, "give the Boston total"),
        ({"preparation": {"total": 7.2}}, "ends in .5"),
        ({"preparation": {"total": 9, "left": 2}}, "do not add up"),
        ({"preparation": {"rigth": 2}}, "rigth"),
        ({"lesions": [{"id": "a"}, {"id": "a"}]}, "an id of its own"),
        ({"lesions": [{"id": "a"}], "had_intervention": False}, "cannot be no"),
        ({"lesions": [{"id": "a", "kind": "biopsy", "removal": "left_in_place"}]}, "only a polyp"),
        ({"photographs": [{"landmark": "ileum", "at_seconds": 1}] * 2}, "at most one"),
        ({"notes": "a\x00b"}, "control character"),
    ],
)
def test_impossible_findings_cannot_be_built(stated, words):
    with pytest.raises(ValidationError, match=words):
        Statements(**stated)


@pytest.mark.parametrize("name", ["preparation", "photographs"])
def test_an_egd_has_no_findings_of_the_colon(name):
    with pytest.raises(ValueError, match=r"colonoscopy|type of procedure"):
        Request(Procedure.EGD, statements=Statements(**{name: FINDINGS[name]}))


@pytest.mark.parametrize(
    ("lesion", "stated", "settled"),
    [
        ({}, None, True),
        ({"kind": "biopsy"}, None, True),
        ({"removal": "biopsy_only"}, None, True),
        ({"removal": "left_in_place"}, None, None),
        ({"removal": "left_in_place"}, False, False),
    ],
)
def test_a_lesion_settles_the_intervention_if_tissue_was_taken(lesion, stated, settled):
    statements = Statements(lesions=[{"id": "a"} | lesion], had_intervention=stated)
    assert statements.had_intervention is settled


def test_a_finding_gets_the_picture_at_its_time_only_if_that_is_safe_to_show(phantom):
    times = {"inside": 152, "outside": 295, "near the exit": 289.5, "in a gap": 205, "none": None}
    lesions = [{"id": name, "at_seconds": at} for name, at in times.items()]
    stated = {"lesions": lesions, "photographs": FINDINGS["photographs"][:1]}

    report = make_document(phantom, spans=PHOTOS | {"gaps": [(200, 210)]}, stated=stated).report

    found = {e.lesion_id or e.landmark: e.key_frame.at_seconds for e in report.stated_frames}
    assert found == pytest.approx({"inside": 152, "appendiceal_orifice": 105}, abs=0.21)
    assert set(found.values()) <= {each.at_seconds for each in report.all_key_frames}
    with pytest.raises(RefusedError, match="at 5:20 is outside what was analysed"):
        make_document(phantom, stated={"lesions": [{"id": "a", "at_seconds": 320}]})


@pytest.mark.parametrize(
    ("spans", "chosen", "is_documented"),
    [(PHOTOS, 2, True), (PHOTOS, 1, False), (PHOTOS, 0, None), ({}, 2, False)],
)
def test_cecal_documentation_needs_both_photos_and_a_person_s_word(
    spans, chosen, is_documented, phantom
):
    stated = {"photographs": FINDINGS["photographs"][:chosen]}
    report = make_document(phantom, spans=spans, stated=stated).report
    assert is_cecum_photographed(report.statements, report.photos) is is_documented


def test_a_moment_has_a_phase_only_once_the_cecum_is_known(phantom, starter):
    def phases(document):
        return [find_phase(document.report, at) for at in (5, 99, 101, 280, 400)]

    known = ["outside", "insertion", "withdrawal", "withdrawal", "unknown"]
    assert phases(make_document(phantom)) == known
    assert phases(make_document(starter)) == ["outside", *["unknown"] * 4]
    assert phases(make_document(starter, stated={"cecum_at_seconds": 100})) == known


@pytest.mark.parametrize(
    ("performed_at", "age_years"), [("2026-03-03", 65), ("2026-03-04", 66), (None, 70)]
)
def test_a_birth_date_and_an_exam_date_outrank_a_stated_age(performed_at, age_years):
    context = Context(patient={"birth_date": "1960-03-04"}, performed_at=performed_at, age_years=70)
    assert context.age_at_exam_years == age_years
