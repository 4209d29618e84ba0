"""`endoparse orders` as a process, with HAPI and a careless sender."""

import socket
import ssl
from contextlib import suppress

import pytest

from endoparse_connectors.orders import mllp
from tests.support.connectors import run_command
from tests.support.hapi import HapiSender
from tests.support.order_feeds import (
    MllpSender,
    OrdersListener,
    merge_message,
    message,
    new_id,
    order,
    order_message,
    pid,
)
from tests.support.processes import free_port
from tests.support.relay import Relay
from tests.support.servers import Certificates

pytestmark = pytest.mark.xdist_group("orders-listener")
ADMISSION = message("ADT^A01", pid("1")).encode()


@pytest.fixture(scope="module")
def hapi():
    with HapiSender() as sender:
        yield sender


@pytest.fixture(scope="module")
def relay(hospital):
    with Relay(hospital) as running:
        yield running


@pytest.fixture(scope="module")
def listener(hospital, relay, tmp_path_factory):
    folder, token = tmp_path_factory.mktemp("orders"), hospital.new_key("match")
    with OrdersListener(hospital, folder, token=token, url=relay.url) as running:
        yield running


def orders_for(listener, patient_id):
    return [each for each in listener.orders() if each.patient.id == patient_id]


@pytest.mark.parametrize(
    ("kind", "version", "character_set", "name"),
    [
        ("ORM^O01", "2.3", "8859/1", "Müller"),
        ("ORM^O01^ORM_O01", "2.5.1", "UNICODE UTF-8", "A|^~\\&山田"),
        ("OMG^O19^OMG_O19", "2.5.1", "8859/2", "Łódź"),
    ],
)
def test_hapi_sends_an_order_and_a_merge(hapi, listener, kind, version, character_set, name):
    former_id, patient_id, number = new_id(), new_id(), new_id()
    text = message(kind, pid(former_id), order(number), msh={12: version, 18: character_set})

    assert hapi.send(listener.port, text, {"PID-5-1": name}).code == "AA"
    assert [each.patient.family_name for each in orders_for(listener, former_id)] == [name]
    assert hapi.send(listener.port, merge_message(patient_id, former_id)).code == "AA"

    assert [each.order_id for each in orders_for(listener, patient_id)] == [number]
    log = listener.log.read_text()
    assert [each for each in (former_id, patient_id, number, "Test") if each in log] == []


@pytest.mark.parametrize(("msh", "code"), [({}, "AE"), ({12: "2.3"}, "AE"), ({15: "AL"}, "CR")])
def test_hapi_reads_a_refusal(hapi, listener, msh, code):
    found = hapi.send(listener.port, message("ORM^O01", pid("1"), msh=msh))

    assert found == (code, "an order needs an ORC segment")


def test_an_outage_makes_the_sender_try_again(hapi, listener, relay):
    patient_id = new_id()
    text = order_message(patient_id, new_id())

    relay.is_down = True
    during = hapi.send(listener.port, text)
    relay.is_down = False

    assert (during.code, orders_for(listener, patient_id)) == ("AR", [])
    assert hapi.send(listener.port, text).code == "AA"
    assert len(orders_for(listener, patient_id)) == 1


def test_a_kill_between_the_orders_of_a_message_loses_and_doubles_none(hapi, listener, relay):
    patient_id, numbers = new_id(), [new_id(), new_id()]
    text = message("ORM^O01", pid(patient_id), *map(order, numbers))

    relay.on_answer = listener.kill
    assert hapi.send(listener.port, text).code == ""
    relay.on_answer = lambda: None
    assert [each.order_id for each in orders_for(listener, patient_id)] == numbers[:1]

    assert hapi.send(listener.start().ready().port, text).code == "AA"
    assert [each.order_id for each in orders_for(listener, patient_id)] == numbers


def test_one_connection_carries_frames_that_are_split_joined_or_wrong(listener):
    frame = b"\x0b" + ADMISSION + b"\x1c\r"
    attachment = "OBX|1|ED|||"
    large, too_large = (
        order_message(new_id(), new_id()) + attachment + "x" * size_bytes
        for size_bytes in (2**22, mllp.MAX_FRAME_BYTES)
    )
    with MllpSender(listener.port) as sender:
        sender.link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        for byte in frame:
            sender.link.sendall(bytes([byte]))
        sender.link.sendall(b"\n\x0babandoned" + frame + frame[1:])

        assert [sender.read().code for _ in range(3)] == ["AA"] * 3
        assert [sender.send(each).code for each in (b"", b"\xff\x00", large)] == ["AE", "AE", "AA"]
        assert sender.send(too_large) == ("AE", "the message is longer than 8 MiB")
        assert sender.send(b"\xef\xbb\xbf" + ADMISSION).code == "AA"


def test_a_frame_with_no_end_is_not_stored(listener):
    patient_id = new_id()
    with MllpSender(listener.port) as sender:
        sender.link.sendall(b"\x0b" + order_message(patient_id, new_id()).encode())
        sender.link.shutdown(socket.SHUT_WR)

        assert (sender.read().code, orders_for(listener, patient_id)) == ("AR", [])


def test_a_sender_may_be_idle_between_frames_but_not_within_one():
    class Stalling:
        def __init__(self, *script):
            self.script = list(script)

        def recv(self, _):
            if (received := self.script.pop(0)) is None:
                raise TimeoutError
            return received

    frames = mllp.read_frames(Stalling(b"\x0bone\x1c\r", None, b"\x0btw", None))

    assert list(frames) == [mllp.Frame(b"one"), mllp.Frame(b"tw", is_unfinished=True)]


def test_a_sender_needs_an_allowed_address_and_a_certificate(hospital, tmp_path):
    files = Certificates(tmp_path / "tls")
    options = ["--tls-cert", files.cert, "--tls-key", files.key, "--tls-client-ca", files.ca]
    anonymous, known = (ssl.create_default_context(cafile=files.ca) for _ in range(2))
    known.load_cert_chain(files.cert, files.key)

    def code(tls, source="127.0.0.1"):
        with suppress(OSError), MllpSender(listener.port, tls, source) as sender:
            return sender.send(ADMISSION).code
        return ""

    with OrdersListener(hospital, tmp_path, *options, "--allow", "127.0.0.1") as listener:
        assert [code(known), code(anonymous), code(None)] == ["AA", "", ""]
        assert code(known, "127.0.0.2") == ""
        assert listener.stop() == 0


def test_it_does_not_open_to_everyone():
    done = run_command("orders", "--server", f"http://127.0.0.1:{free_port()}", "--host", "0.0.0.0")

    assert (done.returncode, "anyone could send" in done.stderr) == (2, True)
