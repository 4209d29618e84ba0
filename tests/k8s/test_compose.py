"""Compose gives each service what the trial overlay does, which test_commands.py checks."""

import json
import os
import subprocess

import pytest

from tests.k8s.manifests import CONNECTORS, HOSPITAL, built, run, secret_named, tool
from tests.support.checkout import ROOT
from tests.support.systems import SERVICES

ASKED_FOR = {
    key.upper().replace("-", "_"): secret_named(key)
    for key in ("internal-token", "admin-key", "database-password")
} | {"TIME_ZONE": HOSPITAL["time-zone"]}
WITH_CONNECTORS = {"COMPOSE_PROFILES": ",".join(CONNECTORS)} | {
    f"{name.upper()}_TOKEN": secret_named(f"{name}-token") for name in CONNECTORS
}


def config_command():
    """It never reads a developer's own .env, and needs no Docker engine."""
    files = ["--file", ROOT / "compose.yaml", "--env-file", os.devnull]
    return [tool("docker-compose"), *files, "config", "--format=json"]


@pytest.fixture(scope="module")
def services():
    return json.loads(run(*config_command(), env=ASKED_FOR | WITH_CONNECTORS))["services"]


@pytest.mark.parametrize("name", [*SERVICES, "migrate"])
def test_a_service_has_the_command_and_settings_of_the_trial(services, name):
    trial = built("trial")

    assert services[name]["command"] == trial.container(name)["args"]
    assert services[name]["environment"] == {k: v for k, v in trial.variables(name).items() if v}


@pytest.mark.parametrize("name", ["triton", "kafka", "postgres"])
def test_a_server_is_that_of_the_trial_and_closed_to_the_outside(services, name):
    container = built("trial").container(name)

    assert services[name]["image"] == container["image"]
    assert set(services[name]["entrypoint"] or []) <= set(container.get("command", []))
    assert not services[name]["networks"].keys() & services["gateway"]["networks"].keys()


@pytest.mark.parametrize("name", CONNECTORS)
def test_a_connector_is_that_of_the_trial_and_reaches_the_gateway_alone(services, name):
    trial, connector = built("trial"), services[name]
    mounts = {each["mountPath"] for each in trial.container(name)["volumeMounts"]}
    neighbours = {k for k, v in services.items() if "connectors" in v.get("networks", {})}

    assert connector["command"] == [each for each in trial.arguments(name) if "health" not in each]
    assert connector["environment"] == trial.variables(name)
    assert {each["target"] for each in connector["volumes"]} | {*connector["tmpfs"]} == mounts
    assert (connector["read_only"], list(connector["networks"])) == (True, ["connectors"])
    assert neighbours == {"gateway", *CONNECTORS}


def test_no_connector_starts_unasked():
    assert not json.loads(run(*config_command(), env=ASKED_FOR))["services"].keys() & CONNECTORS


def test_only_the_gateway_and_the_listeners_are_published_and_only_on_loopback(services):
    published = [(k, port["host_ip"]) for k, v in services.items() for port in v.get("ports", [])]

    assert set(published) == {(name, "127.0.0.1") for name in ("gateway", "receive", "orders")}


@pytest.mark.parametrize("name", ASKED_FOR)
def test_neither_a_secret_nor_the_time_zone_has_a_default(name):
    others = {key: value for key, value in ASKED_FOR.items() if key != name}

    done = subprocess.run(config_command(), env=others, capture_output=True, text=True)

    assert done.returncode == 1
    assert name in done.stderr
