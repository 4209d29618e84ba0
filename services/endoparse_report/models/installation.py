"""Receives a bundle's zip file, checks that the bundle would work, and stores it."""

import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from endoparse.errors import Cause, RefusedError
from endoparse.models.bundle import Bundle
from endoparse_api.bundle_archive import MAX_BUNDLE_BYTES, pack_bundle, too_large, unpack_bundle
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.models import ModelState
from endoparse_report.models.registry import ModelRegistry
from endoparse_runtime.service_context import ServiceContext

_TRIAL_SECONDS = 180
# Video has no more frames than this, so a higher rate would only sample each one again.
_MAX_SAMPLE_RATE_HZ = 60


def install(
    context: ServiceContext, registry: ModelRegistry, chunks: Iterable[bytes], actor: str
) -> str:
    """Return the bundle's served name. A bundle that is refused leaves nothing behind."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as archive:
        for chunk in chunks:
            if archive.tell() + len(chunk) > MAX_BUNDLE_BYTES:
                raise too_large()
            archive.write(chunk)
        try:
            bundle = unpack_bundle(archive, Path(scratch))
        except RefusedError as error:
            if error.cause is not Cause.BAD_BUNDLE:
                raise
            # BAD_BUNDLE would say that the fault is the server's.
            raise ApiError(ErrorReason.INVALID_ARGUMENT, error.message) from error
        if problem := _find_problem(bundle, context.settings.max_message_bytes):
            message = f"{bundle.served_name} is not a usable model bundle: {problem}"
            raise ApiError(ErrorReason.INVALID_ARGUMENT, message)
        has_served_encoder = any(
            each.encoder_id == bundle.encoder_id for each in registry.configured.values()
        )
        is_ready = context.is_single_process or has_served_encoder
        # Store the files that were checked, and not whatever else the caller's zip file holds.
        with tempfile.TemporaryFile() as checked:
            pack_bundle(bundle, checked)
            checked.seek(0)
            state = ModelState.READY if is_ready else ModelState.LOADING
            registry.install(bundle, checked, state, actor)
    return bundle.served_name


def _find_problem(bundle: Bundle, max_message_bytes: int) -> str | None:
    manifest = bundle.manifest
    if not manifest.temporal:
        return "it has no network for any type of procedure"
    if manifest.sample_rate_hz > _MAX_SAMPLE_RATE_HZ:
        return f"it takes over {_MAX_SAMPLE_RATE_HZ} samples a second"
    if 3 * manifest.encoder.preprocessing.side_px**2 >= max_message_bytes:
        return "one of its pictures is larger than ENDOPARSE_MAX_MESSAGE_BYTES"
    command = [sys.executable, "-P", "-m", f"{__package__}.trial_run", str(bundle.folder)]
    try:
        trial = subprocess.run(
            command, capture_output=True, text=True, timeout=_TRIAL_SECONDS, cwd=bundle.folder
        )
    except subprocess.TimeoutExpired:
        return f"its networks did not finish a short trial in {_TRIAL_SECONDS} s"
    return (trial.stdout.strip() or "its networks crashed") if trial.returncode else None
