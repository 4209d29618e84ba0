"""The services take the commands and the settings that the manifests give them."""

import os
import re
import shutil
import signal
from contextlib import ExitStack
from pathlib import Path

import pytest

from endoparse_cli.doctor import settings
from tests.k8s.manifests import CONNECTORS, built
from tests.support.processes import eventually, free_port
from tests.support.servers import Certificates
from tests.support.systems import SERVICES, Endoparse

# What docs/guides/kubernetes.md has an operator put into each Secret that is mounted.
KEY_PAIR = {"tls.crt": "cert", "tls.key": "key"}
SECRET_FILES = {
    "internal-tls": KEY_PAIR | {"ca.crt": "ca"},
    "gateway-tls": KEY_PAIR,
    "authorities": dict.fromkeys(("kafka.crt", "postgres.crt", "s3.crt", "gateway.crt"), "ca"),
    **dict.fromkeys(("receive-tls", "orders-tls"), KEY_PAIR | {"ca.crt": "ca"}),
}


def mounted(overlay, name, root):
    """The container's variables, with its volumes laid out under `root`."""
    certificates = Certificates(root)
    volumes = {each["name"]: each for each in overlay.templates[name]["spec"]["volumes"]}
    for mount in overlay.container(name)["volumeMounts"]:
        folder = Path(f"{root}{mount['mountPath']}")
        folder.mkdir(parents=True)
        if secret := volumes[mount["name"]].get("secret"):
            for file, part in SECRET_FILES[secret["secretName"]].items():
                shutil.copy(getattr(certificates, part), folder / file)
        elif config_map := volumes[mount["name"]].get("configMap"):
            for file, text in overlay.by_kind("ConfigMap")[config_map["name"]]["data"].items():
                (folder / file).write_text(text)
    variables = overlay.variables(name)
    return {k: f"{root}{v}" if v.startswith("/") else v for k, v in variables.items()}


@pytest.fixture
def faults_in(monkeypatch):
    def faults(variables, name):
        monkeypatch.setattr(os, "environ", variables)
        return [each.text for each in settings.read([name])[1] if each.fix]

    return faults


@pytest.mark.parametrize("name", SERVICES)
def test_every_setting_is_known_valid_and_enough(overlay, name, faults_in, tmp_path):
    assert faults_in(mounted(overlay, name, tmp_path / name), name) == []


def test_the_migration_has_no_setting_that_ingest_lacks(overlay):
    assert overlay.variables("migrate").items() <= overlay.variables("ingest").items()


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"ENDOPARSE_KAFKA_SERVER": "kafka:9092"}, "ENDOPARSE_KAFKA_SERVER is not a setting"),
        ({"ENDOPARSE_PORT": "tcp://10.0.0.1:8080"}, "ENDOPARSE_PORT: Input should be"),
        ({"ENDOPARSE_INTERNAL_TOKEN": ""}, "the services need a token"),
    ],
)
def test_a_wrong_setting_would_be_noticed(overlay, change, fault, faults_in, tmp_path):
    (found,) = faults_in(mounted(overlay, "ingest", tmp_path / "ingest") | change, "ingest")

    assert fault in found


def on_this_machine(overlay, name, folder):
    """Only addresses change: servers are at a closed port, and the database is a file."""
    variables, closed = mounted(overlay, name, folder / name), f"127.0.0.1:{free_port()}"
    assert variables["ENDOPARSE_DATABASE_URL"].startswith("postgresql://")
    here = {"ENDOPARSE_DATABASE_URL": f"sqlite:///{folder}/{name}.db"}
    here |= {k: closed for k in variables if k.endswith(("_ADDRESS", "_SERVERS"))}
    here |= {k: f"http://{closed}" for k in variables if k.startswith("AWS_ENDPOINT_URL")}
    here |= {"ENDOPARSE_HOST": "127.0.0.1"}
    ports = {each: free_port() for each in ("port", "grpc_port", "health_port", "metrics_port")}
    here |= {f"ENDOPARSE_{each.upper()}": str(port) for each, port in ports.items()}
    arguments = overlay.container(name)["args"]
    return Endoparse(arguments, folder / f"{name}.log", ports, variables | here)


def test_the_trial_has_the_commands_of_production():
    for name in (*SERVICES, "migrate"):
        assert built("trial").container(name)["args"] == built("gpu").container(name)["args"]


def test_each_command_starts_and_ends_cleanly_when_asked_to(tmp_path):
    overlay = built("gpu")
    with ExitStack() as stack:
        services = [on_this_machine(overlay, name, tmp_path) for name in SERVICES]
        migrate = on_this_machine(overlay, "migrate", tmp_path)
        for each in (*services, migrate):
            stack.push(each.start())

        for each in services:
            each.ready()
        eventually(lambda: not migrate.is_running or migrate.log.read_text())
        assert "waiting: Kafka is not available" in migrate.log.read_text()

        for each in services:
            each.signal(signal.SIGTERM)
        eventually(lambda: not any(each.is_running for each in services))
        assert [each.stop() for each in services] == [0] * len(SERVICES)


def connector_on_this_machine(overlay, name, folder):
    """Only addresses and folders change. The gateway is at a closed port."""
    root, ports = folder / name, {"health_port": free_port(), "grpc_port": None}
    variables = mounted(overlay, name, root)
    here = {
        r"(^|=)/": rf"\1{root}/",
        "//gateway:8080": f"//127.0.0.1:{free_port()}",
        "0.0.0.0:8081": f"127.0.0.1:{ports['health_port']}",
        "0.0.0.0": "127.0.0.1",
        r"--port=\d+": "--port=0",
    }
    arguments = overlay.arguments(name)
    for there, replacement in here.items():
        arguments = [re.sub(there, replacement, each) for each in arguments]
    return Endoparse(arguments, folder / f"{name}.log", ports, variables)


def test_each_connector_starts_is_healthy_without_a_server_and_ends_cleanly(tmp_path):
    connectors = [connector_on_this_machine(built("gpu"), name, tmp_path) for name in CONNECTORS]
    with ExitStack() as stack:
        for each in connectors:
            stack.push(each.start())

        for each in connectors:
            eventually(
                lambda each=each: re.search("(listen|watch)ing", each.ready().log.read_text())
            )
        assert [each.stop() for each in connectors] == [0] * len(CONNECTORS)
