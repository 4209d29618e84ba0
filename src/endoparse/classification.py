"""Labelling stills, with the encoder alone."""

from pathlib import Path

from endoparse.models.bundle import Bundle
from endoparse.models.encoder import Encoder
from endoparse.models.observations import frame_probabilities
from endoparse.record import Record
from endoparse.settings import Settings
from endoparse.timeline.labels import Procedure
from endoparse.video.files.stills import read_encoder_picture


class Classification(Record):
    probabilities: dict[str, float]
    # The labels over their threshold, whether the bundle reports or only suggests them.
    labels: tuple[str, ...]


class Classifier:
    def __init__(self, bundle: Bundle, procedure: Procedure) -> None:
        self._manifest = bundle.manifest
        # This refuses a bundle that has no model for the procedure.
        bundle.temporal(procedure)
        self._labels = list(bundle.manifest.kinds(procedure))
        self._encoder = Encoder(bundle)
        self._settings = Settings()

    def classify(self, path: Path) -> Classification:
        spec, thresholds = self._manifest.encoder, self._manifest.thresholds
        picture = read_encoder_picture(path, spec.preprocessing.side_px, self._settings)
        frame = frame_probabilities(self._manifest, self._encoder.encode([picture]))
        probabilities = {label: frame[label].item() for label in self._labels}
        return Classification(
            probabilities={label: round(each, 6) for label, each in probabilities.items()},
            labels=tuple(
                label for label, each in probabilities.items() if each > thresholds[label]
            ),
        )
