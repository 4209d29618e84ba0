import pytest

from endoparse import Procedure, Statements
from endoparse.export.html import render_html
from endoparse.report import build_report
from endoparse.timeline.labels import SITES
from endoparse_cli.local.advice import COMMAND_LINE_ADVICE
from tests.support.page import Page
from tests.support.timelines import make_tracks

OUTSIDE = [(0, 10), (290, 300)]


def render_page(analyzer, procedure=Procedure.COLONOSCOPY, source="", **spans):
    tracks = make_tracks(300, **{"outside": OUTSIDE} | spans)
    report = build_report(tracks, analyzer.bundle, procedure, Statements(), 60)
    pictures = {each.at_seconds: b"jpeg" for each in report.all_key_frames}
    return Page(render_html(report, pictures, source, advice=COMMAND_LINE_ADVICE))


def test_headlines_pictures_and_nothing_from_elsewhere(phantom):
    page = render_page(phantom, cecum=[(100, 120)], tool=[(150, 160), (200, 210)])
    assert "Withdrawal time 3:10" in page.text
    assert "Cecum reached Yes" in page.text
    assert "Rectal retroflexion No" in page.text
    assert "shows the workflow, not accuracy" in page.text
    addresses = [tag[key] for _, tag in page.tags for key in ("src", "href") if key in tag]
    # The storyboard shows any of its frames that is also one of the three key frames.
    storyboard = page.text.partition("Storyboard")[2].count("View ")
    assert [address[:23] for address in addresses] == ["data:image/jpeg;base64,"] * (3 + storyboard)


def test_a_suggested_cecum_is_shown_as_a_question(starter):
    page = render_page(starter, cecum=[(100, 120)])
    assert "Withdrawal time Not measurable Needs a person's confirmation" in page.text
    assert "If so, withdrawal time: 3:10 --cecum-at 1:40" in page.text
    assert "does not mean that it was not reached" in render_page(starter).text


def test_the_stomach_map_tells_seen_from_missed_from_not_assessed(starter):
    page = render_page(starter, Procedure.EGD, upper_tract=[(0, 300)], esophagus=[(10, 40)])
    statuses = {tag["data-site"]: tag["class"] for _, tag in page.tags if "data-site" in tag}
    assert statuses.keys() == set(SITES)
    assert statuses["esophagus"] == "site seen"
    assert statuses["pylorus"] == "site missed"
    assert statuses["descending_duodenum"] == "site unknown"
    assert statuses["lower_body_g"] == "site unassessed"


@pytest.mark.parametrize(
    ("spans", "words"),
    [
        ({"outside": [(0, 300)]}, "No endoscopy was found"),
        ({"upper_tract": [(0, 300)]}, "--procedure egd"),
        ({"outside": [*OUTSIDE, (100, 200)]}, "--procedure colonoscopy --from 3:10 --to 5:00"),
        ({"gaps": [(60, 70)]}, "missing or damaged at 1:00–1:10"),
    ],
)
def test_a_problem_is_said_in_words(spans, words, phantom):
    assert words in render_page(phantom, **spans).text


def test_a_file_name_stays_text(phantom):
    name = '<script>alert("x")</script>.mp4'
    page = render_page(phantom, source=name)
    assert name in page.text
    assert "script" not in {tag for tag, _ in page.tags}
