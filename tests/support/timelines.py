"""Timelines and tracks written out by hand."""

import numpy as np

from endoparse.timeline.labels import LABELS, UPPER_TRACT, Kind, Procedure
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import Basis, Gap, Segment, Timeline
from endoparse.timeline.tracks import Tracks
from endoparse.video.pixels.view import View


def make_timeline(seconds, procedure=Procedure.COLONOSCOPY, *, kinds=None, gaps=(), **spans):
    """Every label is reported, unless `kinds` says otherwise."""
    kinds = dict.fromkeys(LABELS[procedure], Kind.REPORTED) | (kinds or {})
    segments = [
        Segment(
            label=label,
            start_seconds=start,
            end_seconds=end,
            confidence=1,
            basis=Basis.MODEL if kinds[label] is Kind.REPORTED else Basis.SUGGESTED,
        )
        for label, pairs in spans.items()
        for start, end in pairs
    ]
    gaps = tuple(Gap(start_seconds=start, end_seconds=end) for start, end in gaps)
    return Timeline(procedure, Span(0, seconds), kinds, tuple(segments), gaps)


def make_tracks(seconds, *, gaps=(), views=(), **spans):
    """Tracks at 5 Hz in which the encoder and the temporal network agree, and are sure.

    `views` holds a `View`, a start and an end for each stretch that is not live.
    """

    def track(pairs):
        row = np.zeros(5 * seconds, np.float32)
        for start, end in pairs:
            row[round(5 * start) : round(5 * end)] = 1
        return row

    by_sample = np.full(5 * seconds, View.LIVE, np.uint8)
    for view, start, end in views:
        by_sample[round(5 * start) : round(5 * end)] = view
    labels = {UPPER_TRACT, *LABELS[Procedure.COLONOSCOPY], *LABELS[Procedure.EGD], *spans}
    return Tracks(
        analysed=Span(0, seconds),
        sample_rate_hz=5,
        recorded=track(gaps) == 0,
        frame={label: track(spans.get(label, ())) for label in labels},
        frame_thresholds=dict.fromkeys(labels, 0.5),
        temporal={label: track(spans.get(label, ())) for label in labels},
        signals={"sharpness": np.ones(5 * seconds, np.float32)},
        crops=np.tile(np.float32([0, 0, 1, 1]), (5 * seconds, 1)),
        views=by_sample,
    )
