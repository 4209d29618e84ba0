"""The encoder's interface, and the encoder that runs inside the process of `serve`."""

from collections.abc import Callable
from functools import cache
from typing import TypeAlias

from endoparse.arrays import Image
from endoparse.models.encoder import Encoded, Encoder
from endoparse.settings import Device
from endoparse_runtime.model_catalog import ModelCatalog

# Takes a bundle's served name and a stack of pictures. Several threads call it at once.
Encode: TypeAlias = Callable[[str, Image], Encoded]


def in_process_encoder(catalog: ModelCatalog, device: Device) -> Encode:
    @cache
    def load_encoder(model: str) -> Encoder:
        return Encoder(catalog.by_served_name(model), device)

    if device != "cpu":
        # Load one encoder now, so that an unusable GPU fails the start and not the first procedure.
        load_encoder(catalog.bundles[0].served_name)
    return lambda model, pictures: load_encoder(model).encode(list(pictures))
