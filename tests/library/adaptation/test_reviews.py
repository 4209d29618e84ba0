from dataclasses import replace

import pytest

from endoparse.adaptation.reviews import Reviews, SkipReason, read_review
from endoparse.models.temporal import FinalNetwork
from endoparse.report import Status, build_report
from endoparse.timeline.labels import Procedure
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import Statements
from endoparse.timeline.tracks import true_ranges
from tests.support.reviews import PHANTOM, made_up_exam

EXAM = made_up_exam(0)
TRACKS = EXAM.tracks(PHANTOM.manifest, FinalNetwork(PHANTOM, Procedure.COLONOSCOPY))


def mark(label, start, end):
    return {"label": label, "start_seconds": start, "end_seconds": end}


def read(encoded=EXAM, status=Status.FINAL, **statements):
    report = build_report(TRACKS, PHANTOM, Procedure.COLONOSCOPY, Statements(**statements), 60)
    report = report.model_copy(update={"status": status})
    return read_review(report, encoded, PHANTOM.manifest, "MRN-1")


@pytest.mark.parametrize(
    ("statements", "likely", "elsewhere"),
    [
        ({"cecum_at_seconds": 30}, [(30, 50)], [(0, 20), (65, 100)]),
        ({"cecum_not_reached": "looping"}, [], [(0, 100)]),
        ({"checked": ["cecum"]}, [], [(0, 100)]),
        ({"cecum_at_seconds": 30, "cecum_until_seconds": 35}, [(30, 45)], [(0, 20), (45, 100)]),
        (
            {"checked": ["cecum"], "added": [mark("cecum", 20, 25), mark("cecum", 70, 75)]},
            [(20, 40), (70, 75)],
            [(0, 10), (60, 70), (75, 100)],
        ),
        (
            {"checked": ["ileum"], "added": [mark("ileum", 30, 35)]},
            [(35, 50)],
            [(0, 20), (65, 100)],
        ),
        (
            {
                "cecum_at_seconds": 30,
                "checked": ["rectal_retroflexion"],
                "added": [mark("rectal_retroflexion", 45, 55)],
            },
            [(30, 45)],
            [(0, 20), (45, 55), (65, 100)],
        ),
    ],
)
def test_what_a_review_teaches(statements, likely, elsewhere):
    review = read(**statements)

    def spans(mask):
        return [TRACKS.to_span(each) for each in true_ranges(mask)]

    assert (spans(review.likely_cecum), spans(review.elsewhere)) == (likely, elsewhere)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"cecum_at_seconds": None}, SkipReason.NO_ANSWER),
        ({"cecum_at_seconds": None, "cecum_uncertain": True}, SkipReason.NO_ANSWER),
        ({"altered_anatomy": True}, SkipReason.ALTERED_ANATOMY),
        ({"encoded": None}, SkipReason.NO_FEATURES),
        ({"encoded": replace(EXAM, encoder_sha256="other")}, SkipReason.NO_FEATURES),
        ({"encoded": EXAM.blank_except([Span(0, 25)])}, SkipReason.ARRIVAL_UNSEEN),
    ],
)
def test_an_exam_that_teaches_nothing_is_skipped(changes, reason):
    assert read(**{"cecum_at_seconds": 30} | changes) is reason


def test_a_models_arrival_counts_only_once_it_is_signed():
    report = build_report(TRACKS, PHANTOM, Procedure.COLONOSCOPY, Statements(), 60)
    found = report.events["entry"].model_copy(update={"value": 30})
    report = report.model_copy(update={"events": report.events | {"cecum_arrival": found}})
    signed = report.model_copy(update={"status": Status.FINAL})

    assert read_review(report, EXAM, PHANTOM.manifest, None) is SkipReason.NO_ANSWER
    assert read_review(signed, EXAM, PHANTOM.manifest, None).is_models_arrival


def test_a_second_copy_and_a_surplus_are_counted():
    reviews = Reviews(max_reviews=2)

    for seed in (0, 0, 1, 2):
        reviews.add(read(made_up_exam(seed), cecum_at_seconds=30))

    assert len(reviews.used) == 2
    assert reviews.skipped == {SkipReason.DUPLICATE: 1, SkipReason.SURPLUS: 1}
