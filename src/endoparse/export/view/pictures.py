"""The captions of a report's pictures: its key frames, and its candidates."""

from endoparse.export.view import wording
from endoparse.export.view.advice import Advice
from endoparse.export.view.measures import format_value, headline_names
from endoparse.quality.cecum_ranking import Sign
from endoparse.quality.definitions import measure_title
from endoparse.record import Record
from endoparse.report import Report
from endoparse.timecode import format_seconds
from endoparse.timeline.labels import CECUM, label_title
from endoparse.timeline.timeline import Reason

_SIGN_NOTES = {
    Sign.PHOTO: "A photo was taken here or nearby",
    Sign.DWELL: "The endoscope paused here or nearby",
    Sign.POSITION: "Only a guess, from the time in the exam",
}


class Figure(Record):
    # The time of the frame to show. It is None if no frame is safe to show.
    at_seconds: float | None
    title: str
    when: str
    notes: tuple[str, ...] = ()
    # Text to copy into a command, to confirm a candidate.
    command: str | None = None
    # Which of the report's candidates this is, if it is one.
    candidate_index: int | None = None


def build_key_figures(report: Report) -> list[Figure]:
    return [
        Figure(
            at_seconds=frame.at_seconds,
            title=label_title(frame.label),
            when=format_seconds(frame.at_seconds),
        )
        for frame in report.key_frames
    ]


def build_storyboard(report: Report) -> list[Figure]:
    return [
        Figure(
            at_seconds=frame.at_seconds,
            title=frame.label.capitalize(),
            when=format_seconds(frame.at_seconds),
        )
        for frame in report.storyboard
    ]


def build_candidate_figures(report: Report, advice: Advice) -> list[Figure]:
    """The cecum's candidates come first, because the withdrawal time waits for one of them."""
    indices = sorted(
        range(len(report.candidates)), key=lambda i: report.candidates[i].label != CECUM
    )
    return [_build_candidate(report, index, advice) for index in indices]


def cecum_advice(report: Report, advice: Advice) -> str | None:
    """What to do if the cecum is waiting for a person to confirm it."""
    reached = report.measures.get("cecum_reached")
    if reached is None or reached.reason is not Reason.NEEDS_CONFIRMATION:
        return None
    cecum = [each for each in report.candidates if each.label == CECUM]
    times = [format_seconds(c.start_seconds) for c in cecum if Sign.POSITION not in c.signs]
    found = (
        f"Possible cecum at {', '.join(times)}."
        if times
        else "No cecum was suggested, which does not mean that it was not reached."
    )
    return f"{found} {advice.confirm_cecum}"


def _build_candidate(report: Report, index: int, advice: Advice) -> Figure:
    candidate = report.candidates[index]
    changes = candidate.measures_if_confirmed
    effects = [
        f"If so, {measure_title(name).lower()}: {format_value(name, changes[name])}"
        for name in headline_names(report.procedure, report.measures)
        if name in changes and name != "cecum_reached"
    ]
    command = advice.cecum_command if candidate.label == CECUM else None
    signs = [note for sign, note in _SIGN_NOTES.items() if sign in candidate.signs]
    return Figure(
        at_seconds=candidate.key_frame.at_seconds if candidate.key_frame else None,
        title=f"{label_title(candidate.label)}? #{candidate.rank}",
        when=wording.period_text(candidate),
        notes=(f"Score {candidate.confidence:.2f}", *signs, *effects),
        command=command and command.format(start=format_seconds(candidate.start_seconds)),
        candidate_index=index,
    )
