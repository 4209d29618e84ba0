from fractions import Fraction

import av
import numpy as np
import pytest

from endoparse import Procedure
from endoparse.phantom.video import write_video
from endoparse_training.data.annotations import read_annotations
from endoparse_training.data.dataset import Sources
from endoparse_training.data.names import normalise_patient_id, parse_labels
from endoparse_training.errors import TrainingError

HEADING = "video,start,end,label\n"
NAN = float("nan")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds two videos of 100 s, at 2 frames a second."""
    folder = tmp_path_factory.mktemp("videos")
    (folder / "May").mkdir()
    for level, name in enumerate(("May/a.mp4", "b.mp4")):
        write_video([np.full((16, 16, 3), 99 * level, np.uint8)] * 200, folder / name, 2)
    return folder


def read(folder, text, encoding="utf-8"):
    (folder / "labels.csv").write_bytes(text.encode(encoding))
    return read_annotations(folder / "labels.csv")


@pytest.mark.parametrize(
    "text",
    [
        HEADING + "May/a.mp4,12.5,65,cecum",
        HEADING + "May\\a.mp4,0:12.5,1:05,Caecum\n",
        HEADING + "A,00:00:12.500,12:01:05 AM,CECUM\n",
        HEADING + "a.mp4,12.5 s,1m05s,cecum\n" * 2,
        "\ufeffsep=;\r\nVideo;Start (s);End (s);Label\r\nMay/a.mp4;12,5;65;Cecum\r\n;;;\r\n",
        'Exams, May\n\nLabel\tNote\tFile name\tEnd\tStart\ncecum \t"a\nb"\t a.mp4\t65\t12.5',
        "video,start_frame,end_frame,label\nMay/a.mp4,25,129.0,cecum\n",
        "video_id,video,start,end,start_frame,end_frame,class,label\n7,a,12.5,65,1,2,B,cecum",
    ],
)
def test_each_way_of_saving_it_reads_the_same(text, folder):
    (video,) = read(folder, text)
    assert video.frame_source.path == folder / "May" / "a.mp4"
    assert video.spans == {"cecum": [(12.5, 65)]}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("c.mp4,1,2,cecum", "line 2: .* has no video called 'c.mp4'"),
        ("b.mp4,1,2,cecum\n,3,4,tool", "line 3: the video is empty"),
        ("b.mp4,1,,tool", "the end is empty"),
        ("b.mp4,101,,cecum", "101 is past the video's end"),
        ("b.mp4,1,2,", "the label is empty"),
        ("b.mp4,9,2,cecum", "is not after the start"),
        ("b.mp4,25,130,cecum", "name the columns start_frame and end_frame"),
        ("b.mp4,00:12:00,01:05:00,cecum", "taken M:SS for hours"),
        ('b.mp4,"1,250",9,cecum', "thousands or a fraction"),
        ("b.mp4,1,5,2,5,cecum", "more cells than headings"),
        ("b.mp4,1,soon,cecum", "'soon' is not a time"),
        ("b.mp4,1,2,cecun", "meant as cecum"),
        ("b.mp4,1,2,Caecum reached", "meant as cecum"),
        ("b.mp4,1,2,Retroflexion", "say which"),
        ("", "has no rows"),
    ],
)
def test_a_doubtful_row_is_refused_with_its_cause(rows, message, folder):
    with pytest.raises(TrainingError, match=message):
        read(folder, HEADING + rows)


def test_a_file_of_another_kind_is_refused(folder):
    with pytest.raises(TrainingError, match="CSV UTF-8"):
        read(folder, HEADING, "utf-16")
    with pytest.raises(TrainingError, match="no heading row"):
        read(folder, "b.mp4,1,2,cecum")
    with pytest.raises(TrainingError, match="just one column for video"):
        read(folder, "file,video_id,start,end,label\nb.mp4,7,1,2,tool")
    with pytest.raises(TrainingError, match="another patient"):
        read(folder, "video,start,end,label,Patient ID\nb.mp4,1,2,tool,7\nb.mp4,3,4,tool,8")
    read(folder, HEADING + "b.mp4,1,2,pylorus")
    with pytest.raises(TrainingError, match="not a label of colonoscopy"):
        Sources([folder / "labels.csv"]).read(Procedure.COLONOSCOPY)


def test_frame_numbers_follow_timestamps_and_not_the_frame_rate(tmp_path):
    with av.open(tmp_path / "uneven.mp4", "w") as container:
        stream = container.add_stream("libx264", 10, width=16, height=16)
        for tenths in (0, 1, 2, 3, 10, 20, 21, 22):
            frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8), "rgb24")
            frame.pts, frame.time_base = tenths, Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    (video,) = read(tmp_path, "video,start frame,end frame,label\nuneven.mp4,4,5,tool")
    assert video.spans == {"tool": [(1.0, 2.1)]}


def test_a_video_in_two_files_is_one_video_with_the_labels_of_both(folder):
    for label in ("cecum", "tool"):
        (folder / f"{label}.csv").write_text(f"{HEADING}b.mp4,1,2,{label}")
    sources = Sources([folder / "cecum.csv", folder / "tool.csv"])
    (video,) = sources.read(Procedure.COLONOSCOPY).videos
    assert video.spans == {"cecum": [(1, 2)], "tool": [(1, 2)]}


def sample_truth(video, procedure=Procedure.COLONOSCOPY):
    """One sample a second, the last of them in a gap."""
    return video.truth(np.arange(6) < 5, 1, procedure)


def test_silence_is_a_no_only_for_labels_that_the_file_uses(folder):
    rows = "a,0,1,outside\na,2,4,cecum + tool\na,3,4,uncertain\nb,,,"
    seen, plain = map(sample_truth, read(folder, HEADING + rows))
    np.testing.assert_array_equal(seen["tool"], [0, 0, 1, NAN, 0, NAN])
    np.testing.assert_array_equal(seen["upper_tract"], [NAN, 0, 0, NAN, 0, NAN])
    np.testing.assert_array_equal(plain["cecum"], [0, 0, 0, 0, 0, NAN])
    assert "ileum" not in seen


@pytest.mark.parametrize(
    "text", [HEADING + "a,0:30,,Caecum", "video,start_frame,end_frame,label\na,60,,cecum"]
)
def test_an_arrival_with_no_end_leaves_the_doubtful_time_unlabelled(text, folder):
    (video,) = read(folder, text)

    cecum = video.truth(np.ones(101, bool), 1, Procedure.COLONOSCOPY)["cecum"]

    assert video.arrivals == {"cecum": 30}
    np.testing.assert_array_equal(cecum, np.repeat([0, NAN, 1, NAN, 0], [20, 10, 5, 30, 36]))


def test_outside_follows_from_other_labels_where_nobody_marked_it(folder):
    (unmarked,) = map(sample_truth, read(folder, HEADING + "a,2,4,cecum"))
    np.testing.assert_array_equal(unmarked["outside"], [NAN, NAN, 0, 0, NAN, NAN])
    (inside,) = map(sample_truth, read(folder, HEADING + "a,1,4,inside"))
    np.testing.assert_array_equal(inside["outside"], [1, 0, 0, 0, 1, NAN])


@pytest.mark.parametrize(
    ("rows", "count"),
    [
        ("a,0,100,inside", 0),
        ("a,0,99.5,inside", 0),
        ("a,10,90,inside", 2),
        ("a,0,40,inside\na,60,100,inside", 1),
        ("a,10,90,inside\na,0,10,uncertain", 1),
    ],
)
def test_the_examples_of_outside_are_the_stretches_that_inside_leaves(rows, count, folder):
    (video,) = read(folder, HEADING + rows)
    assert video.count_examples() == {"outside": count}


def test_a_site_implies_its_region_and_a_region_leaves_its_sites_open(folder):
    (video,) = read(folder, HEADING + "a,0,1,antrum A\na,2,3,antrum")
    truth = sample_truth(video, Procedure.EGD)
    np.testing.assert_array_equal(truth["antrum"], [1, 0, 1, 0, 0, NAN])
    np.testing.assert_array_equal(truth["antrum_a"], [1, 0, NAN, 0, 0, NAN])


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("Terminal_Ileum", "ileum"),
        ("Z-line", "z_line"),
        ("Lower body, lesser curvature", "lower_body_l"),
        ("R-middle-upper body G", "retroflexed_body_g"),
        ("Descending", "descending_colon"),
        ("Rectum", "rectum"),
        ("Hepatic flexure", "hepatic_flexure"),
        ("<b>Polyp</b>", "b_polyp_b"),
    ],
)
def test_labels_as_people_spell_them(text, label):
    assert parse_labels(text) == (label,)


def test_a_spreadsheet_s_spellings_of_a_number_are_one_patient():
    assert {normalise_patient_id(each) for each in ("001001", "1001.0", "1,001", "1 001")} == {
        "1001"
    }
