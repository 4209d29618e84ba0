"""`endoparse evaluate`, from the data's sources to the page."""

from pathlib import Path

from endoparse.models.bundle import Bundle
from endoparse.timeline.labels import Procedure
from endoparse_training.data.dataset import Sources
from endoparse_training.data.splits import read_history
from endoparse_training.errors import UnusableError
from endoparse_training.evaluation.activation_maps import draw_maps
from endoparse_training.evaluation.evaluation import Evaluation, evaluation_of
from endoparse_training.evaluation.gate import Results
from endoparse_training.evaluation.page import save_evaluation
from endoparse_training.workspace import checksum


class EvaluationJob:
    """Of every patient whom the bundle has not learned from. Making one checks the annotations."""

    def __init__(self, bundle: Bundle, sources: Sources, procedure: Procedure) -> None:
        self._bundle, self._procedure = bundle, procedure
        labels, given = bundle.temporal(procedure).labels, sources.read(procedure)
        self._history = read_history(bundle.folder)
        self._dataset = given.unseen(self._history)
        self._left_out = len(given.labelled) - len(self._dataset.labelled)
        if not self._dataset.labelled:
            raise UnusableError("all of this is training or validation data, which would flatter")
        if not any(self._dataset.examples()[label] for label in labels):
            raise UnusableError(f"nothing here has a label of the bundle: {', '.join(labels)}")

    def run(self, out: Path, *, with_maps: bool = False) -> tuple[Evaluation, Path]:
        """The scores, and the path of their page."""
        bundle, procedure, dataset = self._bundle, self._procedure, self._dataset
        maps = draw_maps(bundle, procedure, dataset) if with_maps else None
        results = Results.of(bundle, procedure, dataset)
        name = "data-" + checksum(procedure, dataset.inputs())[:8]
        known = bool(self._history)
        evaluation = evaluation_of(
            bundle, procedure, results, name, self._left_out, files_known=known
        )
        return evaluation, save_evaluation(evaluation, out, maps)
