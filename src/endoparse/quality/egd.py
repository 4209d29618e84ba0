"""The measures of an upper-GI endoscopy."""

from collections.abc import Mapping

from endoparse.quality.common import CommonMeasures
from endoparse.quality.measure import Count, NotMeasurableError
from endoparse.timeline.labels import PLACES, REGIONS, SITES, UNINFORMATIVE, Kind
from endoparse.timeline.spans import Span, subtract, total_seconds
from endoparse.timeline.timeline import Reason


def assessed_places(kinds: Mapping[str, Kind]) -> list[str]:
    """The reported sites, and the reported regions that have no reported site in them."""
    reported = {label for label, kind in kinds.items() if kind is Kind.REPORTED}
    return [p for p in PLACES if p in reported and reported.isdisjoint(REGIONS.get(p, ()))]


class EgdMeasures(CommonMeasures):
    def place_seen(self, place: str) -> bool:
        if self._clear_views(place):
            return True
        self._require_assessed(place)
        self.require_whole_exam_seen()
        return False

    def place_seconds(self, place: str) -> float:
        self._require_assessed(place)
        self.require_whole_exam_seen()
        return total_seconds(self._clear_views(place))

    def duodenum_reached(self) -> bool:
        parts = ("descending_duodenum", "duodenal_bulb")
        return any(map(self._clear_views, parts)) or any(map(self.place_seen, parts))

    def site_coverage(self) -> Count:
        if not all(map(self._is_reported, SITES)):
            raise NotMeasurableError(Reason.NOT_ASSESSED_BY_MODEL)
        return Count(sum(map(self.place_seen, SITES)), len(SITES))

    def assessed_coverage(self) -> Count:
        places = assessed_places(self.timeline.kinds)
        if not places:
            raise NotMeasurableError(Reason.NOT_ASSESSED_BY_MODEL)
        return Count(sum(map(self.place_seen, places)), len(places))

    def _is_reported(self, label: str) -> bool:
        return self.timeline.kinds.get(label) is Kind.REPORTED

    def _require_assessed(self, place: str) -> None:
        if place not in REGIONS or not all(map(self._is_reported, REGIONS[place])):
            self.reported_spans(place)

    def _clear_views(self, place: str) -> list[Span]:
        views = self.timeline.spans(place, *REGIONS.get(place, ()))
        return subtract(views, self.timeline.spans(UNINFORMATIVE) + self.visibility.unseen)
