import json
import re

import pytest
import yaml
from prometheus_client import REGISTRY
from prometheus_client.metrics import MetricWrapperBase

from endoparse_api.errors import ErrorReason
from endoparse_api.resources.deliveries import DeliveryState
from endoparse_runtime.messaging.bus import Lane
from endoparse_runtime.monitoring import metrics
from tests.k8s.manifests import built, run, tool
from tests.support.checkout import ROOT

FOLDER = ROOT / "k8s" / "monitoring"
RULES = yaml.safe_load((FOLDER / "alerts.yaml").read_text())["groups"][0]["rules"]
PANELS = json.loads((FOLDER / "dashboard.json").read_text())["panels"]
QUERIES = {each["alert"]: each["expr"] for each in RULES} | {
    panel["title"]: panel["targets"][0]["expr"].replace("$__rate_interval", "5m")
    for panel in PANELS
}
# prometheus.yaml adds these to every series.
SCRAPED = {"job", "service", "instance"}
SELECTOR = re.compile(r"\b((?:endoparse|process)_\w+|up\b)(?:\{(.*?)\})?")


@pytest.fixture(scope="module")
def exported():
    """The labels of each series, from what the metrics' own classes write."""
    found = {sample.name: set() for family in REGISTRY.collect() for sample in family.samples}
    for metric in vars(metrics).values():
        if isinstance(metric, MetricWrapperBase) and (labels := metric._labelnames):
            metric.labels(*labels)
            (family,) = metric.collect()
            found |= {sample.name: set(sample.labels) for sample in family.samples}
            metric.remove(*labels)
    return found | {"up": set()}


def unknown_in(query, exported):
    unknown, labels = set(), set(SCRAPED)
    for name, matchers in SELECTOR.findall(query):
        own = exported.get(name, set())
        unknown |= {name} - exported.keys() | set(
            re.findall(r'(\w+)=~?"', matchers)
        ) - own - SCRAPED
        labels |= own
    return unknown | set(re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query)))) - labels


def test_the_rules_fire_when_they_should_and_not_otherwise():
    cases = yaml.safe_load((FOLDER / "alerts.test.yaml").read_text())["tests"]
    checks = [each for case in cases for each in case["alert_rule_test"]]

    assert "SUCCESS" in run(tool("promtool"), "test", "rules", FOLDER / "alerts.test.yaml")
    assert {(each["alertname"], "exp_alerts" in each) for each in checks} == {
        (each["alert"], fires) for each in RULES for fires in (True, False)
    }


def test_prometheus_reads_every_query(tmp_path):
    rules = [{"record": f"query_{n}", "expr": each} for n, each in enumerate(QUERIES.values())]
    (file := tmp_path / "queries.yaml").write_text(
        yaml.dump({"groups": [{"name": "queries", "rules": rules}]})
    )

    assert f"{len(RULES) + len(PANELS)} rules" in run(tool("promtool"), "check", "rules", file)


def test_prometheus_reads_the_scrape_job(tmp_path):
    config = yaml.safe_load((FOLDER / "prometheus.yaml").read_text())
    config["rule_files"] = [str(FOLDER / each) for each in config["rule_files"]]
    # Debian builds promtool without Kubernetes discovery.
    del config["scrape_configs"][0]["kubernetes_sd_configs"]
    (file := tmp_path / "prometheus.yaml").write_text(yaml.dump(config))

    assert f"{len(RULES)} rules" in run(tool("promtool"), "check", "config", file)


@pytest.mark.parametrize("name", QUERIES)
def test_a_query_names_only_metrics_and_labels_that_are_exported(name, exported):
    assert SELECTOR.search(QUERIES[name])
    assert unknown_in(QUERIES[name], exported) == set()


def test_a_name_that_is_not_exported_would_be_noticed(exported):
    query = 'sum by (room) (endoparse_samples_total{step="x"} + endoparse_samples)'

    assert unknown_in(query, exported) == {"room", "step", "endoparse_samples"}


def test_ingest_scales_on_a_metric_that_is_exported(exported):
    (trigger,) = built("gpu").by_kind("ScaledObject")["ingest"]["spec"]["triggers"]

    assert SELECTOR.search(trigger["metadata"]["query"])[1] in exported


def test_the_values_that_queries_match_are_ones_that_the_services_give():
    text = " ".join(QUERIES.values())

    assert set(re.findall(r"\b[A-Z_]{4,}\b", text)) <= set(ErrorReason)
    assert set(re.findall(r'state="(\w+)"', text)) <= set(DeliveryState)
    assert set(re.findall(r'lane="(\w+)"', text)) <= set(Lane)
    assert set(map(float, re.findall(r'\ble="(.+?)"', text))) <= set(metrics.DELAY._upper_bounds)


def test_the_runbook_has_every_alert_and_metric(exported):
    runbook = (ROOT / "docs/guides/runbook.md").read_text()
    ours = {each for each in exported if each.startswith("endoparse_")}
    names = [each for each in ours if not each.endswith(("_created", "_bucket", "_count", "_sum"))]

    assert [each for each in (*names, *(r["alert"] for r in RULES)) if each not in runbook] == []
