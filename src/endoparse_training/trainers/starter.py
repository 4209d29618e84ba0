"""Trains the starter: its encoder on real stills, its temporal networks on simulated procedures."""

from pathlib import Path

import numpy as np

from endoparse.models.evidence import Evidence
from endoparse.timeline.labels import CECUM, OUTSIDE, TOOL, UNINFORMATIVE, Procedure
from endoparse_training.data.dataset import Dataset
from endoparse_training.data.names import Split
from endoparse_training.data.starter_listing import read_starter_stills
from endoparse_training.evaluation.evidence import Results
from endoparse_training.recipes import CPU, Recipe
from endoparse_training.simulation.timings import ColonTimings
from endoparse_training.trainers.dataset_trainer import DatasetTrainer
from endoparse_training.trainers.trainer import Provenance
from endoparse_training.workspace import Workspace

_CAVEATS = {
    OUTSIDE: "Rests on stand-ins (clothes, groceries, hands, rooms), not endoscope footage.",
    UNINFORMATIVE: "Learned mostly from stills with simulated blur, red-out and darkness.",
    TOOL: "Also learned from drawn tools. Its negatives are noisy: a few hold a tool.",
    "pylorus": "Also holds in most views of the antrum, so time at the pylorus runs long.",
    CECUM: "Learned from thumbnails alone. Its negatives are noisy: some show the cecum.",
}
_PROVENANCE = Provenance(
    validation=(
        "Tested on published still images and on procedures simulated from them. It has seen no "
        "real whole procedure, so its accuracy on real video is unknown."
    ),
    terms_of_use=(
        "Research and evaluation only, and not for commercial use: several of the data sets that "
        "it was trained on allow no more. It is not a medical device."
    ),
    limits=(
        "The stills carry no patient ids, so one patient may appear in two splits and flatter "
        "the scores.",
        "Most labels have between 10 and 25 test positives; one image moves a sensitivity by "
        "several points.",
        "Stills are frames that someone chose to keep. Video is blurrier and shows landmarks "
        "from worse angles.",
        "It cannot tell the stomach's walls apart, so it cannot measure 25-site coverage.",
        "Each still has one label, so the label graph of its GL-Net classifier has no edges.",
    ),
    training_data=(),
)


class StarterTrainer(DatasetTrainer):
    def __init__(self, data_folder: Path, workspace: Workspace, recipe: Recipe = CPU) -> None:
        dataset = Dataset(read_starter_stills(data_folder / "stills"))
        super().__init__("starter", dataset, tuple(Procedure), recipe, workspace)
        self.timings = ColonTimings.load(data_folder / "timelines")

    def provenance(self) -> Provenance:
        return _PROVENANCE._replace(training_data=self.data.train.data_sources())

    def evidence(self, label: str, results: Results) -> Evidence:
        assert results.stills
        stills, targets = self.dataset.only(Split.TEST).stills, results.stills.targets(label)
        model_labelled = np.array([still.is_model_labelled for still in stills])
        subsets = {
            "source-labelled": ~model_labelled,
            "model-labelled positives": model_labelled | (targets == 0),
            "originals": np.array([not still.is_thumbnail for still in stills]),
        }
        scores = {name: results.stills.scores(label, rows) for name, rows in subsets.items()}
        caveats = [_CAVEATS[label]] if label in _CAVEATS else []
        if model_labelled_count := int((model_labelled & (targets == 1)).sum()):
            total = int((targets == 1).sum())
            caveats.append(
                f"{model_labelled_count} of its {total} test positives are model-labelled."
            )
        return Evidence(
            training_examples=self.training_examples[label],
            test=results.stills.scores(label),
            test_subsets={name: each for name, each in scores.items() if each},
            caveats=tuple(caveats),
        )
