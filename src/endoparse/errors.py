"""The one error that bad input raises."""

from enum import StrEnum


class Cause(StrEnum):
    """Why an input was refused. Programs may rely on these spellings."""

    UNREADABLE_FILE = "unreadable_file"
    EMPTY_FILE = "empty_file"
    NOT_VIDEO = "not_video"
    NOT_IMAGE = "not_image"
    PLAYLIST = "playlist"
    UNDECODABLE = "undecodable"
    AMBIGUOUS_STREAMS = "ambiguous_streams"
    OVER_LIMIT = "over_limit"
    BAD_TIME = "bad_time"
    BAD_LIST = "bad_list"
    BAD_BUNDLE = "bad_bundle"
    UNWRITABLE_REPORT = "unwritable_report"
    UNWRITABLE_VIDEO = "unwritable_video"
    NO_PATIENT_ID = "no_patient_id"
    CONFLICTING_CONTEXT = "conflicting_context"
    MULTIPLE_PROCEDURES = "multiple_procedures"
    NOTHING_INSIDE = "nothing_inside"


class RefusedError(Exception):
    """An input cannot be used. The message is one line and names the cause."""

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(cause, message)
        self.cause = cause
        self.message = message

    def __str__(self) -> str:
        return self.message
