"""Chooses the checks for the named services, and runs them in parallel with one deadline."""

import threading
import time
from collections.abc import Collection, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path

from endoparse_cli.doctor import bundles, database, destinations, oidc, peers, storage
from endoparse_cli.doctor import settings as settings_check
from endoparse_cli.doctor.result import MISSING_CLIENT, Check, CheckResult
from endoparse_cli.doctor.secret_masking import mask_secrets
from endoparse_runtime.settings import ServiceSettings

_PEERS = {
    "gateway": ("ingest", "report"),
    "ingest": ("temporal", "report"),
    "embedding": ("report",),
    "temporal": ("report",),
    "report": ("ingest", "temporal"),
}


def run_checks(
    services: Collection[str], data_dir: Path | None, timeout_seconds: float
) -> Iterator[tuple[str, CheckResult]]:
    """Yield each result with the name of what was checked. Empty `services` means `serve`."""
    for subject, (text, fix) in _run_unmasked(services, data_dir, timeout_seconds):
        yield subject, CheckResult(mask_secrets(text), fix and mask_secrets(fix))


def _run_unmasked(
    services: Collection[str], data_dir: Path | None, timeout_seconds: float
) -> Iterator[tuple[str, CheckResult]]:
    settings, results = settings_check.read(services)
    yield from (("settings", each) for each in results)
    if settings is None:
        return
    if data_dir:
        settings = settings.model_copy(update={"data_dir": data_dir})
    checks = _cluster_checks(services) if services else _serve_checks()
    running = {subject: _CheckThread(check, settings) for subject, check in checks.items()}
    deadline = time.monotonic() + timeout_seconds
    for subject, each in running.items():
        yield from ((subject, result) for result in each.results(deadline))


def _serve_checks() -> dict[str, Check]:
    return {
        "bundles": bundles.check_for_serve,
        "database": database.check_for_serve,
        "storage": storage.check_for_serve,
        "oidc": oidc.check,
        "destinations": destinations.check,
    }


def _cluster_checks(services: Collection[str]) -> dict[str, Check]:
    """Check only what these services use, since network policies may block everything else."""
    checks: dict[str, Check] = {}
    named = set(services)
    if named & {"temporal", "report"}:
        checks["bundles"] = bundles.check
    if owners := [each for each in database.OWNERS if each in named]:
        checks["database"] = partial(database.check, owners)
    if "ingest" in named:
        checks["storage"] = storage.check
    if named - {"gateway"}:
        checks["kafka"] = _import_cluster_check("kafka")
    if "embedding" in named:
        checks["triton"] = _import_cluster_check("triton")
    for peer in sorted({peer for each in named for peer in _PEERS.get(each, ())}):
        checks[peer] = partial(peers.check, peer)
    if "gateway" in named:
        checks["oidc"] = oidc.check
    if "report" in named:
        checks["destinations"] = destinations.check
    return checks


def _import_cluster_check(module: str) -> Check:
    try:
        check: Check = import_module(f"{__package__}.{module}").check
    except ModuleNotFoundError:
        return lambda _: iter([MISSING_CLIENT])
    return check


class _CheckThread:
    """A check on a daemon thread, so that one that hangs cannot keep the process from exiting."""

    def __init__(self, check: Check, settings: ServiceSettings) -> None:
        self._results: list[CheckResult] = []
        self._thread = threading.Thread(target=self._run, args=(check, settings), daemon=True)
        self._thread.start()

    def results(self, deadline: float) -> list[CheckResult]:
        self._thread.join(max(0, deadline - time.monotonic()))
        if self._thread.is_alive():
            fix = "check its address, and that no firewall or network policy drops the traffic"
            return [*self._results, CheckResult("no answer in time", fix)]
        return self._results

    def _run(self, check: Check, settings: ServiceSettings) -> None:
        try:
            for result in check(settings):
                self._results.append(result)
        except Exception as error:
            # Give only the error's type, since another library's message could quote a secret.
            text = f"the check failed with {type(error).__name__}"
            self._results.append(CheckResult(text, "check its settings and TLS files"))
