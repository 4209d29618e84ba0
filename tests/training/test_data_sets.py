import csv
import shutil
from collections import Counter

import cv2
import numpy as np
import pytest

from endoparse import Procedure
from endoparse_training.data import public_sets
from endoparse_training.data.dataset import Sources
from endoparse_training.data.names import Split
from endoparse_training.data.still_folders import read_stills
from endoparse_training.data.stills import infer_truth
from endoparse_training.errors import TrainingError

NAN = float("nan")


def unpacked(label_file, column, tmp_path, folder_column=None):
    """The real label file, with an empty file in place of each picture."""
    shutil.copy(label_file, tmp_path)
    with label_file.open() as table:
        for row in csv.DictReader(table, delimiter=";" if "kvasir" in label_file.name else ","):
            (folder := tmp_path / row.get(folder_column, "images")).mkdir(exist_ok=True)
            (folder / row[column]).touch()
    return tmp_path


def test_hyperkvasir(shared_data, tmp_path):
    folder = unpacked(shared_data / "labels/hyperkvasir_2_fold_split.csv", "file-name", tmp_path)
    stills = public_sets.read_hyperkvasir(folder)
    assert Counter(still.label for still in stills) == {
        "cecum": 1009,
        "ileum": 9,
        "rectal_retroflexion": 391,
        "colon": 5801,
        "pylorus": 999,
        "z_line": 932,
        "stomach_retroflexion": 764,
        "esophagus": 757,
    }
    # Dyed polyps may show a needle or a snare.
    assert sum("tool" not in still.truth for still in stills) == 1002 + 989
    stills[0].path.unlink()
    with pytest.raises(TrainingError, match="is it all unpacked"):
        public_sets.read_hyperkvasir(folder)


def test_gastrovision(shared_data, tmp_path):
    label_file = shared_data / "labels/GastroVision_metadata.csv"
    folder = unpacked(label_file, "Filename", tmp_path, folder_column="Class")
    stills = public_sets.read_gastrovision(folder)
    counts = Counter(still.label for still in stills)
    assert len(stills) == 8000 - (171 + 17 + 15 + 6)
    assert (counts["cecum"], counts["ileum"], counts["tool"]) == (113 + 200, 846, 1266)
    stomach = next(still.truth for still in stills if still.label == "stomach")
    assert [label for label, holds in stomach.items() if holds] == ["upper_tract"]
    assert stomach["esophagus"] is False
    assert "antrum" not in stomach
    # 27 names are listed under more than one class.
    assert len({still.path for still in stills}) == len(stills)
    cecum_folders = {still.path.parent.name for still in stills if still.label == "cecum"}
    assert cecum_folders == {"Cecum", "Ileocecal valve"}


def test_another_class_s_picture_of_the_same_name_is_never_taken(tmp_path):
    (tmp_path / "labels.csv").write_text("Filename,Class\n3.jpg,Colon polyps\n3.jpg,Cecum\n")
    (tmp_path / "Colon polyps").mkdir()
    (tmp_path / "Colon polyps/3.jpg").touch()
    with pytest.raises(TrainingError, match=r"no picture 3\.jpg in a folder named 'Cecum'"):
        public_sets.read_gastrovision(tmp_path)


def test_gastrohun(shared_data, tmp_path):
    label_file = shared_data / "labels/gastrohun_image_classification.csv"
    stills = public_sets.read_gastrohun(unpacked(label_file, "filename", tmp_path))
    counts = Counter(still.label for still in stills)
    assert len(stills) == 8834 - 1358 - 173
    assert len(counts) == 15 + 2
    assert (counts["antrum_a"], counts["retroflexed_body_l"]) == (359, 310)
    assert counts["angulus"] == 342 + 362 + 347
    assert len({(s.patient, s.split) for s in stills}) == len({s.patient for s in stills}) > 380
    wall = next(still.truth for still in stills if still.label == "antrum_a")
    assert (wall["antrum"], wall["antrum_p"], wall["stomach_body"]) == (True, False, False)


def test_a_listing_keeps_its_own_splits(shared_data):
    dataset = Sources(stills=[shared_data / "stills"]).read(Procedure.EGD)
    test = dataset.with_splits(0.15, 0.2, {}).only(Split.TEST)
    assert (
        test.count_examples()["z_line"]
        == dataset.without_seen_patients({}).count_examples()["z_line"]
        == 19
    )


def test_a_folder_without_the_label_file_is_refused(tmp_path):
    with pytest.raises(TrainingError, match="lacks the data set's CSV file"):
        public_sets.read_gastrovision(tmp_path)


def test_real_colon(tmp_path):
    """Ten frames a second. Frame n is grey at level n, and frame 12 is missing."""
    labels = ["n.a."] * 2 + ["outside"] * 2 + ["insertion"] * 4 + ["uncertain"] * 2
    labels += ["ceacum"] * 6 + ["ascending"] * 4
    (tmp_path / "001-002_frames").mkdir()
    for number in set(range(20)) - {12}:
        picture = np.full((32, 32, 3), 100 + number, np.uint8)
        cv2.imwrite(str(tmp_path / f"001-002_frames/001-002_{number}.png"), picture)
    (tmp_path / "video_info.csv").write_text("unique_video_name,age,fps\n001-002,61,10.0\n")
    for name in ("001-002", "001-003"):
        rows = [f"{name}_{number}.jpg,{label}" for number, label in enumerate(labels)]
        (tmp_path / f"{name}.csv").write_text("\n".join(["frame_filename,GT", *sorted(rows)]))

    (video,) = public_sets.read_real_colon(tmp_path)
    pictures = [sample.picture for sample in video.frame_source.samples(5, 8)]
    levels = [None if each is None else int(each[4, 4, 0]) - 100 for each in pictures]
    assert levels == [0, 2, 4, 6, 8, 10, None, 14, 16, 18]
    truth = video.truth(np.array([n is not None for n in levels]), 5, Procedure.COLONOSCOPY)
    np.testing.assert_array_equal(truth["cecum"], [NAN, 0, 0, 0, NAN, 1, NAN, 1, 0, 0])
    np.testing.assert_array_equal(truth["ascending_colon"][-3:], [0, 1, 1])
    np.testing.assert_array_equal(truth["ileum"], [NAN, 0, 0, 0, NAN, 0, NAN, 0, 0, 0])

    (tmp_path / "001-002.csv").write_text("frame_filename,GT\n001-002_0.jpg,stomach\n")
    with pytest.raises(TrainingError, match="line 2: 'stomach' is not a label of REAL-Colon"):
        public_sets.read_real_colon(tmp_path)


def test_a_folder_for_each_label(tmp_path):
    for name in ("Caecum/0042/a.JPG", "cecum+tool/b.png", "Polyp/42/c.jpg", "Polyp/._c.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    cecum, polyp, both = read_stills(tmp_path)
    assert cecum.patient == polyp.patient != both.patient
    assert (cecum.truth["cecum"], cecum.truth["tool"], cecum.truth["polyp"]) == (True, False, False)
    assert (both.truth["cecum"], both.truth["tool"], both.truth["ileum"]) == (True, True, False)
    assert polyp.truth == {"outside": False, "uninformative": False, "polyp": True}

    (tmp_path / "stray.jpg").touch()
    with pytest.raises(TrainingError, match=r"stray\.jpg has no label"):
        read_stills(tmp_path)


def test_a_still_of_an_episode_is_no_negative_for_a_custom_landmark(tmp_path):
    (tmp_path / "stills.csv").write_text("path,label\na.jpg,polyp\nb.jpg,sigmoid")
    assert read_stills(tmp_path)[0].truth["sigmoid_colon"] is False
    polyp, sigmoid = read_stills(tmp_path, episodes=["polyp"])
    assert polyp.truth == {"outside": False, "uninformative": False, "polyp": True}
    assert sigmoid.truth["polyp"] is False


def test_a_picture_filed_under_two_labels_is_one_example_of_both(tmp_path):
    for label in ("cecum", "tool"):
        (tmp_path / label).mkdir()
        (tmp_path / label / "a.jpg").write_text("the same")
    (still,) = Sources(stills=[tmp_path]).read(Procedure.COLONOSCOPY).stills
    assert still.truth["cecum"] is still.truth["tool"] is True


def test_a_still_from_inside_says_only_that(tmp_path):
    (tmp_path / "stills.csv").write_text("path,label\na.jpg,inside\nb.jpg,inside+tool\nc.jpg,n.a.")
    inside, tool = read_stills(tmp_path)
    assert inside.truth == {"outside": False}
    assert (tool.label, tool.truth) == ("tool", infer_truth("tool"))


def test_further_columns_count_only_when_the_starter_s_listing_is_asked_for(tmp_path):
    def read(columns, **source):
        table = ",".join(columns) + "\n" + ",".join(columns.values())
        (tmp_path / "stills.csv").write_text(table)
        (s,) = Sources(**source).read(Procedure.EGD).stills
        return s.origin, s.is_thumbnail, s.is_model_labelled, {"tool", "z_line"} - s.truth.keys()

    (tmp_path / "a.jpg").touch()
    columns = {"path": "a.jpg", "label": "esophagus", "dataset": "Kvasir-Instrument"}
    columns |= {"source": "Olympus#2", "form": "thumbnail", "detail": "barretts"}
    columns |= {"label_source": "model-labelled", "split": "train", "licence": "CC BY 4.0"}
    assert read(columns, stills=[tmp_path]) == ("", False, False, set())
    assert read(columns, starter_stills=tmp_path) == ("Olympus", True, True, {"tool", "z_line"})
    del columns["form"]
    with pytest.raises(TrainingError, match=r"no heading row with the columns .* form"):
        read(columns, starter_stills=tmp_path)
