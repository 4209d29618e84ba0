"""The bundles that a server offers."""

from endoparse.record import Record
from endoparse.timeline.labels import Procedure


class Model(Record):
    id: str
    name: str
    procedures: tuple[Procedure, ...]
    validation: str
    is_default: bool


class Models(Record):
    models: tuple[Model, ...]
