"""Finding procedures by names, ids and dates as people write them."""

import uuid

import pytest

from tests.support.problems import assert_problem


@pytest.fixture(scope="module")
def found(serve):
    unit = str(uuid.uuid4())
    patient = {"id": "MRN-1001", "family_name": "Müller-Łącka", "given_name": "Anna Test"}
    serve.submit(None, patient=patient, order_id="Order-7", unit=unit)
    return lambda text: bool(list(serve.client.procedures(text=text, unit=unit)))


@pytest.mark.parametrize(
    "text",
    [
        *("Müller-Łącka, Anna Test", "Mu\u0308ller", "Muller", "muller lacka,anna"),
        *("Anna Test Müller-Łącka", "mrn-1001", "ORDER-7"),
    ],
)
def test_a_name_or_an_id_is_found_however_it_is_typed(found, text):
    assert found(text)


@pytest.mark.parametrize("text", ["Müller-Łącka, Berta", "MRN-100", "Miller", ",", "_"])
def test_another_name_or_a_part_of_an_id_is_not(found, text):
    assert not found(text)


def test_a_date_that_cannot_be_right_is_refused_at_creation_and_later(serve):
    unborn = {"patient": {"birth_date": "2950-01-01"}}

    created = serve.http.post("/v1/procedures", json={"procedure": "egd"} | unborn)
    changed = serve.http.patch(f"/v1/procedures/{serve.submit(None)}/context", json=unborn)

    for answer in (created, changed):
        assert_problem(answer, 422, "INVALID_ARGUMENT", "in the future")
