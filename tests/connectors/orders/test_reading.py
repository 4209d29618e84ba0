"""What is read from which field. No server takes part."""

from datetime import date

import pytest

from endoparse.context import Patient, Provider, Visit
from endoparse_connectors.orders.hl7_message import MessageError, read_segments
from endoparse_connectors.orders.hl7_orders import read_orders
from endoparse_connectors.orders.hl7_patients import read_merges, read_update
from endoparse_connectors.orders.site import Site
from tests.support.checkout import ROOT
from tests.support.order_feeds import message, order, pid, segment

CODES = {
    "procedures": {"COL": "colonoscopy", "SIG": "sigmoidoscopy", "EGD": "egd"},
    "indications": {"Z12.11": "screening", "R19.5": "positive_screening_test"},
}


def read(reader, content, **site):
    site = Site(**site)
    content = content.encode() if isinstance(content, str) else content
    names = [line[:3].decode() for line in content.splitlines() if line[3:4] == content[3:4]]
    return list(reader(read_segments(content, site.hl7.character_set, names), site))


def read_lines(*segments, kind="ORM^O01", **site):
    return read(read_orders, message(kind, pid("P1"), *segments), **site)


def read_one(*segments, **site):
    ((call, fields),) = read_lines(*segments, **site)
    assert call == "put_order"
    return fields


def read_pid(fields, msh=None, encoding="utf-8", **site):
    content = message("ADT^A08", pid("P1", fields), msh=msh).encode(encoding)
    ((_, found),) = read(read_update, content, **site)
    return found


WHOLE_ORDER = (
    segment("PV1", {2: "O", 3: "ENDO^R2^^GENERAL", 7: "9^Attending", 19: "V1^^^GENERAL"}),
    order(
        "O1",
        "A1",
        orc={2: "O1^HIS", 12: "11^Orderer^Test^^^^^^STAFF"},
        obr={4: "X^Scope^L^COL", 31: "Z12.11^Screening^I10", 32: "22&Doctor&Test&&&&&&STAFF"},
    ),
    "TQ1|1||||||2026030409",
    "ZDS|1.2.3^^Application^DICOM",
)


def test_each_value_of_an_order_comes_from_its_field():
    assert read_one(*WHOLE_ORDER, **CODES, hl7={"room": ["PV1-3.2"]}) == {
        "order_id": "O1",
        "order_authority": "HIS",
        "accession_number": "A1",
        "procedure": "colonoscopy",
        "patient": Patient(
            id="P1",
            authority="GENERAL",
            family_name="Test",
            given_name="Patient",
            birth_date=date(1960, 1, 2),
            sex="female",
        ),
        "visit": Visit(id="V1", authority="GENERAL", patient_class="O", location="ENDO^R2"),
        "scheduled_at": "202603040900",
        "ordering_provider": Provider(
            id="11", authority="STAFF", family_name="Orderer", given_name="Test"
        ),
        "performing_provider": Provider(
            id="22", authority="STAFF", family_name="Doctor", given_name="Test"
        ),
        "room": "R2",
        "indication": "Screening",
        "indication_category": "screening",
        "study_instance_uid": "1.2.3",
        "cleared_fields": ["intended_extent"],
    }


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.translate(str.maketrans("|^~\\&", "#*!$@")),
        lambda text: text.replace("\r", "\n"),
        lambda text: text.replace("\r", "\r\n"),
        lambda text: text.rstrip("\r"),
    ],
)
def test_other_delimiters_and_line_ends_change_nothing(change):
    text = message("ORM^O01", pid("P1"), *WHOLE_ORDER)

    assert read(read_orders, change(text), **CODES) == read(read_orders, text, **CODES)


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        (r"a\F\b\S\c\T\d\R\e\E\f", "a|b^c&d~e\\f"),
        (r"\E\F\E\ ", "\\F\\"),
        (r"M\XC3BC\ller", "Müller"),
        (r"one\.br\two\X0D0A\three", "one two three"),
        (r"\H\bold\N\ text", "bold text"),
        (r"stray\backslash", "stray\\backslash"),
        (r"a\.sp999999999\b", "a b"),
        ("line\nfeed", "line feed"),
    ],
)
def test_escapes(written, plain):
    assert read_pid({5: written})["patient"].family_name == plain


@pytest.mark.parametrize(
    ("stated", "encoding", "name"),
    [
        ("", "utf-8", "Müller"),
        ("UNICODE UTF-8", "utf-8", "山田"),
        ("8859/1", "latin-1", "Müller"),
        ("8859/2", "iso8859-2", "Łódź"),
        ("8859/15", "iso8859-15", "Œuvre"),
        # In these three, the second byte of a letter is also a delimiter.
        ("~ISO IR87", "iso2022_jp", "日本"),
        ("BIG-5", "big5", "許四"),
        ("GB 18030-2000", "gb18030", "億"),
    ],
)
def test_the_stated_character_set_is_used(stated, encoding, name):
    patient = read_pid({5: f"{name}^Test"}, {18: stated}, encoding)["patient"]

    assert (patient.family_name, patient.given_name, patient.sex) == (name, "Test", "female")


def test_an_unstated_character_set_is_the_sites_and_is_never_guessed():
    with pytest.raises(MessageError, match="not utf-8"):
        read_pid({5: "Müller"}, encoding="latin-1")
    found = read_pid({5: "Müller"}, encoding="latin-1", hl7={"character_set": "windows-1252"})
    assert found["patient"].family_name == "Müller"


@pytest.mark.parametrize(
    ("identifiers", "authority", "chosen"),
    [
        ("1", None, ("1", None)),
        ("1", "B", ("1", "B")),
        ("9^^^SSA^SS~2^^^B", None, ("2", "B")),
        ("1^^^A^PI~2^^^B^MR", None, ("2", "B")),
        ("1^^^A^MR~2^^^B^MR", "B", ("2", "B")),
        ("1^^^A^MR~2^^^&1.2.3&ISO^MR", "1.2.3", ("2", "1.2.3")),
        ("1^^^B^AN~2^^^B^PI", "B", ("2", "B")),
    ],
)
def test_the_patient_id_is_chosen_by_authority_and_type(identifiers, authority, chosen):
    patient = read_pid({3: identifiers}, patient_authority=authority)["patient"]

    assert (patient.id, patient.authority) == chosen


def test_two_possible_patient_ids_are_refused():
    with pytest.raises(MessageError, match="set patient_authority"):
        read_pid({3: "1^^^A^MR~2^^^B^MR"})


def test_another_hospitals_patient_is_no_update_and_no_order():
    assert read(read_update, message("ADT^A08", pid("P1")), patient_authority="B") == []
    with pytest.raises(MessageError, match="PID-3 has no patient id"):
        read_lines(order("O1"), patient_authority="B")


@pytest.mark.parametrize(
    ("fields", "cleared"),
    [
        ({5: "", 7: "", 8: ""}, []),
        ({7: '""', 8: '""'}, ["birth_date", "sex"]),
        ({5: '""'}, ["family_name", "given_name"]),
        ({5: 'Test^""'}, ["given_name"]),
    ],
)
def test_null_clears_a_detail_and_an_empty_field_does_not(fields, cleared):
    found = read_pid(fields)

    assert found["cleared_fields"] == cleared
    assert [getattr(found["patient"], name) for name in cleared] == [None] * len(cleared)


def test_the_legal_name_is_preferred():
    patient = read_pid({5: "Alias^^^^^^A~Legal&van^Test^Middle^^^^L"})["patient"]

    assert (patient.family_name, patient.given_name) == ("Legal", "Test Middle")


@pytest.mark.parametrize("written", ["00000000", "1960", "29990101", "19600231"])
def test_an_impossible_date_is_left_out_and_not_logged(written, caplog):
    assert read_pid({7: written})["patient"].birth_date is None
    assert "PID-7" in caplog.text
    assert written not in caplog.text


@pytest.mark.parametrize(
    ("control", "status", "calls"),
    [
        *[(each, "", ["put_order"]) for each in ("NW", "XO", "SC")],
        *[(each, "", ["cancel_order"]) for each in ("CA", "OC", "DC")],
        ("SC", "CA", ["cancel_order"]),
        ("HD", "", []),
    ],
)
def test_order_control_codes(control, status, calls):
    assert [each.call for each in read_lines(order("O1", "", control, {5: status}))] == calls


def test_several_orders_each_have_their_own_segments():
    changes = read_lines(
        order("O1", obr={4: "COL"}),
        "DG1|1||Z12.11",
        order("O2", obr={4: "CHEST-XRAY"}),
        order("O3", obr={4: "SIG"}),
        "ORC|CA|O4",
        "ORC|NW|O5\rRXO|DRUG",
        **CODES,
    )

    names = ("order_id", "intended_extent", "indication_category")
    assert [(call, *map(fields.get, names)) for call, fields in changes] == [
        ("put_order", "O1", None, "screening"),
        ("put_order", "O3", "sigmoid", None),
        ("cancel_order", "O4", None, None),
    ]


def test_two_lines_with_the_same_numbers_are_one_order():
    colonoscopy = order("O1", obr={4: "COL"})

    both = read_one(colonoscopy, order("O1", obr={4: "EGD"}), **CODES)
    one_left = read_one(colonoscopy, order("O1", control="CA", obr={4: "EGD"}), **CODES)

    assert ("procedure" in both, "procedure" in both["cleared_fields"]) == (False, True)
    assert one_left["procedure"] == "colonoscopy"


def test_an_earlier_result_in_an_omg_is_no_order():
    earlier = "OBR|2|OLD1||73761001\rOBX|1\r" + order("OLD2", control="PR")

    assert [
        each.fields["order_id"] for each in read_lines(order("O1"), earlier, kind="OMG^O19")
    ] == ["O1"]


def test_without_a_list_of_procedures_only_a_named_department_is_ignored():
    assert "procedure" not in read_one(order("O1", obr={4: "X^Colonoscopy"}))
    assert read_lines(order("O1", obr={4: "X^CT colonography", 24: "CT"})) == []


@pytest.mark.parametrize("reasons", ["^screening", "K50^Screening", "Z12.11~R19.5"])
def test_a_category_is_never_guessed_and_an_old_one_is_cleared(reasons):
    found = read_one(order("O1", control="XO", obr={31: reasons}), **CODES)

    assert "indication_category" not in found
    assert "indication_category" in found["cleared_fields"]


def test_a_long_indication_is_shortened():
    assert read_one(order("O1", obr={13: "x" * 999}))["indication"] == "x" * 249 + "…"


def test_merges_pair_each_patient_with_the_former_id_from_the_same_authority():
    pairs = (pid("P1"), "MRG|E1^^^OTHER^MR~F1^^^GENERAL^MR", pid("P2"), "MRG|F2")
    no_merges = (pid("P3"), "MRG|E3^^^OTHER^MR", pid("P4"), "MRG|P4^^^GENERAL")

    changes = read(read_merges, message("ADT^A40", *pairs, *no_merges))

    assert [(fields["patient"].id, fields.get("former_patient")) for _, fields in changes] == [
        ("P1", Patient(id="F1", authority="GENERAL")),
        ("P2", Patient(id="F2", authority="GENERAL")),
        ("P3", None),
        ("P4", None),
    ]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("[procedure]", "there is no such field"),
        ('[indications]\n"Z12.11" = "routine"', "choose 'screening'"),
        ('[hl7]\nroom = ["room"]', "such as OBR-18"),
        ('[hl7]\ncharacter_set = "klingon"', "such as utf-8"),
        ("procedures: 1", "is not TOML"),
    ],
)
def test_a_wrong_site_file_says_what_is_wrong(text, fault, tmp_path):
    (tmp_path / "site.toml").write_text(text)

    with pytest.raises(ValueError, match=fault):
        Site.from_file(tmp_path / "site.toml")


def test_the_manuals_site_file_is_valid(tmp_path):
    manual = (ROOT / "docs/reference/hl7-orders.md").read_text()
    tables = [each.partition("```")[0] for each in manual.split("```toml")[1:]]
    (tmp_path / "site.toml").write_text("".join(tables))

    site = Site.from_file(tmp_path / "site.toml")

    assert (site.find_service(["45378"]), site.worklist.port) == ("colonoscopy", 104)
