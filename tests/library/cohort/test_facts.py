from datetime import UTC, datetime

import pytest

from endoparse import Report
from endoparse.cohort.facts import Facts
from endoparse.histology import Addendum
from endoparse.timeline.timeline import Photo, Statements
from tests.support.checkout import ROOT

REPORT = Report.model_validate_json((ROOT / "tests/stored/report-1.json").read_text())
POLYP, OTHER = {"id": "1"}, {"id": "2"}
BIOPSY, LEFT = POLYP | {"kind": "biopsy"}, POLYP | {"removal": "left_in_place"}


def values(results=(), photos=(), **stated):
    addenda = [
        Addendum(lesion_id=lesion, histology=result, author="lab", created_at=datetime.now(UTC))
        for lesion, result in results
    ]
    report = REPORT.model_copy(update={"statements": Statements(**stated), "photos": photos})
    return Facts.from_report(report, addenda).values


@pytest.mark.parametrize(
    ("stated", "results", "polyps", "adenoma", "serrated"),
    [
        ({}, [], None, None, None),
        ({"had_intervention": True}, [], None, None, None),
        ({"had_intervention": False}, [], 0, False, False),
        ({"lesions": [POLYP]}, [], 1, None, None),
        ({"lesions": [POLYP]}, [("1", "adenoma")], 1, True, False),
        ({"lesions": [POLYP]}, [("1", "sessile_serrated_lesion")], 1, False, True),
        ({"lesions": [POLYP]}, [("1", "traditional_serrated_adenoma")], 1, False, False),
        ({"lesions": [POLYP]}, [("1", "not_a_polyp")], 0, False, False),
        ({"lesions": [POLYP, OTHER]}, [("1", "adenoma")], 2, True, None),
        ({"lesions": [POLYP, OTHER]}, [("1", "hyperplastic")], 2, None, None),
        # A result was corrected, was retracted, or is of a lesion that has left the report.
        ({"lesions": [POLYP]}, [("1", "adenoma"), ("1", "hyperplastic")], 1, False, False),
        ({"lesions": [POLYP]}, [("1", "adenoma"), ("1", None)], 1, None, None),
        ({"had_intervention": False}, [("1", "adenoma")], 0, False, False),
        ({"lesions": [BIOPSY]}, [], 0, None, None),
        ({"lesions": [BIOPSY]}, [("1", "adenoma")], 1, True, False),
        ({"lesions": [BIOPSY]}, [("1", "cancer")], 0, False, False),
        # No result will come for a polyp that was left, but one may for tissue that is not listed.
        ({"lesions": [LEFT]}, [], 1, False, False),
        ({"lesions": [LEFT], "had_intervention": True}, [], 1, None, None),
    ],
)
def test_what_is_known_about_lesions(stated, results, polyps, adenoma, serrated):
    found = values(results, **stated)

    names = ("polyps", "adenoma_found", "serrated_lesion_found")
    assert [found.get(name) for name in names] == [polyps, adenoma, serrated]


@pytest.mark.parametrize(
    ("chosen", "expected"),
    [
        ({}, None),
        ({"appendiceal_orifice": 25}, False),
        ({"appendiceal_orifice": 25, "ileocecal_valve": 28}, True),
        # The valve was on the video at 0:33, but the endoscopist took no photo of it.
        ({"appendiceal_orifice": 25, "ileocecal_valve": 33}, False),
    ],
)
def test_the_cecum_is_documented_by_two_photos_that_a_person_chose(chosen, expected):
    photos = tuple(Photo(start_seconds=at - 0.5, end_seconds=at + 0.5) for at in (25, 28))
    photographs = [{"landmark": each, "at_seconds": at} for each, at in chosen.items()]

    assert values(photos=photos, photographs=photographs).get("cecum_photographed") is expected


@pytest.mark.parametrize(("total", "expected"), [(5, False), (7, None), (8, True)])
def test_a_boston_total_may_leave_the_preparation_unknown(total, expected):
    found = values(preparation={"total": total})

    assert (found["preparation_total"], found.get("preparation_adequate")) == (total, expected)
