import copy

import pytest

from tests.k8s.api_server import api_server
from tests.k8s.manifests import OVERLAYS, built

pytestmark = pytest.mark.xdist_group("api-server")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("kubernetes")) as running:
        yield running


@pytest.fixture(scope="module", params=OVERLAYS)
def applied(server, request):
    """All but KEDA's objects, whose definitions the server lacks. test_scaling.py has those."""
    overlay = built(request.param)
    objects = [each for each in overlay.objects if not each["apiVersion"].startswith("keda.sh/")]
    # Twice, as an operator would: the second time, nothing may be immutable.
    for _ in range(2):
        done = server.kubectl("apply", "--validate=strict", objects=objects)
        assert done.returncode == 0, done.stderr
    yield overlay
    server.kubectl("delete", "deployments,statefulsets,jobs", "--all", "--wait=false")


def make_pods(overlay):
    """As the controllers would make them. Pod Security refuses pods, and not their templates."""
    pods = {}
    for name, workload in overlay.by_kind("Deployment", "StatefulSet", "Job").items():
        pod = copy.deepcopy(workload["spec"]["template"]) | {"apiVersion": "v1", "kind": "Pod"}
        pod["metadata"]["name"] = name
        for claim in workload["spec"].get("volumeClaimTemplates", []):
            source = {"persistentVolumeClaim": {"claimName": f"{name}-0"}}
            pod["spec"]["volumes"].append({"name": claim["metadata"]["name"], **source})
        pods[name] = pod
    return pods


def test_a_pod_from_each_template_is_admitted(server, applied):
    pods = make_pods(applied)

    done = server.kubectl("create", "--dry-run=server", objects=list(pods.values()))

    assert done.returncode == 0, done.stderr
    assert done.stdout.count("created") == len(pods) >= 7


def test_the_namespace_refuses_a_pod_that_is_less_than_restricted(server, applied):
    pod = make_pods(applied)["triton"]
    del pod["spec"]["initContainers"][0]["securityContext"]["capabilities"]

    done = server.kubectl("create", "--dry-run=server", objects=[pod])

    assert done.returncode == 1
    assert 'violates PodSecurity "restricted' in done.stderr


def test_a_misspelt_field_is_refused(server, applied):
    deployment = copy.deepcopy(applied.by_kind("Deployment")["report"])
    deployment["spec"]["minReadySecond"] = 1

    done = server.kubectl("apply", "--validate=strict", objects=[deployment])

    assert done.returncode == 1
    assert "minReadySecond" in done.stderr
