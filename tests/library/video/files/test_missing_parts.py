import pytest

from endoparse.settings import Settings
from endoparse.video.files.opening import open_recording
from endoparse.video.files.recording import MissingPart
from endoparse.video.samples.from_recording import RecordingSampler
from endoparse.video.samples.sampler import SamplerState
from tests.support.videos import numbered, read_frame_number, write

BARE = {"codec": "mpeg1video", "container_format": "mpeg1video"}


def parts(folder, names, *, clock_runs_on=False, **how):
    """The first and the last four seconds of twelve."""
    return [
        write(
            folder / name,
            numbered,
            4,
            rate=25,
            start_seconds=at,
            stamp_offset_seconds=at * clock_runs_on,
            **how,
        )
        for name, at in zip(names, (0, 8), strict=True)
    ]


def make_sampler(files, first_index=0, **how):
    return RecordingSampler(
        open_recording(files, Settings()), SamplerState(first_index), 5, 256, **how
    )


def gap_samples(sampler):
    return sum(sample.picture is None for sample in sampler)


@pytest.mark.parametrize(
    ("suffix", "how"),
    [(".mp4", {}), (".ts", {}), (".mpg", {"codec": "mpeg2video"}), (".m1v", BARE)],
)
def test_a_missing_part_between_clocks_that_start_at_zero_is_a_gap_of_a_minute(
    suffix, how, tmp_path
):
    sampler = make_sampler(parts(tmp_path, [f"part1{suffix}", f"part4{suffix}"], **how))

    shown = [None if each.picture is None else read_frame_number(each.picture) for each in sampler]

    assert shown[19:321] == [3.8, *[None] * 300, 8]
    assert sampler.missing_parts == [MissingPart(2, 4), MissingPart(3, 4)]
    assert sampler.end_seconds == 68


@pytest.mark.parametrize("suffix", [".mkv", ".ts"])
def test_timestamps_that_go_on_give_the_gap_its_true_length(suffix, tmp_path):
    sampler = make_sampler(parts(tmp_path, [f"1{suffix}", f"3{suffix}"], clock_runs_on=True))

    assert (gap_samples(sampler), sampler.missing_parts) == (20, [])


def test_times_in_names_make_no_gap(tmp_path):
    sampler = make_sampler(parts(tmp_path, ["20260304_093000.mp4", "20260304_093004.mp4"]))

    assert (gap_samples(sampler), sampler.missing_parts) == (0, [])


@pytest.mark.parametrize(
    ("first_index", "to_seconds", "count"), [(330, 99, 1), (340, 99, 1), (0, 30, 1), (0, 4, 0)]
)
def test_missing_parts_are_known_after_a_resume_and_up_to_the_range_s_end(
    first_index, to_seconds, count, tmp_path
):
    files = parts(tmp_path, ["part1.mp4", "part3.mp4"])
    sampler = make_sampler(files, first_index, to_seconds=to_seconds)

    list(sampler)

    assert sampler.missing_parts == [MissingPart(2, 4)] * count
