"""Retrains redaction's detector: `python -m endoparse_training.overlay_detector DATA FONTS OUT`."""

import warnings
from pathlib import Path
from typing import Annotated

import noto_cjk_sans_jp_regular
import numpy as np
import torch
import typer
from numpy.random import Generator

from endoparse.arrays import Image
from endoparse.timeline.labels import OUTSIDE
from endoparse.video.files.stills import read_encoder_picture
from endoparse_training.data.table import read_table
from endoparse_training.fitting.loading import seed_torch
from endoparse_training.fitting.loop import TrainingTask, optimise
from endoparse_training.overlay_detector.backgrounds import draw_phantom, unprinted_part
from endoparse_training.overlay_detector.examples import SourceImages, draw_example
from endoparse_training.overlay_detector.network import OverlayNetwork
from endoparse_training.overlay_detector.text_lines import draw_line
from endoparse_training.recipes import Schedule
from endoparse_training.workspace import Workspace

_SEED = 0
# The side in pixels and the number of a batch's examples. Small examples give more variety for the
# same cost, and large ones can hold a whole inset.
_BATCH_SHAPES = ((128, 24), (128, 24), (192, 12), (288, 6))


def load_source_images(data: Path, fonts: Path, split: str = "train") -> SourceImages:
    rng, tissues, rooms = np.random.default_rng(_SEED), [], []
    for row in read_table(data / "stills" / "stills.csv"):
        if row["split"] == split:
            path = data / "stills" / row["path"]
            if row["label"] == OUTSIDE:
                rooms.append(read_encoder_picture(path, 256))
            else:
                # Thumbnails are too blurred to teach what fine texture looks like.
                copies = 1 if row["form"] == "thumbnail" else 3
                tissues += [unprinted_part(read_encoder_picture(path, 320))] * copies
    font_files = sorted(fonts.rglob("*.[ot]tf"))
    (cjk_font,) = Path(noto_cjk_sans_jp_regular.__file__).parent.glob("*.otf")
    return SourceImages(
        tissues,
        [draw_phantom(rng, int(rng.integers(300, 540))) for _ in range(500)],
        rooms,
        [draw_line(font_files, cjk_font, rng) for _ in range(6000)],
    )


def train(network: OverlayNetwork, images: SourceImages, steps: int, workspace: Workspace) -> None:
    def draw_batch(rng: Generator) -> list[Image]:
        side_px, count = _BATCH_SHAPES[rng.integers(len(_BATCH_SHAPES))]
        examples = [draw_example(images, side_px, rng) for _ in range(count)]
        return [np.stack(each) for each in zip(*examples, strict=True)]

    schedule = Schedule(learning_rate=4e-3, weight_decay=0.03)
    task = TrainingTask(
        "Overlays", schedule, steps, draw_batch, network.loss, 2.0, has_pictures=True
    )
    optimise([(network, 1.0)], task, workspace, _SEED)


def export(network: OverlayNetwork, out: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            torch.nn.Sequential(network, torch.nn.Sigmoid()).cpu().eval(),
            (torch.zeros(1, 3, 64, 64),),
            out,
            input_names=["pictures"],
            output_names=["probabilities"],
            dynamic_axes={"pictures": {2: "height", 3: "width"}},
            opset_version=17,
            dynamo=False,
        )


def main(
    data: Annotated[Path, typer.Argument(help="Holds stills/. Only the train split is read.")],
    fonts: Annotated[Path, typer.Argument(help="A folder of TrueType or OpenType fonts.")],
    out: Annotated[Path, typer.Argument(help="The ONNX file to write.")],
    steps: int = 10000,
    work: Annotated[Path, typer.Option(help="Keeps a checkpoint.")] = Path("build/training"),
) -> None:
    """Train the network that finds text and insets. `benchmarks.redaction` scores it."""
    seed_torch(_SEED)
    network, workspace = OverlayNetwork(), Workspace(work).subfolder("overlays", data, fonts, steps)
    workspace.load_or_train(
        network, lambda: train(network, load_source_images(data, fonts), steps, workspace)
    )
    export(network, out)


if __name__ == "__main__":
    typer.run(main)
