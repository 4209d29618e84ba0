"""What an API server does not check: that names, ports and policies agree with each other."""

import re
from urllib.parse import urlsplit

import pytest

from tests.k8s.manifests import CONNECTORS, NAME_LABEL, built, selects
from tests.support.checkout import ROOT
from tests.support.systems import SERVICES

CALLERS = {
    "gateway": set(),
    "ingest": {"gateway", "report"},
    "embedding": set(),
    "temporal": {"ingest", "report"},
    "report": {"gateway", "ingest", "embedding", "temporal"},
    "triton": {"embedding"},
    "migrate": set(),
    "kafka": {"ingest", "embedding", "temporal", "report", "migrate"},
    "postgres": {"ingest", "temporal", "report", "migrate"},
}
# The connectors that listen, with the port's name and the example addresses of their senders.
LISTENERS = {"receive": ("dicom", "192.0.2.64/26"), "orders": ("mllp", "192.0.2.19/32")}


def container_ports(overlay, name):
    return {
        each["name"]: each["containerPort"] for each in overlay.container(name).get("ports", [])
    }


def pods_under(overlay, selector):
    templates = overlay.templates.items()
    return {name for name, each in templates if selects(selector, each["metadata"]["labels"])}


def openings(overlay, name):
    """Who may reach the pod, as pods, namespace labels and addresses, each with a port."""
    ports, found = container_ports(overlay, name), set()
    for policy in overlay.by_kind("NetworkPolicy").values():
        if name in pods_under(overlay, policy["spec"]["podSelector"]):
            for rule in policy["spec"].get("ingress", []):
                (peer,) = rule["from"]
                ((kind, selector),) = peer.items()
                if kind == "podSelector":
                    callers = pods_under(overlay, selector)
                else:
                    callers = selector.get("matchLabels") or [selector["cidr"]]
                opened = [ports[each["port"]] for each in rule["ports"] if each["port"] in ports]
                found |= {(caller, port) for caller in callers for port in opened}
    return found


def test_each_pod_is_open_to_its_callers_alone(overlay):
    closed = overlay.by_kind("NetworkPolicy")["closed"]["spec"]
    assert (closed["podSelector"], closed["policyTypes"]) == ({}, ["Ingress", "Egress"])
    for name in overlay.templates:
        ports = container_ports(overlay, name)
        wanted = {(caller, ports.get("grpc") or ports[name]) for caller in CALLERS.get(name, ())}
        if name in LISTENERS:
            port_name, senders = LISTENERS[name]
            wanted.add((senders, ports[port_name]))
        if "metrics" in ports:
            wanted.add(("endoparse/monitoring", ports["metrics"]))
        if name == "gateway":
            wanted |= {("endoparse/client", ports[each]) for each in ("http", "grpc")}
            wanted |= {(each, ports["http"]) for each in CONNECTORS}
        assert openings(overlay, name) == wanted, name


@pytest.mark.parametrize(
    ("server", "variable"),
    [("kafka", "ENDOPARSE_KAFKA_SERVERS"), ("postgres", "ENDOPARSE_DATABASE_URL")],
)
def test_production_lets_the_same_callers_out_to_its_servers(server, variable):
    overlay = built("gpu")
    policy = overlay.by_kind("NetworkPolicy")[f"to-{server}"]["spec"]

    assert pods_under(overlay, policy["podSelector"]) == CALLERS[server]
    assert f":{policy['egress'][0]['ports'][0]['port']}" in overlay.variables("migrate")[variable]


def test_each_address_leads_to_every_pod_of_its_service(overlay):
    variables, services = overlay.variables("ingest"), overlay.by_kind("Service")
    addresses = {
        name: f"//{variables[f'ENDOPARSE_{name.upper()}_ADDRESS']}"
        for name in ("ingest", "temporal", "report", "triton")
    }
    if "kafka" in overlay.templates:
        addresses["kafka"] = f"//{variables['ENDOPARSE_KAFKA_SERVERS']}"
        addresses["postgres"] = variables["ENDOPARSE_DATABASE_URL"]
    for name, address in addresses.items():
        place, ports = urlsplit(address), container_ports(overlay, name)
        service = services[place.hostname]["spec"]
        assert (service["clusterIP"], service["selector"]) == ("None", {NAME_LABEL: name})
        assert place.port == (ports.get("grpc") or ports[name])


@pytest.mark.parametrize("name", SERVICES)
def test_ports_and_probes_are_where_the_service_listens(overlay, name):
    variables, ports = overlay.variables(name), container_ports(overlay, name)

    assert variables["ENDOPARSE_HOST"] == "0.0.0.0"
    for port, number in ports.items():
        variable = "ENDOPARSE_PORT" if port == "http" else f"ENDOPARSE_{port.upper()}_PORT"
        assert int(variables[variable]) == number
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert overlay.container(name)[probe]["grpc"]["port"] == ports["health"]


def test_each_deployment_has_a_budget_that_lets_a_node_drain(overlay):
    budgets = overlay.by_kind("PodDisruptionBudget")
    # A connector has one pod, which a drain evicts anyway.
    for name in overlay.by_kind("Deployment").keys() - CONNECTORS:
        assert pods_under(overlay, budgets[name]["spec"]["selector"]) == {name}
        assert budgets[name]["spec"]["maxUnavailable"] == 1


def test_each_pod_is_confined_beyond_what_pod_security_asks(overlay):
    for name, template in overlay.templates.items():
        pod = template["spec"]
        assert pod["automountServiceAccountToken"] is pod["enableServiceLinks"] is False, name
        for each in pod["containers"] + pod.get("initContainers", []):
            assert each["securityContext"]["readOnlyRootFilesystem"], name
            assert each["resources"]["limits"]["memory"], name
            assert re.search(r":[\w.-]+$", each["image"]), name


@pytest.mark.parametrize("name", [*SERVICES, *CONNECTORS])
def test_no_service_starts_until_the_operator_names_the_time_zone(overlay, name):
    sources = {each["name"]: each.get("valueFrom") for each in overlay.container(name)["env"]}

    asked = {"configMapKeyRef": {"name": "hospital", "key": "time-zone"}}
    assert sources["ENDOPARSE_TIME_ZONE"] == asked
    assert "hospital" not in overlay.by_kind("ConfigMap")


def test_secrets_come_by_reference_and_the_guide_names_each(overlay):
    guide = (ROOT / "docs/guides/kubernetes.md").read_text()
    assert not overlay.by_kind("Secret")
    for name, template in overlay.templates.items():
        container = overlay.container(name)
        referred = {
            each["name"]: each["valueFrom"]["secretKeyRef"]["key"]
            for each in container.get("env", [])
            if "secretKeyRef" in each.get("valueFrom", {})
        }
        for variable, value in overlay.variables(name).items():
            assert variable in referred or not re.search("(KEY|TOKEN|PASSWORD)$", variable)
            assert "://" not in value or urlsplit(value).password is None
        volumes = template["spec"]["volumes"]
        mounted = [each["secret"]["secretName"] for each in volumes if "secret" in each]
        assert [each for each in (*referred.values(), *mounted) if f"`{each}`" not in guide] == []
