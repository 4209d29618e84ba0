"""What the service needs of an encoder, and the one that runs in its own process."""

from collections.abc import Callable
from functools import cache
from typing import TypeAlias

from endoparse.arrays import Image
from endoparse.models.encoder import Encoded, Encoder
from endoparse.settings import Device
from endoparse_runtime.model_catalog import ModelCatalog

# Takes a bundle's served name and a stack of pictures. It is called from several threads.
Encode: TypeAlias = Callable[[str, Image], Encoded]


def in_process(catalog: ModelCatalog, device: Device) -> Encode:
    @cache
    def encoder_of(model: str) -> Encoder:
        return Encoder(catalog.pinned(model), device)

    if device != "cpu":
        # A GPU that cannot be used should show at the start, and not with the first procedure.
        encoder_of(catalog.bundles[0].served_name)
    return lambda model, pictures: encoder_of(model).encode(list(pictures))
