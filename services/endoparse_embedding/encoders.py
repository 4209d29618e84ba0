"""The encoder's interface, and the encoder that runs inside the process of `serve`."""

import threading
from collections.abc import Callable
from typing import TypeAlias

from endoparse.arrays import Image
from endoparse.models.encoder import Encoded, Encoder
from endoparse.settings import Device
from endoparse_runtime.model_catalog import ModelCatalog

# This equals `max_batch_size` in a bundle's config.pbtxt.
MAX_PICTURES = 64
# Takes a bundle's served name and a stack of pictures. Several threads call it at once.
Encode: TypeAlias = Callable[[str, Image], Encoded]


def in_process_encoder(catalog: ModelCatalog, device: Device) -> Encode:
    encoders: dict[str, Encoder] = {}
    lock = threading.Lock()

    def load_encoder(model: str) -> Encoder:
        bundle = catalog.by_served_name(model)
        # Bundles with the same encoder share one copy of it.
        if bundle.encoder_id not in encoders:
            with lock:
                if bundle.encoder_id not in encoders:
                    encoders[bundle.encoder_id] = Encoder(bundle, device)
        return encoders[bundle.encoder_id]

    if device != "cpu":
        # Load one encoder now, so that an unusable GPU fails the start and not the first procedure.
        load_encoder(catalog.bundles[0].served_name)
    return lambda model, pictures: load_encoder(model).encode(list(pictures))
