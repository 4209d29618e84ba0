"""What a DICOM header says of an instance's place in its exam."""

import hashlib
import re
import warnings
from contextlib import suppress
from pathlib import Path

from pydicom import Dataset, dcmread, uid

from endoparse.dates import parse_moment
from endoparse.timeline.labels import Procedure
from endoparse.video.dicom.header import damaged_error
from endoparse.video.files.source import unreadable_error
from endoparse_api.resources.clips import MAX_CLIP_NUMBER, ClipDescription, ClipSource

STILL_CLASSES = (uid.VLEndoscopicImageStorage, uid.SecondaryCaptureImageStorage)

# Terms of Body Part Examined, and SNOMED CT codes of Anatomic Region Sequence.
_ANATOMY = {
    Procedure.COLONOSCOPY: {"COLON", "RECTUM", "71854001", "34402009", "32713005"},
    Procedure.EGD: {"ESOPHAGUS", "STOMACH", "DUODENUM", "32849002", "69695003", "38848004"},
}
_MAX_INSTANCES_IN_SERIES = 10_000
# A larger value, such as an icon or a manufacturer's private data, is skipped.
_MAX_VALUE_BYTES = 2**16


class Instance:
    """An attribute that is malformed counts as missing, and is never logged."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with warnings.catch_warnings(action="ignore"):
                self._dataset = dcmread(path, stop_before_pixels=True, defer_size=_MAX_VALUE_BYTES)
        except OSError as error:
            raise (unreadable_error(error) if error.errno else damaged_error()) from None
        except Exception:
            raise damaged_error() from None

    def text(self, keyword: str) -> str:
        return _text(self._dataset, keyword)

    def integer(self, keyword: str) -> int | None:
        return int(text) if re.fullmatch("[0-9]{1,9}", text := self.text(keyword)) else None

    @property
    def is_still(self) -> bool:
        return self.text("SOPClassUID") in STILL_CLASSES

    @property
    def is_own(self) -> bool:
        """Whether this is a key picture that endoparse stored, and that a PACS has forwarded."""
        return self.is_still and self.text("Manufacturer") == "endoparse"

    @property
    def room(self) -> str | None:
        name = self.text("StationName")
        return name[:250] if name and name.isprintable() else None

    @property
    def procedure(self) -> Procedure | None:
        """The study's description is not used, because one study may hold both procedures."""
        named = {self.text("BodyPartExamined").upper()}
        with suppress(Exception):
            named |= {_text(each, "CodeValue") for each in self._dataset.AnatomicRegionSequence}
        found = [procedure for procedure, terms in _ANATOMY.items() if terms & named]
        return found[0] if len(found) == 1 else None

    @property
    def series_sha256(self) -> str | None:
        study = self.text("StudyInstanceUID")
        return _digest(study) if study else None

    @property
    def patient_sha256(self) -> str | None:
        # The issuer is left out, because a recorder and a processor may differ in giving it.
        id = self.text("PatientID")
        return _digest(self.text("StudyInstanceUID"), id) if id else None

    @property
    def clock_seconds(self) -> float | None:
        """When the first frame was taken. A time without seconds is too rough to measure with."""
        moments = [
            self.text(f"{of}Date") + self.text(f"{of}Time") for of in ("Acquisition", "Content")
        ]
        for written in (self.text("AcquisitionDateTime"), *moments):
            if found := re.fullmatch(
                r"([0-9]{8})([0-9]{6})(\.[0-9]{1,6})?([+-][0-9]{4})?", written
            ):
                day, time, fraction, offset = found.groups("")
                with suppress(ValueError):
                    offset = offset or self.text("TimezoneOffsetFromUTC")
                    return parse_moment(f"{day}T{time}{offset}").timestamp() + float(f"0{fraction}")
        return None

    def as_clip(self) -> ClipDescription | None:
        """None if the header names no study."""
        if not self.series_sha256:
            return None
        number = self.integer("InstanceNumber")
        if number is not None:
            is_small = number < _MAX_INSTANCES_IN_SERIES
            number += (self.integer("SeriesNumber") or 0) * _MAX_INSTANCES_IN_SERIES
            number = number if is_small and number <= MAX_CLIP_NUMBER else None
        return ClipDescription(
            source=ClipSource.STUDY,
            series_sha256=self.series_sha256,
            patient_sha256=self.patient_sha256,
            number=number,
            clock_seconds=self.clock_seconds,
        )


def _text(dataset: Dataset, keyword: str) -> str:
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        value = dataset.get(keyword)
        return "" if value is None else str(value).strip()
    return ""


def _digest(*lines: str) -> str:
    return hashlib.sha256("\n".join(lines).encode(errors="replace")).hexdigest()
