"""DICOM video, written by pydicom."""

from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate

HEADER = {
    "PatientID": "TEST-0001",
    "IssuerOfPatientID": "TEST",
    "PatientName": "Test^Patient",
    "PatientBirthDate": "19600102",
    "PatientSex": "F",
    "AccessionNumber": "ORDER-1",
    "StudyInstanceUID": "2.25.1234567890",
    "StudyDate": "20260304",
    "StudyTime": "093000.25",
    "TimezoneOffsetFromUTC": "+0100",
}


def write_dicom(path, frames, syntax=uid.MPEG4HP41, *, fragments=1, **attributes):
    """`frames` holds one MPEG stream, or a JPEG a frame. An attribute of None is left out."""
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.SOPClassUID, dataset.SOPInstanceUID = uid.VideoEndoscopicImageStorage, "2.25.1"
    dataset.Modality = "ES"
    for keyword, value in (HEADER | attributes).items():
        if value is not None:
            setattr(dataset, keyword, value)
    dataset.PixelData = encapsulate(frames, fragments)
    dataset["PixelData"].VR = "OB"
    dataset.save_as(path, enforce_file_format=True)
    return path
