"""What the connectors' manifests must agree on. test_commands.py starts the connectors."""

from urllib.parse import urlsplit

import pytest

from tests.k8s.manifests import CONNECTORS, NAME_LABEL, OVERLAYS, built


@pytest.mark.parametrize("name", OVERLAYS)
def test_an_overlay_has_no_connector_unless_the_operator_asks(name):
    shipped = built(name, has_options=False)

    assert built(name).templates.keys() - shipped.templates.keys() == set(CONNECTORS)


@pytest.mark.parametrize("name", CONNECTORS)
def test_a_connector_calls_the_gateway_and_holds_no_secret_of_the_services(overlay, name):
    server = urlsplit(overlay.variables(name)["SERVER_URL"])
    gateway = overlay.by_kind("Service")[server.hostname]["spec"]
    sources = [each.get("valueFrom", {}) for each in overlay.container(name)["env"]]
    volumes = overlay.templates[name]["spec"]["volumes"]

    assert {"name": "http", "port": server.port} in gateway["ports"]
    assert (server.scheme == "https") == ("ENDOPARSE_TLS_CERT_FILE" in overlay.variables("gateway"))
    assert [each["secretKeyRef"] for each in sources if "secretKeyRef" in each] == [
        {"name": "connectors", "key": f"{name}-token"}
    ]
    mounted = {each["secret"]["secretName"] for each in volumes if "secret" in each}
    assert mounted <= {"authorities", f"{name}-tls"}


@pytest.mark.parametrize("name", CONNECTORS)
def test_state_is_on_a_volume_that_one_pod_uses_at_a_time(overlay, name):
    deployment, container = overlay.by_kind("Deployment")[name]["spec"], overlay.container(name)
    volumes = {each["name"]: each for each in deployment["template"]["spec"]["volumes"]}
    (state,) = [
        volumes[each["name"]]
        for each in container["volumeMounts"]
        if f"--state-dir={each['mountPath']}" in container["args"]
    ]

    assert state["persistentVolumeClaim"]["claimName"] in overlay.by_kind("PersistentVolumeClaim")
    assert (deployment["replicas"], deployment["strategy"]) == (1, {"type": "Recreate"})


@pytest.mark.parametrize("name", CONNECTORS)
def test_probes_and_services_lead_to_where_the_connector_listens(overlay, name):
    container = overlay.container(name)
    ports = {each["name"]: each["containerPort"] for each in container["ports"]}

    health_port = ports.pop("health")
    assert f"--health-address=0.0.0.0:{health_port}" in container["args"]
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert container[probe]["grpc"]["port"] == health_port
    for port_name, port in ports.items():
        assert f"--port={port}" in container["args"]
        assert overlay.by_kind("Service")[name]["spec"] == {
            "selector": {NAME_LABEL: name},
            "ports": [{"name": port_name, "port": port}],
        }
