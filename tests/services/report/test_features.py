"""Reading stored features, and analysing again from them."""

import shutil

import numpy as np
import pytest

from endoparse import Procedure, Request
from endoparse.models.bundle import load_bundle
from endoparse.models.encoded_recording import EncodedRecording
from endoparse_api import ApiError, Client
from endoparse_api.v1.features_pb2 import GetWholeFeaturesRequest
from endoparse_api.v1.features_pb2_grpc import FeatureServiceStub
from endoparse_api.v1.pipeline_pb2 import End, Run
from endoparse_temporal.feature_store import NewFeatures, write_features
from tests.support.features import assert_same_features, made_up_features
from tests.support.problems import assert_problem


def test_each_role_gets_the_features_of_the_video_that_it_may_see(hospital, short, phantom):
    hospital.report(procedure_id := short.submit(hospital))
    mark = {"label": "outside", "start_seconds": 20, "end_seconds": 22}
    edit = {"etag": "r1", "statements": {"added": [mark]}}
    hospital.http.post(f"/v1/procedures/{procedure_id}/revisions", json=edit).raise_for_status()

    whole = hospital.client.features(procedure_id)
    with Client(hospital.url, hospital.new_key("review")) as reviewer:
        safe = reviewer.features(procedure_id, "phantom")

    assert_same_features(whole, phantom.run([short.video], Request(Procedure.COLONOSCOPY)).encoded)
    assert_same_features(safe, hospital.client.features(procedure_id, only_safe=True))
    shown = safe.observations.recorded
    # The scope enters at 4 s and leaves at 36 s. Each time outside has a margin of 2 s.
    assert [second for second in range(1, 40, 2) if shown[5 * second]] == [
        7,
        9,
        11,
        13,
        15,
        17,
        25,
        27,
        29,
        31,
        33,
    ]
    assert np.array_equal(safe.features[shown], whole.features[shown])
    assert not safe.features[~shown].any()
    assert not safe.is_whole
    audited = hospital.http.get("/v1/audit", params={"target": procedure_id}).json()["records"]
    actions = sorted(each["action"] for each in audited if each["action"].startswith("features"))
    assert actions == ["features.read", "features.read", "features.read_whole"]


def test_features_that_are_not_stored_are_refused_with_the_reason(serve, completed):
    def get(procedure_id, **query):
        return serve.http.get(f"/v1/procedures/{procedure_id}/whole-features", params=query)

    assert_problem(get(completed, model="starter"), 409, "NO_FEATURES", "endoparse backfill")
    assert_problem(get(completed, model="unknown"), 422, "INVALID_ARGUMENT", "model")
    assert_problem(get(serve.submit(None)), 409, "NO_FEATURES")
    serve.client.delete(completed)
    with pytest.raises(ApiError, match="no such procedure"):
        serve.client.features(completed)
    assert not {name for name in serve.tables_that_hold(completed) if "feature" in name}


def test_large_features_reach_a_grpc_client_that_has_the_default_limits(serve, completed):
    large = made_up_features(load_bundle("starter"), 1000, embedding_size=2048)
    with serve.database.writing() as connection:
        new = NewFeatures(large.encoder_sha256, End(), large.to_bytes())
        write_features(connection, Run(procedure_id=completed, number=2, sample_rate_hz=5), new)

    request = GetWholeFeaturesRequest(procedure_id=completed)
    chunks = list(FeatureServiceStub(serve.channel).GetWholeFeatures(request))

    content = b"".join(each.content for each in chunks)
    assert len(content) == chunks[0].size_bytes > 8e6
    assert_same_features(EncodedRecording.from_bytes(content), large)
    serve.client.delete(completed)


def test_analysing_again_needs_the_video_only_for_another_encoder(serve, short, completed):
    shutil.rmtree(serve.data_dir / "recordings" / completed / "parts")
    url = f"/v1/procedures/{completed}/analyses"

    serve.http.post(url).raise_for_status()
    assert serve.report(completed) == short.report
    assert serve.client.get(completed).report_revision == 2

    serve.http.post(url, json={"model": "starter"}).raise_for_status()
    assert serve.finished(completed).error.reason == "RECORDING_LOST"
