"""Colonoscopies with photos and dwells, assembled from stills that are each encoded only once."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from endoparse.models.encoder import Encoder
from endoparse.models.observations import Observations, encode_samples, final_pass
from endoparse.models.temporal import FinalNetwork
from endoparse.quality.candidates import rank_by_model
from endoparse.report import build_report
from endoparse.timeline.frames.key_frames import KeyFramePicker
from endoparse.timeline.frames.safe_frames import find_pictured_samples
from endoparse.timeline.labels import CECUM, OUTSIDE, RECTAL_RETROFLEXION, TOOL, Procedure
from endoparse.timeline.parsing import parse_tracks
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import Statements
from endoparse.timeline.tracks import Tracks, true_ranges
from endoparse.video.pixels.screen import Box
from endoparse.video.pixels.view import View
from endoparse.video.samples.sampler import Sample
from endoparse_training.data.names import PLAIN_COLON
from endoparse_training.pictures.overlays import add_mask
from endoparse_training.recipes import SAMPLE_RATE_HZ
from endoparse_training.simulation.animation import animate_still
from endoparse_training.simulation.plan import CLEAR, Planner

PLACES = (PLAIN_COLON, CECUM, RECTAL_RETROFLEXION, TOOL, OUTSIDE)

# These chances and lengths are assumptions. No public data set has the times of photos.
_CECUM_STOP_CHANCE = 0.8
_OTHER_STOPS = 6
_DWELL_CHANCE, _DWELL_SECONDS = 0.7, (5, 15)
_PHOTO_CHANCE, _PHOTO_SECONDS = 0.8, (1.5, 4)
_CLEAR_SAMPLES = 4
# A simulated endoscope is sometimes taken out and inserted again.
_SAME_EXAM = Statements(same_exam=True)


class Exam(NamedTuple):
    tracks: Tracks
    # Each visit to the cecum.
    visits: list[Span]
    # For each sample: whether it is a clear picture of the cecum's landmarks.
    shows_cecum: np.ndarray

    def is_in_cecum(self, frames):
        times = [frame.at_seconds for frame in frames if frame]
        return any(start <= at < end for at in times for start, end in self.visits)

    def is_arrival(self, spans):
        return any(abs(s.start_seconds - self.visits[0].start_seconds) <= 10 for s in spans)


class Outcome(NamedTuple):
    """The `model_` fields rank by the model's score alone, as release 0.4.0 did."""

    # Whether the picture of one of the first three candidates was taken in the cecum.
    top_three: bool
    model_top_three: bool
    # Whether one of the first three starts within 10 s of the first arrival.
    arrival: bool
    model_arrival: bool
    # Whether a frame of the storyboard clearly shows the cecum's landmarks.
    storyboard: bool
    # Whether a frame of the storyboard was taken in the cecum, whatever it shows.
    storyboard_in_cecum: bool


class Simulator:
    def __init__(self, bundle, stills, timings, speedup=1.0):
        self._bundle, self._timings, self._speedup = bundle, timings, speedup
        self._stills = [still for still in stills if still.label in PLACES and still.label != CECUM]
        self._encoder, self._network = Encoder(bundle), FinalNetwork(bundle, Procedure.COLONOSCOPY)
        self._clips = {}

    def simulate(self, cecum_stills, seed, *, with_photos=True, with_dwells=True):
        """`cecum_stills` are shown as the cecum, and may be stills of anything.

        One seed gives the same route and the same stops, with or without photos and dwells.
        """
        rng = np.random.default_rng(seed)
        stills = self._stills + [replace(still, label=CECUM) for still in cecum_stills]
        planner = Planner(stills, self._timings, self._speedup)
        while not (plan := planner.plan(Procedure.COLONOSCOPY, rng)).spans(CECUM):
            pass
        shown = [each for each in plan.shown_stills for _ in range(each.samples)]
        is_frozen = np.zeros(len(shown), bool)
        for row, dwell_rows, photo_rows in _draw_stops(shown, rng):
            # A stop ends with its visit, so that it never moves an arrival.
            stop = next(r for r in range(row, len(shown)) if shown[r].place != shown[row].place)
            dwell_stop = min(row + dwell_rows * with_dwells, stop - photo_rows)
            dwell_stop = max(dwell_stop, row + 1)
            photo_stop = min(dwell_stop + photo_rows * with_photos, stop)
            shown[row:photo_stop] = [shown[row]] * (photo_stop - row)
            is_frozen[dwell_stop:photo_stop] = True
        return Exam(
            self._tracks(shown, is_frozen),
            [Span(*visit) for visit in plan.spans(CECUM)],
            np.array([s.still.label == CECUM and s.condition == CLEAR for s in shown]),
        )

    def report(self, exam):
        return build_report(exam.tracks, self._bundle, Procedure.COLONOSCOPY, _SAME_EXAM, 60)

    def judge(self, exam):
        tracks, report = exam.tracks, self.report(exam)
        best = [each for each in report.candidates if each.label == CECUM and each.rank <= 3]
        kinds = self._bundle.manifest.kinds(Procedure.COLONOSCOPY)
        timeline = parse_tracks(tracks, report.procedure, kinds, {}, _SAME_EXAM, 60, None).timeline
        pictured = find_pictured_samples(tracks, report.outside, tracks.analysed.end_seconds)
        picker = KeyFramePicker(tracks, timeline, pictured)
        by_model = [tracks.to_span(rows) for rows in rank_by_model(tracks, timeline, CECUM)[:3]]
        return Outcome(
            exam.is_in_cecum(each.key_frame for each in best),
            exam.is_in_cecum(picker.best(CECUM, [span]) for span in by_model),
            exam.is_arrival(best),
            exam.is_arrival(by_model),
            any(exam.shows_cecum[tracks.samples_in(f.at_seconds)] for f in report.storyboard),
            exam.is_in_cecum(report.storyboard),
        )

    def _tracks(self, shown, is_frozen):
        clips = [self._clip(each.still, each.condition) for each in shown]
        # The camera keeps moving, except during a photo.
        phases = np.cumsum(~is_frozen)
        rows = [
            [column[phase % len(column)] for column in clip]
            for clip, phase in zip(clips, phases, strict=True)
        ]
        observations = Observations(*map(np.array, zip(*rows, strict=True)))
        observations.views[is_frozen] = View.UNCHANGED
        analysed = Span(0, len(shown) / SAMPLE_RATE_HZ)
        return final_pass(observations, analysed, self._bundle.manifest, self._network)

    def _clip(self, still, condition):
        if (key := (still.path, condition)) not in self._clips:
            spec = self._bundle.manifest.encoder
            rng = np.random.default_rng(list(still.path.name.encode()))
            count = _CLEAR_SAMPLES if condition == CLEAR else 1
            frames = animate_still(still.picture, condition, count, spec.preprocessing.side_px, rng)
            samples = [Sample(0, add_mask(frame, rng), Box()) for frame in frames]
            self._clips[key] = encode_samples(samples, spec, self._encoder.encode)
        return self._clips[key]


def _draw_stops(shown, rng):
    """Where the endoscopist stops: each stop's first row, and the rows of its dwell and its photo.

    Stops are at the cecum, at retroflexion, at the polyp before each tool, and at random places.
    """
    places = np.array([each.place for each in shown])
    is_own_still = np.array([each.still.label == each.place for each in shown])
    is_clear = is_own_still & np.array([each.condition == CLEAR for each in shown])

    def clear_rows(place, start=0, stop=None):
        return start + np.flatnonzero((is_clear & (places == place))[start:stop])

    choices = [clear_rows(PLAIN_COLON)] * rng.poisson(_OTHER_STOPS)
    choices.append(clear_rows(RECTAL_RETROFLEXION))
    for start, _ in true_ranges(places == TOOL):
        choices.append(clear_rows(PLAIN_COLON, max(0, start - 20 * round(SAMPLE_RATE_HZ)), start))
    if rng.random() < _CECUM_STOP_CHANCE:
        choices += [clear_rows(CECUM)] * rng.integers(1, 3)
    for rows in filter(len, choices):
        dwell_seconds = rng.uniform(*_DWELL_SECONDS) * (rng.random() < _DWELL_CHANCE)
        photo_seconds = rng.uniform(*_PHOTO_SECONDS) * (rng.random() < _PHOTO_CHANCE)
        lengths = (round(seconds * SAMPLE_RATE_HZ) for seconds in (dwell_seconds, photo_seconds))
        yield int(rng.choice(rows)), *lengths
