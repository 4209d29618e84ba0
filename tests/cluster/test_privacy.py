import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from endoparse_api import LiveClient
from endoparse_api.v1 import internal_pb2
from endoparse_gateway.auth.roles import SERVICES as PUBLIC_SERVICES
from endoparse_runtime.messaging.bus import TOPICS
from endoparse_runtime.rpc.client import internal_credentials
from tests.support.servers import metrics_at
from tests.support.systems import SERVICES

PATIENT = {"id": "MRN-SECRET-4711", "family_name": "Secretfamily", "given_name": "Secretgiven"}
ORDER_ID = "ORDER-SECRET-0815"
INTERNAL = ("report", "ingest", "temporal", "embedding")


def test_a_patient_appears_in_no_log_metric_topic_or_storage_key(cluster, short, live_frames):
    context = {"patient": PATIENT, "order_id": ORDER_ID}
    uploaded, room = short.submit(cluster, **context), cluster.submit(None, **context)
    with LiveClient(cluster.channel, room, cluster.token) as live:
        for frame in live_frames[:50]:
            live.send(*frame)
    cluster.report(uploaded), cluster.report(room)
    found = cluster.http.post("/v1/procedures:search", json={"patient_id": PATIENT["id"]}).json()
    assert [each["patient"]["family_name"] for each in found["procedures"]] == ["Secretfamily"] * 2
    wrong_calls = [
        cluster.http.post("/v1/procedures", json={"id": uploaded, "procedure": "egd", **context}),
        cluster.http.post("/v1/procedures", json={"procedure": PATIENT["id"], **context}),
        cluster.http.post("/v1/procedures", json={"procedure": "egd", "id": PATIENT["id"]}),
        cluster.http.get(f"/v1/procedures/{PATIENT['id']}"),
        cluster.http.get("/v1/procedures", params={"patient_id": PATIENT["id"]}),
        cluster.http.get(f"/{PATIENT['id']}"),
    ]
    assert all(each.is_client_error for each in wrong_calls)

    records = [record for topic in TOPICS for record in cluster.topics.read(topic)]
    places = {
        "errors": "".join(each.text for each in wrong_calls).encode(),
        "logs": b"".join(log.read_bytes() for log in cluster.folder.glob("*.log")),
        "metrics": "".join(cluster[name].metrics() for name in SERVICES).encode(),
        "Triton's metrics": metrics_at(cluster["triton"].metrics_port).encode(),
        "topics": b"".join(record.key + (record.value or b"") for record in records),
        "storage keys": "".join(cluster["s3"].files().find("recordings")).encode(),
    }
    for name in ("logs", "topics", "storage keys"):
        assert uploaded.encode() in places[name]
    assert b"endoparse_calls_total{" in places["metrics"]
    assert [name for name, content in places.items() if b"SECRET" in content] == []
    assert [name for name, content in places.items() if b"Secret" in content] == []


def test_topics_forget_frames_within_six_hours(cluster, short):
    cluster.report(short.submit(cluster))

    for topic in TOPICS:
        settings = cluster.topics.settings(topic)
        assert int(settings["retention.ms"]) + int(settings["segment.ms"]) == 6 * 3_600_000


def channel_to(cluster, name):
    credentials = internal_credentials(cluster.client_settings())
    return grpc.secure_channel(f"127.0.0.1:{cluster[name].port}", credentials)


def services_at(channel, metadata):
    request = reflection_pb2.ServerReflectionRequest(list_services="")
    stub = reflection_pb2_grpc.ServerReflectionStub(channel)
    (answer,) = stub.ServerReflectionInfo(iter([request]), metadata=metadata)
    return {each.name for each in answer.list_services_response.service}


@pytest.mark.parametrize("name", INTERNAL)
def test_an_internal_service_answers_only_health_without_its_token(cluster, name):
    token = (("authorization", f"Bearer {cluster.settings['internal_token']}"),)
    services = [*PUBLIC_SERVICES, *internal_pb2.DESCRIPTOR.services_by_name.values()]
    with channel_to(cluster, name) as channel:
        health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        served = services_at(channel, token)
        paths = [
            f"/{service.full_name}/{method.name}"
            for service in services
            for method in service.methods
            if service.full_name in served
        ]
        assert health.status == health.SERVING
        assert bool(paths) == (name != "embedding")
        for path in [*paths, "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"]:
            # The administrator's key is valid only at the gateway, not at the services behind it.
            for metadata in ((), cluster.metadata):
                with pytest.raises(grpc.RpcError) as refusal:
                    list(channel.stream_stream(path)(iter([b""]), metadata=metadata))
                assert refusal.value.code() is grpc.StatusCode.UNAUTHENTICATED, path


def test_an_internal_service_refuses_a_client_with_no_certificate(cluster):
    credentials = grpc.ssl_channel_credentials(cluster.certificates.ca.read_bytes())
    with grpc.secure_channel(f"127.0.0.1:{cluster['report'].port}", credentials) as channel:
        with pytest.raises(grpc.RpcError) as refusal:
            health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        assert refusal.value.code() is grpc.StatusCode.UNAVAILABLE
