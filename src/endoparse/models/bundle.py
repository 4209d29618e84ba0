"""Finding and opening a bundle: one model folder of a Triton repository."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from endoparse.errors import Cause, RefusedError
from endoparse.models.manifest import Manifest, ModelFile, TemporalSpec
from endoparse.timeline.labels import Procedure

MANIFEST_NAME = "manifest.json"
DEFAULT_BUNDLE = "starter"


@dataclass(frozen=True)
class BundleInfo:
    """A bundle without its model files. That is enough to build a report from tracks."""

    manifest: Manifest
    digest: str

    @property
    def served_name(self) -> str:
        return served_name(self.manifest.name, self.digest)

    @property
    def encoder_id(self) -> str:
        """The same for all bundles that have the same encoder, and feed it the same pictures."""
        encoder = self.manifest.encoder
        return f"{encoder.file.sha256[:32]}.{encoder.preprocessing.side_px}px"


@dataclass(frozen=True)
class Bundle(BundleInfo):
    folder: Path

    def temporal(self, procedure: Procedure) -> TemporalSpec:
        if procedure not in self.manifest.temporal:
            message = f"the bundle {self.manifest.name} has no model for {procedure}"
            raise RefusedError(Cause.BAD_BUNDLE, message)
        return self.manifest.temporal[procedure]

    def read(self, file: ModelFile) -> bytes:
        """The file's bytes, after checking them against the checksum in the manifest."""
        try:
            content = (self.folder / file.path).read_bytes()
        except OSError as error:
            raise _refusal(self.folder, f"{file.path}: {error.strerror}") from error
        if hashlib.sha256(content).hexdigest() != file.sha256:
            raise _refusal(self.folder, f"{file.path} does not match its checksum")
        return content


def load_bundle(model: str | os.PathLike[str] = DEFAULT_BUNDLE) -> Bundle:
    """Open a shipped bundle by its name, given as a string, or any bundle by its folder."""
    shipped = {path.name.rpartition("-")[0]: path for path in shipped_repository().glob("*-*")}
    folder = shipped[model] if isinstance(model, str) and model in shipped else Path(model)
    try:
        text = (folder / MANIFEST_NAME).read_bytes()
        manifest = Manifest.model_validate_json(text)
    except OSError as error:
        names = ", ".join(sorted(shipped))
        problem = f"{MANIFEST_NAME}: {error.strerror} (the shipped bundles are {names})"
        raise _refusal(folder, problem) from error
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join([MANIFEST_NAME, *map(str, first["loc"])])
        raise _refusal(folder, f"{place}: {first['msg']}") from error
    return Bundle(manifest, manifest_digest(text), folder)


def manifest_digest(manifest_json: bytes | str) -> str:
    """A hash that identifies the bundle, since the manifest holds each model file's checksum."""
    canonical = json.dumps(json.loads(manifest_json), sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


def served_name(name: str, digest: str) -> str:
    """The bundle's folder and Triton model name, which differs between any two versions."""
    return f"{name}-{digest[:12]}"


def shipped_repository() -> Path:
    """`model_repository/`: inside the package in a wheel, at the top of a checkout."""
    package = Path(__file__).resolve().parents[1]
    in_wheel = package / "model_repository"
    return in_wheel if in_wheel.is_dir() else package.parents[1] / "model_repository"


def _refusal(folder: Path, problem: str) -> RefusedError:
    return RefusedError(Cause.BAD_BUNDLE, f"{folder} is not a usable model bundle: {problem}")
