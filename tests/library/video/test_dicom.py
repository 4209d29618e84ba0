import io
import tracemalloc
from datetime import date, datetime

import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.dataset import Dataset

from endoparse import Cause, RefusedError
from endoparse.context import Context, Patient
from endoparse.settings import Settings
from endoparse.video.decoding.reader import Reader, RecordingEndedError
from endoparse.video.dicom.context import read_context
from endoparse.video.files.opening import open_recording
from endoparse.video.files.source import Source
from endoparse.video.pixels.screen import Box
from tests.support.dicom import HEADER, write_dicom
from tests.support.videos import cut_short, encode_jpegs, numbered, read_frame_number, write

JPEG = uid.JPEGBaseline8Bit
B_FRAMES = {"options": {"bf": "2"}}
MPEG2 = {"codec": "mpeg2video"}
STREAMS = {
    "h264-mp4": (uid.MPEG4HP41, 1, "a.mp4", B_FRAMES),
    "h264-mp4-fragmented": (uid.MPEG4HP41F, 7, "a.mp4", B_FRAMES),
    "h264-ts-fragmented": (uid.MPEG4HP422DF, 50, "a.ts", B_FRAMES),
    "hevc-mp4": (uid.HEVCMP51, 3, "a.mp4", {"codec": "libx265"}),
    "mpeg2-ps": (uid.MPEG2MPML, 1, "a.mpg", MPEG2),
    "mpeg2-bare-fragmented": (uid.MPEG2MPHLF, 4, "a.m2v", MPEG2),
}


def shown(file, times_seconds):
    """The number on the frame at each time, and when the recording ends."""
    with Reader(open_recording([file], Settings())) as reader:
        numbers = [read_frame_number(reader.screen_at(at).rgb(Box())) for at in times_seconds]
        with pytest.raises(RecordingEndedError) as ended:
            reader.screen_at(1000)
    return numbers, ended.value.end_seconds


@pytest.fixture
def slides(tmp_path):
    """Writes ten JPEG frames, a tenth of a second apart unless told otherwise."""
    frames = encode_jpegs(numbered, np.arange(10) / 10)
    stated = {"FrameTime": 100, "NumberOfFrames": 10}
    return lambda **more: write_dicom(tmp_path / "a.dcm", frames, JPEG, **stated | more)


def dicom_context(path):
    return read_context(Source.from_file(path))


def open_refusal(path):
    with pytest.raises(RefusedError) as refused:
        open_recording([path], Settings())
    return refused.value


@pytest.mark.parametrize("form", STREAMS)
def test_an_mpeg_stream_shows_each_frame_at_its_time(form, tmp_path):
    syntax, fragments, name, how = STREAMS[form]
    stream = write(tmp_path / name, numbered, 6, rate=25, **how).read_bytes()
    content = write_dicom(tmp_path / "a.dcm", [stream], syntax, fragments=fragments).read_bytes()
    times = [0, 0.04, 0.2, 1, 1.04, 1.08, 4.4, 5.96]
    numbers, end_seconds = shown(Source(len(content), lambda: io.BytesIO(content)), times)
    assert numbers == times
    assert end_seconds == pytest.approx(6, abs=0.05)


@pytest.mark.parametrize("fragments", [1, 3])
def test_jpeg_frames_follow_the_frame_time_without_drift(fragments, tmp_path):
    times = np.arange(600) * 0.0333667
    frames = encode_jpegs(numbered, times)
    path = write_dicom(tmp_path / "a.dcm", frames, JPEG, fragments=fragments, FrameTime="33.3667")
    numbers, end_seconds = shown(path, times[::37])
    assert numbers == pytest.approx(times[::37], abs=0.006)
    assert end_seconds == pytest.approx(20.02, abs=0.002)


def test_jpeg_frames_follow_a_frame_time_vector(slides):
    path = slides(FrameTime=None, FrameTimeVector=[0, *[100] * 4, 1000, *[100] * 4])
    assert shown(path, [0.4, 1.3, 1.4, 1.8])[0] == [0.4, 0.4, 0.5, 0.9]


def test_the_video_is_not_held_in_memory(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    stream = write(tmp_path / "a.avi", lambda _: noise, 4, codec="rawvideo").read_bytes()
    path = write_dicom(tmp_path / "a.dcm", [stream], EncapsulatedDocument=bytes(2**23))
    tracemalloc.start()
    with Reader(open_recording([path], Settings())) as reader:
        assert reader.screen_at(3.9)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < len(stream) / 10


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ({"FrameTime": None}, "frame time"),
        ({"FrameTime": 0}, "frame time"),
        ({"FrameTimeVector": [0, 100]}, "frame time"),
        ({"NumberOfFrames": 11}, "damaged"),
        ({"FrameTime": "1e30"}, "longer than the limit"),
    ],
)
def test_frames_whose_times_are_unknown_are_refused(attributes, words, slides):
    assert words in open_refusal(slides(**attributes)).message


def test_a_file_cut_anywhere_is_refused(slides):
    step = Dataset()
    step.ScheduledProcedureStepID = "STEP-1"
    step.is_undefined_length_sequence_item = True
    path = slides(RequestAttributesSequence=[step])
    dataset = pydicom.dcmread(path)
    dataset["RequestAttributesSequence"].is_undefined_length = True
    dataset.save_as(path)
    content = path.read_bytes()
    assert shown(path, [0.5])[0] == [0.5]
    for size in (*range(132, 900, 3), len(content) // 2, len(content) - 8):
        path.write_bytes(content[:size])
        assert open_refusal(path).cause in (Cause.UNDECODABLE, Cause.NOT_VIDEO)
    assert "cut short" in open_refusal(cut_short(slides(), 0.9)).message


def test_dicom_that_is_not_video_is_refused(tmp_path):
    frames, path = encode_jpegs(numbered, [0, 1]), tmp_path / "a.dcm"
    assert "still image" in open_refusal(write_dicom(path, frames[:1], JPEG)).message
    assert open_refusal(write_dicom(path, frames, uid.JPEG2000)).cause is Cause.NOT_VIDEO
    assert open_refusal(write_dicom(path, [b"#EXTM3U\na.ts\n"])).cause is Cause.PLAYLIST


def test_a_stream_with_no_timestamps_is_refused(tmp_path):
    h264 = write(tmp_path / "a.h264", numbered, 1).read_bytes()
    assert "bare" in open_refusal(write_dicom(tmp_path / "a.dcm", [h264])).message
    assert "bare" in open_refusal(tmp_path / "a.h264").message


def test_the_header_gives_the_context(slides):
    assert dicom_context(slides()) == Context(
        patient=Patient(
            id="TEST-0001",
            authority="TEST",
            family_name="Test",
            given_name="Patient",
            birth_date=date(1960, 1, 2),
            sex="female",
        ),
        order_id="ORDER-1",
        performed_at=datetime.fromisoformat("2026-03-04T09:30:00.25+01:00"),
        study_instance_uid="2.25.1234567890",
    )


def test_what_the_header_leaves_open_is_not_guessed(slides, tmp_path):
    assert dicom_context(slides(**dict.fromkeys(HEADER, ""))) == Context()
    assert dicom_context(write(tmp_path / "a.mp4", numbered, 1)) is None


@pytest.mark.parametrize(
    ("character_set", "name", "expected"),
    [
        ("ISO_IR 100", "Tést^Pätient^Zwö", ("Tést", "Pätient Zwö")),
        ("ISO_IR 144", "Тест^Пациент", ("Тест", "Пациент")),
        ("ISO_IR 192", "Test^Patient=試験^患者", ("試験", "患者")),
        ("GB18030", "Test^Patient=测试^患者=", ("测试", "患者")),
        (["", "ISO 2022 IR 87"], "Test^Patient=試験^患者=しけん^かんじゃ", ("試験", "患者")),
        (["", "ISO 2022 IR 149"], "==시험^환자", ("시험", "환자")),
    ],
)
def test_names_in_specific_character_sets(character_set, name, expected, slides):
    patient = dicom_context(slides(SpecificCharacterSet=character_set, PatientName=name)).patient
    assert (patient.family_name, patient.given_name) == expected


@pytest.mark.filterwarnings("ignore:Failed to decode")
def test_malformed_values_are_left_out_and_not_logged(slides, caplog):
    path = slides(SpecificCharacterSet="ISO_IR 192")
    content = path.read_bytes().replace(b"19600102", b"1960-1-2").replace(b"-0001", b"-\xff001")
    path.write_bytes(content.replace(b"2.25.1234567890", b"2.25.123456789x"))
    context = dicom_context(path)
    assert (context.patient_id, context.patient.birth_date) == (None, None)
    assert (context.study_instance_uid, context.order_id) == (None, "ORDER-1")
    assert not any(value in caplog.text for value in ("1960", "TEST", "2.25"))
