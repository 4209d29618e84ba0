"""The work of `endoparse evaluate`: read the data, score the bundle and write the page."""

from pathlib import Path

from endoparse.models.bundle import Bundle
from endoparse.timeline.labels import Procedure
from endoparse_training.data.dataset import Sources
from endoparse_training.data.episodes import read_episodes
from endoparse_training.data.splits import read_split_history
from endoparse_training.errors import TrainingError
from endoparse_training.evaluation.activation_maps import draw_maps
from endoparse_training.evaluation.evaluation import Evaluation, build_evaluation
from endoparse_training.evaluation.evidence import Results
from endoparse_training.evaluation.page import save_evaluation
from endoparse_training.workspace import checksum


class EvaluationJob:
    """Scores a bundle on patients that it has not seen. The constructor checks the data."""

    def __init__(self, bundle: Bundle, sources: Sources, procedure: Procedure) -> None:
        self._bundle, self._procedure = bundle, procedure
        # This refuses a bundle that has no model for the procedure.
        bundle.temporal(procedure)
        labels = list(bundle.manifest.kinds(procedure))
        given = sources.read(procedure, read_episodes(bundle))
        self._history = read_split_history(bundle.folder)
        self._dataset = given.without_seen_patients(self._history)
        self._left_out = len(given.labelled) - len(self._dataset.labelled)
        if not self._dataset.labelled:
            raise TrainingError(
                "all of these files are training or validation data; give files of other patients"
            )
        if not any(self._dataset.count_examples()[label] for label in labels):
            raise TrainingError(f"no file has any of the bundle's labels: {', '.join(labels)}")

    def run(self, out: Path, *, with_maps: bool = False) -> tuple[Evaluation, Path]:
        """The scores, and the path of their page."""
        bundle, procedure, dataset = self._bundle, self._procedure, self._dataset
        maps = draw_maps(bundle, procedure, dataset) if with_maps else None
        results = Results.from_dataset(bundle, procedure, dataset)
        name = "data-" + checksum(procedure, dataset.cache_key())[:8]
        known = bool(self._history)
        evaluation = build_evaluation(
            bundle, procedure, results, name, self._left_out, files_known=known
        )
        return evaluation, save_evaluation(evaluation, out, maps)
