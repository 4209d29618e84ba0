"""Reading a DICOM file up to its pixel data.

pydicom is imported only for a DICOM file, because it would double every command's start-up time.
"""

import struct
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO, cast

from endoparse.errors import Cause, RefusedError
from endoparse.video.files.source import Source, unreadable_error

if TYPE_CHECKING:
    from pydicom.dataset import Dataset

_MAGIC = slice(128, 132)
_PIXEL_DATA = 0x7FE00010
# A larger value, such as an icon or a manufacturer's private data, is skipped.
_MAX_VALUE_BYTES = 2**16


@dataclass(frozen=True)
class Header:
    # Whether the video is one JPEG for each frame, and not an MPEG stream.
    is_jpeg: bool
    # Where the Pixel Data element starts.
    end_bytes: int
    _dataset: "Dataset"

    def text(self, keyword: str) -> str:
        """The value of a text or decimal attribute, or "" if the header lacks it.

        pydicom's own conversion is not used, because it logs malformed values, which may be names.
        """
        from pydicom.charset import convert_encodings, decode_bytes
        from pydicom.valuerep import TEXT_VR_DELIMS

        names = _raw(self._dataset, "SpecificCharacterSet").decode("latin-1").split("\\")
        encodings = convert_encodings([name.strip() for name in names])
        return decode_bytes(_raw(self._dataset, keyword), encodings, TEXT_VR_DELIMS).strip()


def read_header(source: Source) -> Header | None:
    """The header, or None if the file is not DICOM. DICOM without supported video is refused."""
    try:
        with source.open() as opened:
            file = cast(BinaryIO, opened)
            return _read(file) if file.read(_MAGIC.stop)[_MAGIC] == b"DICM" else None
    except OSError as error:
        # pydicom raises an OSError with no `errno` when a sequence is truncated.
        raise (unreadable_error(error) if error.errno else damaged_error()) from None
    except (EOFError, ValueError, TypeError, NotImplementedError, RecursionError, struct.error):
        raise damaged_error() from None


def damaged_error() -> RefusedError:
    return RefusedError(Cause.UNDECODABLE, "this DICOM file is damaged, or was cut short")


def _read(file: BinaryIO) -> Header:
    from pydicom.filereader import read_dataset
    from pydicom.uid import JPEGBaseline8Bit, MPEGTransferSyntaxes

    # The file meta group, and all of a file with compressed pixels, is explicit little endian.
    meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
    syntax = _raw(meta, "TransferSyntaxUID").decode("ascii")
    if not syntax:
        raise damaged_error()
    if syntax not in (JPEGBaseline8Bit, *MPEGTransferSyntaxes):
        raise RefusedError(
            Cause.NOT_VIDEO, "this DICOM file holds no MPEG-2, H.264, HEVC or JPEG Baseline video"
        )
    dataset = read_dataset(
        file, False, True, stop_when=lambda tag, *_: tag >= _PIXEL_DATA, defer_size=_MAX_VALUE_BYTES
    )
    return Header(syntax == JPEGBaseline8Bit, file.tell(), dataset)


def _raw(dataset: "Dataset", keyword: str) -> bytes:
    element = dataset.get_item(keyword, keep_deferred=True)
    value = element.value if element is not None else None
    return value.rstrip(b"\0 ") if isinstance(value, bytes) else b""
