"""The columns of a list and of a lesions table, and the headings that people give them."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from endoparse.lists.table import slug

# For each column, its headings. If a table has several of them, the one listed first is read.
Columns: TypeAlias = Mapping[str, str]

_VIDEO = """video, video name, video file, video file name, unique video name, videos, file name,
    file, recording, recording name, recording file, video path, file path, path, video id"""
_BOSTON = "bbps", "boston", "preparation", "prep", "bowel prep", "bowel preparation"


def _boston_segment(*names: str) -> str:
    forms = [f"{each} {name}, {name} {each}" for name in names for each in _BOSTON]
    return ", ".join([*forms, *(f"{name}, {name} colon, {name} score" for name in names)])


EXAM_COLUMNS: Columns = {
    "video": _VIDEO,
    "patient": """patient id, mrn, medical record number, patient number, hospital number,
        hospital id, nhs number, patient mrn, pat id, pt id, pid, patient""",
    "authority": "authority, assigning authority, id authority",
    "family_name": "family name, last name, surname, patient surname, patient last name",
    "given_name": "given name, first name, forename, patient first name",
    "birth_date": """birth date, date of birth, dob, born, birthday, patient birth date,
        patient dob, patient date of birth""",
    "age": "age, age years, patient age, age at exam, age at procedure",
    "sex": "sex, gender, patient sex",
    "order": "order id, order number, order, accession number, accession",
    "endoscopist": """endoscopist, endoscopist name, endoscopist id, colonoscopist, performed by,
        operator, examiner, physician, doctor, consultant""",
    "unit": "unit, endoscopy unit, department, centre, center, hospital, room",
    "date": """date, exam date, procedure date, date of exam, date of procedure, examination date,
        date of examination, study date, performed at, performed on, date time, date and time""",
    "indication": "indication, indications, reason for exam, reason for procedure, reason",
    "category": "indication category, category of indication, indication type, category",
    "procedure": "procedure, procedure type, type of procedure, exam type, examination type",
    "from": "from, from seconds, video from",
    "to": "to, to seconds, video to",
    "cecum_at": """cecum at, cecum at seconds, cecum reached at, cecum time, cecal time,
        cecal intubation at, cecum""",
    "cecum_reached": "cecum reached, reached cecum, cecal intubation",
    "same_exam": "same exam, same examination, one exam, single exam",
    "altered_anatomy": "altered anatomy",
    "intervention": """intervention, had intervention, interventions, any intervention,
        biopsy or polypectomy, polypectomy or biopsy, biopsy polypectomy, polypectomy biopsy""",
    "preparation": ", ".join(
        [f"{each} total, total {each}, {each} total score" for each in _BOSTON]
        + [f"{each}, {each} score" for each in _BOSTON]
        + ["boston bowel preparation scale, boston bowel preparation score, boston prep"]
    ),
    "preparation_right": _boston_segment("right"),
    "preparation_transverse": _boston_segment("transverse"),
    "preparation_left": _boston_segment("left"),
    "polyps": """polyps, number of polyps, polyp count, num polyps, no of polyps, polyps found,
        num lesions, number of lesions, lesion count, no of lesions, lesions""",
    "notes": "notes, note, comments, comment, remarks",
}

LESION_COLUMNS: Columns = {
    "video": _VIDEO,
    "id": """lesion id, polyp id, unique object id, lesion number, polyp number, specimen id,
        specimen number, specimen, jar, pot, id""",
    "kind": "kind, lesion type, type, lesion kind",
    "at": "at, at seconds, time, video time, timestamp, seen at",
    "site": "site, location, segment, lesion site, polyp site, polyp location",
    "size": "size mm, size cm, size, polyp size, lesion size, diameter",
    "removal": """removal, removal method, how removed, how it was removed, removed by, method,
        technique, resection, removed""",
    "histology": """histology class, histology, histology result, histopathology, pathology,
        pathology result, diagnosis, result""",
    "histology_text": "histology text, histology extended, histology report, pathology report",
}
# A sheet with one of these columns is about lesions.
LESION_SIGNS = ("histology", "histology_text", "size", "removal")


def find_columns(headings: Sequence[str], columns: Columns) -> dict[str, list[int]]:
    """The positions of each column's best heading. There are several if that heading repeats."""
    forms, found = [_forms(each) for each in headings], {}
    for name, spellings in columns.items():
        for spelling in spellings.split(","):
            wanted = "".join(spelling.split())
            if positions := [at for at, each in enumerate(forms) if wanted in each]:
                found[name] = positions
                break
    return found


def _forms(heading: str) -> set[str]:
    """A heading without its spaces, both with and without a remark in brackets such as (m:ss)."""
    forms = set()
    for text in (heading, re.sub(r"[(\[].*", "", heading)):
        words = slug(text.replace("#", " number ")).replace("caec", "cec")
        forms.add(re.sub(r"_(no|nr|num)$", "_number", words).replace("_", ""))
    # "BBPS (right)" is a segment's score, and "Patient (name)" is no id.
    remark = set(slug(re.sub(r"^[^(\[]*", "", heading)).split("_"))
    if len(remark) == 1 and remark <= {"right", "transverse", "left", "name"}:
        return {max(forms, key=len)}
    return forms
