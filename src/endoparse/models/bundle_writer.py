"""Writing a bundle's folder: its manifest, model files, model card and Triton configuration."""

import hashlib
import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from endoparse.models.bundle import MANIFEST_NAME, Bundle, BundleInfo, load_bundle, manifest_digest
from endoparse.models.evidence import TIMELY_SECONDS, unmet_requirement
from endoparse.models.manifest import Manifest, ModelFile

_TEMPLATES = Environment(  # noqa: S701 (Markdown and protobuf text, not HTML)
    loader=PackageLoader("endoparse.models"),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.globals.update(shortfall=unmet_requirement, timely_seconds=TIMELY_SECONDS)


def describe_file(path: str, content: bytes) -> ModelFile:
    return ModelFile(path=path, sha256=hashlib.sha256(content).hexdigest())


def generated_files(bundle: BundleInfo) -> dict[str, str]:
    """The text of the files that follow from the manifest, by name."""
    return {
        name: _TEMPLATES.get_template(f"{name}.jinja").render(
            bundle=bundle, manifest=bundle.manifest
        )
        for name in ("config.pbtxt", "MODEL_CARD.md")
    }


def save_bundle(manifest: Manifest, files: Mapping[str, bytes], repository: Path) -> Bundle:
    """Write `repository/NAME-DIGEST`. `files` are the model files and any others, by path."""
    manifest_json = manifest.model_dump_json(indent=1) + "\n"
    bundle = BundleInfo(manifest, manifest_digest(manifest_json))
    texts = {MANIFEST_NAME: manifest_json, **generated_files(bundle)}
    contents = {**files, **{name: text.encode() for name, text in texts.items()}}
    # The folder gets its name last, so that a server that watches the repository, or a killed
    # command, never leaves or finds half a bundle.
    unfinished, target = repository / f".{uuid.uuid4().hex}", repository / bundle.served_name
    try:
        for path, content in contents.items():
            (unfinished / path).parent.mkdir(parents=True, exist_ok=True)
            (unfinished / path).write_bytes(content)
        if target.exists():
            shutil.copytree(unfinished, target, dirs_exist_ok=True)
        else:
            unfinished.rename(target)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)
    return load_bundle(target)
