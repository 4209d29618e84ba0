"""Reading what Kustomize makes of an overlay."""

import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import yaml

from tests.support.checkout import ROOT
from tests.support.servers import installed

OVERLAYS = sorted(each.name for each in (ROOT / "k8s" / "overlays").iterdir())
NAME_LABEL = "app.kubernetes.io/name"
CONNECTORS = ("watch", "receive", "orders")
# The ConfigMap that an operator makes.
HOSPITAL = {"time-zone": "Europe/Berlin"}


def tool(name):
    return installed("kubernetes") / "bin" / name


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def secret_named(key):
    """Stands for the value that an operator gives a key of the Secret."""
    return f"{key}-as-an-operator-would-choose-it"


class Overlay:
    def __init__(self, name, *, has_options=True):
        """The options are the lines that an operator may uncomment, such as the connectors."""
        with tempfile.TemporaryDirectory() as folder:
            overlay = shutil.copytree(ROOT / "k8s", Path(folder, "k8s")) / "overlays" / name
            if has_options:
                file = overlay / "kustomization.yaml"
                file.write_text(re.sub(r"# (- \.\./|components:)", r"\1", file.read_text()))
            text = run(tool("kustomize"), "build", overlay)
        self.objects = list(yaml.load_all(text, yaml.CSafeLoader))

    def by_kind(self, *kinds):
        return {each["metadata"]["name"]: each for each in self.objects if each["kind"] in kinds}

    @property
    def templates(self):
        workloads = self.by_kind("Deployment", "StatefulSet", "Job")
        return {name: each["spec"]["template"] for name, each in workloads.items()}

    def container(self, name):
        (only,) = self.templates[name]["spec"]["containers"]
        return only

    def variables(self, name):
        """What a kubelet would give the container, with no optional key in the Secret."""
        container, found = self.container(name), {}
        for source in container.get("envFrom", []):
            found |= self.by_kind("ConfigMap")[source["configMapRef"]["name"]]["data"]
        for each in container.get("env", []):
            if "value" in each:
                found[each["name"]] = each["value"]
            elif asked := each["valueFrom"].get("configMapKeyRef"):
                found[each["name"]] = HOSPITAL[asked["key"]]
            else:
                secret = each["valueFrom"]["secretKeyRef"]
                # An empty value counts as none, and still has its name checked.
                found[each["name"]] = "" if secret.get("optional") else secret_named(secret["key"])
        return found

    def arguments(self, name):
        """The container's arguments, with each $(VARIABLE) replaced as a kubelet would."""
        variables = self.variables(name)
        written = self.container(name)["args"]
        return [re.sub(r"\$\((\w+)\)", lambda found: variables[found[1]], each) for each in written]


built = cache(Overlay)


def selects(selector, labels):
    terms = selector.get("matchExpressions", [])
    assert {each["operator"] for each in terms} <= {"In"}
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        labels.get(each["key"]) in each["values"] for each in terms
    )
