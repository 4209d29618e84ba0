import base64
import json
import ssl
import traceback

import pytest
import standardwebhooks
import trustme
from pydantic import ConfigDict, TypeAdapter, ValidationError

from endoparse import Cause, RefusedError
from endoparse.context import Context
from endoparse_report.delivery.destinations import Destinations
from endoparse_report.delivery.errors import DeliveryError
from tests.support.documents import make_document
from tests.support.receivers import (
    HANG_UP,
    SLOW,
    SPLIT,
    STALE_FIRST,
    WRONG_ID,
    HttpReceiver,
    MllpReceiver,
)

SECRET = "whsec_" + base64.b64encode(b"a test key, of thirty-two bytes.").decode()
SETTING = TypeAdapter(Destinations, config=ConfigDict(hide_input_in_errors=True))
MLLP = {"kind": "mllp", "name": "engine", "host": "127.0.0.1", "port": 1}
FHIR = {"kind": "fhir", "name": "record", "url": "http://127.0.0.1:1/fhir"}
WEBHOOK = {"kind": "webhook", "name": "hook", "url": "http://127.0.0.1:1/in", "secret": SECRET}


@pytest.fixture(scope="module")
def document(phantom):
    return make_document(phantom)


def destination(settings, **more):
    return SETTING.validate_json(json.dumps([settings | more], default=str))[0]


def failure(target, document):
    with pytest.raises(DeliveryError) as failed:
        target.send(target.payload(document))
    assert "TEST" not in "".join(traceback.format_exception(failed.value))
    return failed.value


@pytest.mark.parametrize("behaviour", ["AA", "CA", SPLIT, STALE_FIRST])
def test_mllp_is_accepted(behaviour, document):
    with MllpReceiver(behaviour) as receiver:
        engine = destination(receiver.settings(sending_facility="UNIT", receiving_facility="A&B"))
        engine.send(payload := engine.payload(document))
    assert receiver.received == [payload]
    assert payload.startswith(b"MSH|^~\\&|ENDOPARSE|UNIT||A\\T\\B|")
    assert b"|ED|" not in payload


@pytest.mark.parametrize(
    ("behaviour", "is_retryable", "words"),
    [
        *((code, code in ("AR", "CE"), f"answered {code}") for code in ("AR", "AE", "CR", "CE")),
        ("??", True, "not an HL7 acknowledgment"),
        (SLOW, True, "within 0.2 s"),
        (HANG_UP, True, "hung up"),
        (WRONG_ID, True, "hung up"),
    ],
)
def test_mllp_fails(behaviour, is_retryable, words, document):
    with MllpReceiver(behaviour) as receiver:
        timeout_seconds = 0.2 if behaviour == SLOW else 30
        error = failure(destination(receiver.settings(timeout_seconds=timeout_seconds)), document)
    assert (error.is_retryable, words in error.message) == (is_retryable, True)


@pytest.mark.parametrize("behaviour", ["AE", "AR", "CE", "CR", HANG_UP])
def test_only_a_rejection_proves_that_an_engine_filed_nothing(behaviour, document):
    with MllpReceiver(behaviour) as receiver:
        error = failure(destination(receiver.settings()), document)
    assert error.is_rejected is (behaviour in ("AR", "CE", "CR"))


def test_a_receiver_that_was_down_gets_the_same_control_id(document):
    with MllpReceiver(HANG_UP) as receiver:
        engine = destination(receiver.settings())
        assert failure(engine, document).is_retryable
        receiver.stop()
        assert failure(engine, document).is_retryable
        receiver.start()
        engine.send(engine.payload(document))
    assert receiver.control_ids == [document.control_id] * 2


@pytest.mark.parametrize(
    ("behaviour", "is_retryable"),
    [
        *((status, True) for status in (500, 503, 429, 408, 409, SLOW, HANG_UP)),
        *((status, False) for status in (400, 401, 404, 422, 302, 307)),
    ],
)
def test_http_fails(behaviour, is_retryable, document):
    with HttpReceiver(behaviour) as receiver:
        timeout_seconds = 0.2 if behaviour == SLOW else 30
        server = destination(FHIR, url=receiver.url, timeout_seconds=timeout_seconds)
        error = failure(server, document)
    assert error.is_retryable is is_retryable
    assert error.is_rejected is (behaviour in range(400, 500))
    assert {post.path for post in receiver.received} <= {"/in"}
    assert failure(server, document).is_retryable


def test_fhir_is_posted_as_a_transaction_and_not_by_way_of_a_proxy(document, monkeypatch):
    with HttpReceiver() as receiver, HttpReceiver() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        server = destination(FHIR, url=receiver.url, bearer_token="test-token")
        server.send(server.payload(document))
    (post,) = receiver.received
    assert post.headers["authorization"] == "Bearer test-token"
    assert post.headers["content-type"].startswith("application/fhir+json")
    assert json.loads(post.body)["type"] == "transaction"


def test_a_webhook_is_signed_at_each_attempt_and_names_no_patient(document, monkeypatch):
    with HttpReceiver(204, 204) as receiver:
        hook = destination(WEBHOOK, url=receiver.url)
        payload = hook.payload(document)
        with monkeypatch.context() as patch:
            patch.setattr("time.time", lambda: 1e9)
            hook.send(payload)
        hook.send(payload)
    (old, new), checker = receiver.received, standardwebhooks.Webhook(SECRET)
    assert checker.verify(new.body, new.headers) == {
        "id": old.headers["webhook-id"],
        "type": "report.issued",
        "timestamp": "2026-03-05T12:00:00+00:00",
        "data": {"procedure_id": document.procedure_id, "revision": 1, "status": "preliminary"},
    }
    for body, headers in ((old.body, old.headers), (new.body + b" ", new.headers)):
        with pytest.raises(standardwebhooks.WebhookVerificationError):
            checker.verify(body, headers)


@pytest.mark.parametrize("kind", ["mllp", "fhir"])
def test_tls_checks_both_sides(kind, document, tmp_path):
    authority, server = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(server)
    authority.configure_trust(server)
    server.verify_mode = ssl.CERT_REQUIRED
    trust, identity = {"ca_file": tmp_path / "ca.pem"}, {"certificate_file": tmp_path / "us.pem"}
    authority.cert_pem.write_to_path(trust["ca_file"])
    pem = authority.issue_cert("sender.test").private_key_and_cert_chain_pem
    pem.write_to_path(identity["certificate_file"])
    with (MllpReceiver if kind == "mllp" else HttpReceiver)(tls=server) as receiver:
        settings = receiver.settings() if kind == "mllp" else FHIR | {"url": receiver.url}
        for tls in (trust, identity):
            assert failure(destination(settings, tls=tls), document).is_retryable
        assert receiver.received == []
        target = destination(settings, tls=trust | identity)
        target.send(target.payload(document))
    assert len(receiver.received) == 1


@pytest.mark.parametrize("settings", [MLLP, FHIR], ids=["mllp", "fhir"])
def test_nothing_is_filed_unless_it_is_one_known_patient_s(settings, phantom):
    two_exams = {"outside": [(0, 10), (100, 200), (290, 300)]}
    for fields, cause in (
        ({"context": Context()}, Cause.NO_PATIENT_ID),
        ({"spans": two_exams}, Cause.MULTIPLE_PROCEDURES),
    ):
        with pytest.raises(RefusedError) as refused:
            destination(settings).payload(make_document(phantom, **fields))
        assert refused.value.cause is cause


@pytest.mark.parametrize(
    "settings",
    [
        [MLLP | {"tsl": {}}],
        [MLLP | {"tls": {"ca_file": __file__}}],
        [MLLP | {"host": "engine..test"}],
        [MLLP, MLLP],
        [FHIR | {"url": "file:///hush"}],
        [FHIR | {"tls": {}}],
        [FHIR | {"bearer_token": "hush\n"}],
        [WEBHOOK | {"secret": "hush"}],
        [WEBHOOK | {"secret": "hush!"}],
        [WEBHOOK | {"kind": "email"}],
    ],
)
def test_a_bad_setting_is_refused_without_showing_its_secrets(settings):
    with pytest.raises(ValidationError) as refused:
        SETTING.validate_python(settings)
    assert "hush" not in str(refused.value)
    assert SECRET not in f"{refused.value} {destination(WEBHOOK)!r}"
