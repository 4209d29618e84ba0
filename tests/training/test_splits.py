from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from endoparse import Procedure
from endoparse.timeline.spans import Span
from endoparse_training.data.dataset import Dataset, Sources
from endoparse_training.data.names import Split
from endoparse_training.data.stills import Still, infer_truth
from endoparse_training.data.videos import Video
from endoparse_training.errors import TrainingError


@dataclass(frozen=True)
class Content:
    fingerprint: str


def video(number, patient="", *labels, content=None, split=None):
    spans = {label: [Span(0, 1)] for label in labels}
    return Video(f"v{number}.mp4", Content(f"file {content or number}"), spans, patient, split)


def assign(videos, history=None):
    return [
        each.split for each in Dataset(videos=videos).with_splits(0.2, 0.2, history or {}).videos
    ]


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(1, 12), st.integers(1, 30)), min_size=1, max_size=25))
def test_no_patient_and_no_file_is_in_two_splits(pairs):
    videos = [video(n, f"p{patient}", content=file) for n, (patient, file) in enumerate(pairs)]
    splits = assign(videos)
    for keys in zip(*pairs, strict=True):
        assert len(set(zip(keys, splits, strict=True))) == len(set(keys))
    assert assign(videos[::-1]) == splits[::-1]


def test_a_rare_label_is_shared_out_like_the_rest():
    videos = [video(n, "", "cecum", *["ileum"] * (n % 10 == 0)) for n in range(1, 101)]
    splits = assign(videos)
    assert Counter(splits) == {"train": 60, "val": 20, "test": 20}
    assert Counter(splits[9::10]) == {"train": 6, "val": 2, "test": 2}


@pytest.mark.parametrize("folder", ["", "may/", "may\\"])
def test_snapshots_follow_the_video_that_they_are_filed_under(folder, tmp_path):
    stills = []
    for number in range(1, 11):
        (tmp_path / str(number)).write_text(str(number))
        stills.append(Still(tmp_path / str(number), "cecum", infer_truth("cecum"), f"v{number}"))
    videos = [replace(video(n, f"p{n}"), name=f"{folder}v{n}.mp4") for n in range(1, 11)]
    divided = Dataset(stills, videos).with_splits(0.2, 0.2, {})
    assert [each.split for each in divided.stills] == [each.split for each in divided.videos]
    assert {each.split for each in divided.stills} == set(Split)


def test_numbered_videos_are_not_taken_for_numbered_patients():
    videos = [Video(f"{n}.mp4", Content(f"file {n}"), {}, str((n + 1) // 2)) for n in range(1, 21)]
    assert Counter(assign(videos)) == {"train": 12, "val": 4, "test": 4}


def test_a_recorder_s_one_name_for_every_file_does_not_make_one_patient():
    videos = [replace(video(n, f"p{n}"), name=f"{n}/video.mp4") for n in range(1, 11)]
    assert Counter(assign(videos)) == {"train": 6, "val": 2, "test": 2}


def test_a_file_listed_under_two_patients_keeps_them_together(tmp_path):
    rows = ["a.jpg,cecum,A,test", "a.jpg,cecum,B,", "b.jpg,cecum,B,", "c.jpg,cecum,C,"]
    (tmp_path / "stills.csv").write_text("\n".join(["path,label,patient,split", *rows]))
    for name in "abc":
        (tmp_path / f"{name}.jpg").write_text(name)
    divided = Sources(stills=[tmp_path]).read(Procedure.COLONOSCOPY).with_splits(0.2, 0.2, {})
    assert [each.split for each in divided.stills] == ["test", "test", "train"]


def test_a_later_run_keeps_the_splits_of_the_bundle_that_it_starts_from():
    first = Dataset(videos=[video(n, f"p{n}") for n in range(1, 11)]).with_splits(0.2, 0.2, {})
    # The same patients come back, and so do as many new ones.
    later = [video(n, f"p{n}") for n in range(1, 21)] + [
        video(50 + n, f"p{n}") for n in range(1, 11)
    ]
    splits = assign(later, first.split_history())
    assert splits[:10] == splits[20:] == [each.split for each in first.videos]

    trained_on = first.only(Split.TRAIN).videos[0].frame_source
    with pytest.raises(TrainingError, match="cannot be a test"):
        assign([Video("again.mp4", trained_on, split=Split.TEST)], first.split_history())


def test_stated_splits_that_part_a_patient_are_refused():
    with pytest.raises(TrainingError, match=r"v1\.mp4 and v2\.mp4 are of one patient"):
        assign([video(1, "p", split=Split.TRAIN), video(2, "p", split=Split.TEST)])


def test_unlabelled_videos_never_show_a_held_out_patient():
    annotated = [video(1, "p1", split=Split.TEST), video(2, "p2", split=Split.TRAIN)]
    unlabelled = [
        video(3, content=1),
        video(4, "p1"),
        video(5, "p2"),
        video(6),
        video(7, content=2),
        # The test video again, which shows that p8 is another id of p1.
        video(8, "p8", content=1),
        video(9, "p8"),
    ]
    divided = Dataset([], annotated, unlabelled).with_splits(0.2, 0.2, {})
    assert [Path(each.name).stem for each in divided.unlabelled] == ["v5", "v6"]
