"""Upgrades a bundle from release 0.4.0 or earlier: `python -m endoparse_training.add_features`."""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from endoparse.arrays import Image
from endoparse.errors import RefusedError
from endoparse.models.bundle import Bundle, load_bundle
from endoparse.models.bundle_writer import describe_file, save_bundle
from endoparse.models.encoder import Encoder, encode_in_batches
from endoparse.models.onnx import Network
from endoparse.video.files.stills import read_encoder_picture
from endoparse_training.bundles.features import FEATURE_SIZE, add_features
from endoparse_training.data.files import find_files
from endoparse_training.data.still_folders import PICTURE_SUFFIXES
from endoparse_training.errors import TrainingError
from endoparse_training.trainers.phantom import PhantomTrainer
from endoparse_training.workspace import Workspace

_MAX_PICTURES = 2048
_CHECKED_PICTURES = 32


def upgrade_bundle(old: Bundle, pictures: Image, repository: Path) -> Bundle:
    """The same bundle with features, which are fitted to `pictures`. Nothing is trained again."""
    manifest, spec = old.manifest, old.manifest.encoder
    if spec.feature_size:
        raise TrainingError(f"{old.served_name} already has features")
    content, size = add_features(old.read(spec.file), pictures)
    checked = list(pictures[:_CHECKED_PICTURES])
    before, after = Encoder(old).encode(checked), encode_in_batches(Network(content), checked, 1)
    if not all(map(np.array_equal, before[:2], after[:2])):
        raise TrainingError(f"adding features changes the other outputs of {old.served_name}")

    files = {each.name: each.read_bytes() for each in old.folder.glob("splits.json")}
    files |= {file.path: old.read(file) for file in manifest.files} | {spec.file.path: content}
    encoder = spec.model_copy(
        update={"file": describe_file(spec.file.path, content), "feature_size": size}
    )
    supersedes = (*manifest.supersedes, old.served_name)
    upgraded = manifest.model_copy(update={"encoder": encoder, "supersedes": supersedes})
    return save_bundle(upgraded, files, repository)


def main(
    bundle: Annotated[Path, typer.Argument(help="The old bundle's folder.")],
    out: Annotated[Path, typer.Option(help="The new bundle's folder is made in here.")],
    stills: Annotated[
        list[Path] | None,
        typer.Argument(help="Several hundred in-body stills like your video, or folders of them."),
    ] = None,
    phantoms: Annotated[bool, typer.Option(help="Use drawn phantoms instead of stills.")] = False,
) -> None:
    """Give a bundle's encoder the features that `endoparse adapt` learns from."""
    try:
        old = load_bundle(bundle)
        side_px = old.manifest.encoder.preprocessing.side_px
        pictures = _draw_phantoms() if phantoms else _read_stills(stills or [], side_px)
        typer.echo(f"Wrote {upgrade_bundle(old, pictures, out).folder}")
    except (RefusedError, TrainingError) as error:
        raise typer.BadParameter(str(error)) from error


def _draw_phantoms() -> Image:
    with tempfile.TemporaryDirectory() as scratch:
        return PhantomTrainer(Workspace(Path(scratch))).example_pictures(_MAX_PICTURES)


def _read_stills(paths: Iterable[Path], side_px: int) -> Image:
    files = [f for p in paths for f in (find_files(p, PICTURE_SUFFIXES) if p.is_dir() else [p])]
    if len(files) <= FEATURE_SIZE:
        raise TrainingError(f"give more than {FEATURE_SIZE} stills; found {len(files)}")
    chosen = np.linspace(0, len(files) - 1, min(len(files), _MAX_PICTURES)).astype(int)
    return np.stack([read_encoder_picture(files[index], side_px) for index in chosen])


if __name__ == "__main__":
    typer.run(main)
