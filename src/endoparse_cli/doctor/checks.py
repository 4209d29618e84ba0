"""Choosing the checks for a service, and running them side by side against one deadline."""

import threading
import time
from collections.abc import Collection, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path

from endoparse_cli.doctor import bundles, database, destinations, oidc, peers, storage
from endoparse_cli.doctor import settings as settings_check
from endoparse_cli.doctor.finding import Check, Finding
from endoparse_cli.doctor.secret_masking import without_secrets
from endoparse_runtime.settings import ServiceSettings

_PEERS = {
    "gateway": ("ingest", "report"),
    "ingest": ("temporal", "report"),
    "report": ("ingest", "temporal"),
}


def run_checks(
    services: Collection[str], data_dir: Path | None, timeout_seconds: float
) -> Iterator[tuple[str, Finding]]:
    """Each subject with a finding about it. No services means `serve`."""
    for subject, (text, fix) in _examine(services, data_dir, timeout_seconds):
        yield subject, Finding(without_secrets(text), fix and without_secrets(fix))


def _examine(
    services: Collection[str], data_dir: Path | None, timeout_seconds: float
) -> Iterator[tuple[str, Finding]]:
    settings, findings = settings_check.read(services)
    yield from (("settings", each) for each in findings)
    if settings is None:
        return
    if data_dir:
        settings = settings.model_copy(update={"data_dir": data_dir})
    checks = _for_cluster(services) if services else _for_serve()
    running = {subject: _Running(check, settings) for subject, check in checks.items()}
    deadline = time.monotonic() + timeout_seconds
    for subject, each in running.items():
        yield from ((subject, finding) for finding in each.findings(deadline))


def _for_serve() -> dict[str, Check]:
    return {
        "bundles": bundles.check_for_serve,
        "database": database.check_for_serve,
        "storage": storage.check_for_serve,
        "oidc": oidc.check,
        "destinations": destinations.check,
    }


def _for_cluster(services: Collection[str]) -> dict[str, Check]:
    """Only what these services reach, since network policies may close off the rest."""
    checks: dict[str, Check] = {}
    named = set(services)
    if named & {"temporal", "report"}:
        checks["bundles"] = bundles.check
    if owners := [each for each in database.OWNERS if each in named]:
        checks["database"] = partial(database.check, owners)
    if "ingest" in named:
        checks["storage"] = storage.check
    if named - {"gateway"}:
        checks["kafka"] = _from_the_cluster_extra("kafka")
    if "embedding" in named:
        checks["triton"] = _from_the_cluster_extra("triton")
    for peer in sorted({peer for each in named for peer in _PEERS.get(each, ())}):
        checks[peer] = partial(peers.check, peer)
    if "gateway" in named:
        checks["oidc"] = oidc.check
    if "report" in named:
        checks["destinations"] = destinations.check
    return checks


def _from_the_cluster_extra(module: str) -> Check:
    try:
        check: Check = import_module(f"{__package__}.{module}").check
    except ModuleNotFoundError:
        missing = Finding("its client is not installed", "install endoparse[cluster]")
        return lambda _: iter([missing])
    return check


class _Running:
    """A check on a thread that the process does not wait for at its exit."""

    def __init__(self, check: Check, settings: ServiceSettings) -> None:
        self._found: list[Finding] = []
        self._thread = threading.Thread(target=self._run, args=(check, settings), daemon=True)
        self._thread.start()

    def findings(self, deadline: float) -> list[Finding]:
        self._thread.join(max(0, deadline - time.monotonic()))
        if self._thread.is_alive():
            fix = "check its address, and that no firewall or network policy drops the traffic"
            return [*self._found, Finding("no answer in time", fix)]
        return self._found

    def _run(self, check: Check, settings: ServiceSettings) -> None:
        try:
            for finding in check(settings):
                self._found.append(finding)
        except Exception as error:
            # Another library's message could quote anything.
            text = f"the check broke off with {type(error).__name__}"
            self._found.append(Finding(text, "check its settings and TLS files"))
