"""Picking an order, and settling a conflict with one."""

import uuid

import pytest
from playwright.sync_api import expect

from endoparse.dates import now


@pytest.fixture
def order(site):
    """Stores an order in a room that no other test has, and returns its fields."""
    room = f"Room {uuid.uuid4().hex[:4]}"

    def put(family_name, **more):
        number = uuid.uuid4().hex[:6]
        patient = {"id": f"P-{number}", "family_name": family_name, "birth_date": "1960-01-02"}
        fields = {
            "order_id": f"O-{number}",
            "procedure": "colonoscopy",
            "patient": patient | {"authority": "TEST"},
            "visit": {"id": f"V-{number}"},
            "performing_provider": {"id": "E-ORDERS", "family_name": "Ordered"},
            "scheduled_at": "2026-03-04 09:30",
            "room": room,
        } | more
        site.client.put_order(source="HIS", **fields)
        return fields

    yield put
    for each in list(site.client.orders()):
        site.client.delete_order(each.id)


def test_a_file_that_names_nothing_is_offered_its_rooms_orders(visit, site, analysed, order):
    order("Second", scheduled_at="2026-03-04 11:00")
    wanted = order("<b>First</b>")
    order("Elsewhere", room="Another room")
    order("Tomorrow", scheduled_at="2026-03-05 09:00")
    site.client.cancel_order(source="HIS", order_id=order("Cancelled")["order_id"])
    procedure_id = analysed(room=wanted["room"], performed_at="2026-03-04 09:41")
    tab = visit(f"procedures/{procedure_id}")

    tab.open("Match to a patient")
    names = tab.dialog.locator("tbody th > div")
    expect(names).to_contain_text(["<b>First</b>", "Second"])
    expect(names).to_have_count(2)
    tab.field("In room").fill("")
    expect(names).to_have_count(3)
    tab.click(f"Pick <b>First</b>, order {wanted['order_id']}")
    tab.click("Save details")

    expect(tab.page.locator(".heading")).to_contain_text(wanted["visit"]["id"])
    saved = site.client.get(procedure_id)
    assert (saved.match, saved.patient_id) == ("matched", wanted["patient"]["id"])
    assert (saved.performed_at.minute, saved.performing_provider.id) == (41, "E-ORDERS")


def test_a_conflict_shows_both_sides_and_keeps_nothing_of_the_wrong_one(
    visit, site, analysed, order
):
    ordered = order("Ordered")
    wrong = {"id": "P-WRONG", "family_name": "Wrong", "given_name": "Given"}
    procedure_id = analysed(order_id=ordered["order_id"], patient=wrong)
    tab = visit(f"procedures/{procedure_id}")

    tab.open("Settle the conflict")
    differing = ["P-WRONG", "Wrong", ordered["patient"]["id"], "Ordered"]
    expect(tab.dialog.locator(".differs dd")).to_have_text(differing)
    tab.button("Use these").last.click()
    tab.click("Save details")

    expect(tab.dialog).to_be_hidden()
    saved = site.client.get(procedure_id)
    assert (saved.match, saved.patient.given_name) == ("matched", None)
    assert saved.visit.id == ordered["visit"]["id"]


def test_starting_a_camera_picks_from_todays_list(visit, order):
    today = order("Today", scheduled_at=now(), procedure="egd", indication="Reflux")
    other = order("Other", scheduled_at=now())
    order("Past")
    tab = visit("new")

    tab.field("Video from").select_option("camera")
    tab.field("Camera").fill(today["room"])
    tab.field("Camera").blur()
    expect(tab.field("In room")).to_have_value(today["room"])
    expect(tab.page.locator(".orders tbody tr")).to_have_count(2)
    tab.click(f"Pick Today, order {today['order_id']}")
    expect(tab.field("Procedure")).to_have_value("egd")
    expect(tab.field("Patient id")).to_have_value(today["patient"]["id"])
    tab.click(f"Pick Other, order {other['order_id']}")
    expect(tab.field("Order")).to_have_value(other["order_id"])
    expect(tab.field("Indication")).to_have_value("")
