import re

import pytest

from endoparse import Procedure, Request
from endoparse.models.bundle import load_bundle
from endoparse_api import LiveClient
from tests.support.features import assert_same_features
from tests.support.phantoms import SHORT_COLONOSCOPY, assert_matches_script
from tests.support.servers import metrics_at


def triton_count(cluster, name, model):
    served = load_bundle(model).served_name
    return float(
        re.search(
            rf'{name}{{model="{served}".*}} (\S+)', metrics_at(cluster["triton"].metrics_port)
        )[1]
    )


@pytest.mark.parametrize("name", ["real_clip", "colonoscopy", "egd"])
def test_the_cluster_gives_the_report_of_analyze(cluster, name, request):
    case = request.getfixturevalue(name)
    before = triton_count(cluster, "nv_inference_count", case.model)

    report = cluster.report(case.submit(cluster))

    assert report == case.report
    assert report.segments
    encoded = triton_count(cluster, "nv_inference_count", case.model) - before
    assert encoded >= 5 * report.duration_seconds - 1


def test_stored_features_are_served_and_analysed_again_without_triton(cluster, short, phantom):
    cluster.report(procedure_id := short.submit(cluster))
    before = triton_count(cluster, "nv_inference_count", "phantom")

    cluster.http.post(f"/v1/procedures/{procedure_id}/analyses").raise_for_status()

    assert cluster.report(procedure_id) == short.report
    assert cluster.client.get(procedure_id).report_revision == 2
    assert triton_count(cluster, "nv_inference_count", "phantom") == before
    local = phantom.run([short.video], Request(Procedure.COLONOSCOPY)).encoded
    assert_same_features(cluster.client.features(procedure_id), local)
    assert not cluster.client.features(procedure_id, only_safe=True).features[:20].any()


def test_pictures_are_cut_from_the_recording_in_s3(cluster, short):
    procedure_id = short.submit(cluster)
    cluster.report(procedure_id)

    page = cluster.client.export(procedure_id, "html").decode()

    assert len(short.report.key_frames) == 3
    assert page.count("data:image/jpeg") == 3 + len(short.report.storyboard)


def test_a_live_room_finishes_while_files_are_backed_up(cluster, colonoscopy, live_frames):
    files = [colonoscopy.submit(cluster) for _ in range(12)]
    room = cluster.submit(None)

    with LiveClient(cluster.channel, room, cluster.token) as live:
        for frame in live_frames:
            live.send(*frame)

    assert_matches_script(cluster.report(room), SHORT_COLONOSCOPY)
    assert cluster.client.get(files[-1]).state == "processing"
    for procedure_id in files:
        cluster.client.delete(procedure_id)
