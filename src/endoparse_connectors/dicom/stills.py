"""Reduces a DICOM still to what the server needs to find it in the video."""

import hashlib
import io
import uuid
import warnings

import cv2
import numpy as np
from pydicom import dcmread, uid
from pydicom.encaps import get_frame
from pydicom.pixels.utils import pixel_array

from endoparse.arrays import Image
from endoparse.errors import Cause, RefusedError
from endoparse.settings import Settings
from endoparse.video.dicom.header import damaged_error
from endoparse.video.files.limits import check_still_size
from endoparse.video.files.stills import check_stated_size
from endoparse.video.pixels.screen import Screen
from endoparse.video.pixels.still_matching import still_grid
from endoparse_api.resources.clips import NewStill
from endoparse_connectors.dicom.instance import Instance

_NAMESPACE = uuid.UUID("0b8f6f57-1d0c-4a39-8f0e-6a1b2f6c9d41")


def read_still(instance: Instance) -> NewStill:
    """Raises `RefusedError` unless the instance is an endoscopic picture of a study."""
    # Secondary captures also hold scanned forms, and screens of other devices.
    is_capture = instance.text("SOPClassUID") == uid.SecondaryCaptureImageStorage
    if is_capture and instance.text("Modality") != "ES":
        raise RefusedError(Cause.NOT_IMAGE, "a secondary capture must have the modality ES")
    if not instance.series_sha256:
        raise RefusedError(Cause.NOT_IMAGE, "a still must name its study")
    picture = _decode(instance)
    # An archive may change an instance's UID, so the id comes from the picture.
    content = f"{instance.series_sha256} {instance.patient_sha256} {instance.clock_seconds}"
    return NewStill(
        id=uuid.uuid5(_NAMESPACE, f"{content} {hashlib.sha256(picture.tobytes()).hexdigest()}"),
        series_sha256=instance.series_sha256,
        patient_sha256=instance.patient_sha256,
        clock_seconds=instance.clock_seconds,
        grid_hex=still_grid(Screen.from_rgb(picture)).hex(),
    )


def _decode(instance: Instance) -> Image:
    settings = Settings()
    check_still_size(instance.integer("Columns") or 0, instance.integer("Rows") or 0, settings)
    try:
        with warnings.catch_warnings(action="ignore"):
            dataset = dcmread(instance.path)
            if dataset.file_meta.TransferSyntaxUID.is_compressed:
                # The JPEG's own header decides how much memory it takes.
                check_stated_size(io.BytesIO(get_frame(dataset.PixelData, 0)), settings)
            pixels = pixel_array(dataset, index=0)
    except RefusedError:
        raise
    except Exception:
        # pydicom's messages may quote the header.
        raise damaged_error() from None
    if pixels.dtype != np.uint8 or pixels.shape[2:] not in ((), (3,)):
        raise RefusedError(Cause.NOT_IMAGE, "a still must be grey or colour, with 8 bits")
    picture: Image = pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
    return picture
