"""KEDA's objects, against Python models that are generated from its resource definitions."""

import pytest

from endoparse_runtime.messaging.bus import EMBEDDINGS, FRAMES, Lane
from endoparse_runtime.messaging.kafka_bus import COMMIT_SECONDS
from endoparse_runtime.settings import ServiceSettings
from tests.k8s.manifests import built

DEFAULTS = ServiceSettings.model_construct()


def test_each_field_is_one_that_keda_defines():
    # It takes a second to import, which collecting the other tests should not wait for.
    from cloudcoil.models.keda import v1alpha1

    objects = [each for each in built("gpu").objects if each["apiVersion"] == "keda.sh/v1alpha1"]

    assert len(objects) == 4
    for each in objects:
        # A model drops a field that it does not know.
        parsed = getattr(v1alpha1, each["kind"]).model_validate(each)
        assert parsed.model_dump(mode="json", by_alias=True, exclude_unset=True) == each


@pytest.mark.parametrize(("name", "topic_pair"), [("embedding", FRAMES), ("temporal", EMBEDDINGS)])
def test_a_consumer_scales_on_a_lag_that_its_topics_can_reach(name, topic_pair):
    overlay = built("gpu")
    scaled, variables = overlay.by_kind("ScaledObject")[name]["spec"], overlay.variables(name)
    triggers = [each["metadata"] for each in scaled["triggers"]]

    topics = {f"{DEFAULTS.kafka_prefix}.{topic_pair.topic(lane)}" for lane in Lane}
    assert {(each["topic"], each["consumerGroup"]) for each in triggers} == {(t, t) for t in topics}
    assert scaled["maxReplicaCount"] <= DEFAULTS.kafka_partitions
    assert all(variables[each["bootstrapServersFromEnv"]] for each in triggers)
    limits = {each["topic"].rpartition(".")[2]: int(each["lagThreshold"]) for each in triggers}
    # The most messages that one ingest replica can leave unread, at 32 samples a message.
    assert limits[Lane.BULK] < DEFAULTS.decode_workers * DEFAULTS.window_samples / 32
    # The messages that 40 rooms send between two commits. KEDA counts them as lag although read.
    assert limits[Lane.LIVE] >= 40 * 5 * COMMIT_SECONDS


def test_an_apply_does_not_reset_a_count_that_keda_keeps():
    overlay = built("gpu")
    scaled = overlay.by_kind("ScaledObject").values()
    deployments = overlay.by_kind("Deployment").items()

    assert {each["spec"]["scaleTargetRef"]["name"] for each in scaled} == {
        name for name, each in deployments if "replicas" not in each["spec"]
    }
