"""What a later list changes in an exam on which people have worked."""

from endoparse.context import Context
from endoparse.dates import now
from endoparse.histology import Addendum
from endoparse.lists.matching import match_list
from endoparse.lists.merging import ListMemory, StoredExam, merge_exam
from endoparse.timeline.clinical import Lesion
from endoparse.timeline.timeline import Statements
from tests.support.lists import csv_file


class Exam:
    """An exam's lesions and histology, to which lists are applied."""

    def __init__(self, *lesions):
        self.lesions, self.addenda, self.memory = lesions, {}, ListMemory()

    def apply(self, lesions, table="video\na\nb", overwrite=False, has_video=True):
        """Returns what was held."""
        entry, *_ = match_list(["a.mp4"], table and csv_file(table), csv_file(lesions)).entries
        listed = entry.exam
        for _ in range(2):
            stated = Statements(lesions=self.lesions, had_intervention=bool(self.lesions))
            stored = StoredExam(Context(), stated, self.addenda, False)
            merge = merge_exam(
                listed, stored, self.memory, overwrite=overwrite, may_clear=has_video
            )
            self.lesions, self.memory = merge.statements.get("lesions", self.lesions), merge.memory
            for each in merge.results:
                self.addenda[each.lesion_id] = Addendum(**dict(each), author="a", created_at=now())
        assert merge.changes == []
        return merge.held

    @property
    def histology(self):
        results = {key: each.histology for key, each in self.addenda.items()}
        return {(each.site, each.size_mm): results.get(each.id) for each in self.lesions}


TWO = "video,site,size\na,cecum,5\na,rectum,3"


def test_histology_finds_its_lesion_in_any_order_and_with_fewer_columns():
    exam = Exam()
    exam.apply(TWO)
    assert exam.apply("video,site,histology\na,Rectum,HP", table=None) == []
    assert exam.histology == {("cecum", 5): None, ("Rectum", 3): "hyperplastic"}


def test_histology_finds_a_lesion_that_a_reviewer_entered():
    exam = Exam(Lesion(id="x", site="Sigmoid colon", size_mm=4, at_seconds=60))
    assert exam.apply("video,site,histology\na,sigmoid,adenoma", table=None) == []
    assert exam.histology == {("Sigmoid colon", 4): "adenoma"}


def test_histology_that_fits_two_lesions_is_held():
    exam = Exam()
    exam.apply(TWO)
    (held,) = exam.apply("video,histology\na,adenoma", table=None)
    assert "fits several lesions" in held
    assert set(exam.histology.values()) == {None}


def test_a_corrected_size_keeps_the_lesion_and_a_dropped_row_removes_it():
    exam = Exam()
    exam.apply("video,site,size,histology\na,cecum,5,SSL\na,rectum,3,")
    assert exam.apply("video,site,size\na,cecum,15\na,rectum,3") == []
    assert exam.apply("video,site,size\na,cecum,15") == []
    assert exam.histology == {("cecum", 15): "sessile_serrated_lesion"}


def test_counted_polyps_get_their_details_later():
    exam = Exam()
    exam.apply("video,site", "video,polyps\na,2")
    assert exam.apply("video,site,histology\na,cecum,adenoma", table=None) == []
    assert exam.histology == {("cecum", None): "adenoma", (None, None): None}


def test_a_table_without_the_video_removes_no_lesion_unasked():
    exam = Exam()
    exam.apply(TWO)
    assert exam.apply("video,site\nb,cecum") == [
        "lesions: the lesions table no longer has a row for this video"
    ]
    assert len(exam.lesions) == 2
    exam.apply("video,site\nb,cecum", overwrite=True)
    assert exam.lesions == ()


def test_a_reviewers_lesions_are_neither_doubled_nor_undone():
    exam = Exam(Lesion(id="x", site="ascending", size_mm=5))
    assert "may be the same" in exam.apply("video,site,size\na,cecum,5")[0]
    exam = Exam()
    exam.apply(TWO)
    exam.lesions = (exam.lesions[0].model_copy(update={"size_mm": 8}),)
    assert exam.apply(TWO) == []
    assert exam.histology == {("cecum", 8): None}


def test_a_weeks_results_remove_no_lesion_that_is_still_pending():
    exam = Exam()
    exam.apply(TWO)
    (held,) = exam.apply("video,site,histology\na,rectum,HP", has_video=False)
    assert "drops a lesion" in held
    assert exam.histology == {("cecum", 5): None, ("rectum", 3): "hyperplastic"}
