"""Tells by its name whether a file in a recorder's folder may be a video."""

from pathlib import PurePosixPath

# Hidden files, and the recycle bins and thumbnail folders of Windows and of file servers.
_HIDDEN_PREFIXES = (".", "~", "$RECYCLE.BIN", "System Volume Information", "@eaDir", "#recycle")
_TEMPORARY_SUFFIXES = (".part", ".partial", ".filepart", ".crdownload", ".tmp", ".temp", "~")
# Files that recorders and people save beside a video. A file with any other suffix is tried,
# because DICOM files often have none, and a refusal is at least seen.
_COMPANION_SUFFIXES = (
    *(".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".wav"),
    *(".csv", ".db", ".ini", ".json", ".log", ".pdf", ".txt", ".xml"),
    *(".doc", ".docx", ".hl7", ".htm", ".html", ".md", ".ods", ".tsv", ".xls", ".xlsx", ".zip"),
)


def is_wanted(name: str) -> bool:
    """Whether a file with this name may be a video, or a folder may hold one."""
    has_unwanted_suffix = name.lower().endswith(_TEMPORARY_SUFFIXES + _COMPANION_SUFFIXES)
    return not (name.startswith(_HIDDEN_PREFIXES) or has_unwanted_suffix or name == "DICOMDIR")


def may_be_video(relative_path: str) -> bool:
    return all(map(is_wanted, PurePosixPath(relative_path).parts))
