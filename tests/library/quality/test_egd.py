from endoparse import Procedure, Reason
from endoparse.quality.assess import assess
from endoparse.quality.measure import Measure
from endoparse.timeline.labels import LABELS, Kind
from tests.support.timelines import make_timeline

OUTSIDE = [(0, 5), (95, 100)]
COARSE = dict.fromkeys(LABELS[Procedure.EGD], Kind.ABSENT) | {
    **dict.fromkeys(["outside", "uninformative", "esophagus", "pylorus"], Kind.REPORTED),
    "stomach_retroflexion": Kind.REPORTED,
    "descending_duodenum": Kind.SUGGESTED,
}


def assess_egd(**how):
    return assess(make_timeline(100, Procedure.EGD, **{"outside": OUTSIDE} | how))


def test_a_site_counts_only_on_informative_frames():
    found = assess_egd(fundus=[(10, 20)], angulus=[(30, 33)], uninformative=[(16, 40)])
    assert found.measures["site_coverage"] == Measure(value=0.04, numerator=1, denominator=25)
    assert found.measures["fundus_seconds"].value == 6
    assert (found.sites["fundus"].value, found.sites["angulus"].value) == (True, False)
    assert found.measures["gastric_retroflexion_seen"].value is True


def test_a_coarse_model_says_what_it_can_with_its_denominator():
    found = assess_egd(kinds=COARSE, esophagus=[(5, 20)], descending_duodenum=[(50, 60)])
    assert found.measures["site_coverage"].reason is Reason.NOT_ASSESSED_BY_MODEL
    assert found.measures["assessed_coverage"] == Measure(value=0.333, numerator=1, denominator=3)
    assert found.measures["duodenum_reached"].reason is Reason.NEEDS_CONFIRMATION
    assert found.measures["gastric_retroflexion_seen"].value is False
    assert found.sites["fundus"].reason is Reason.NOT_ASSESSED_BY_MODEL


def test_a_site_is_not_missed_when_the_recording_stops_early():
    found = assess_egd(outside=[(0, 5)], esophagus=[(5, 20)])
    assert found.sites["esophagus"].value is True
    assert found.sites["pylorus"].reason is Reason.EXIT_NOT_RECORDED
    assert found.measures["site_coverage"].reason is Reason.EXIT_NOT_RECORDED
