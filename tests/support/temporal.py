"""Temporal's consumer on a real database, and made-up messages for it."""

from collections import defaultdict
from types import SimpleNamespace

import sqlalchemy as sa

from endoparse.models.bundle import load_bundle
from endoparse.models.encoded_recording import EncodedRecording
from endoparse_api.v1.pipeline_pb2 import EmbeddingBatch, EmbeddingsMessage, End, Run
from endoparse_runtime.messaging.bus import Lane
from endoparse_runtime.messaging.serialization import pack_floats
from endoparse_temporal.consumer import Consumer
from endoparse_temporal.store import CheckpointStore
from tests.support.features import made_up_features

BUNDLE = load_bundle("phantom")
SHA256 = BUNDLE.manifest.encoder.file.sha256
ID = "00000000-0000-0000-0000-000000000001"
SAMPLES = made_up_features(BUNDLE, 20).observations
END = End(stop_index=20, end_seconds=4, recording_sha256="a" * 64)


def new_run(number, model=BUNDLE.served_name, **fields):
    return Run(
        procedure_id=ID,
        number=number,
        procedure="colonoscopy",
        model=model,
        sample_rate_hz=5,
        **fields,
    )


def batch(start, stop, *without):
    rows, count = slice(start, stop), stop - start
    samples = {
        "first_index": start,
        "recorded": [True] * count,
        "sharpness": range(start, stop),
        "crops": [0, 0, 1, 1] * count,
        "views": b"" if "views" in without else SAMPLES.views[rows].tobytes(),
    }
    outputs = {"embeddings", "probabilities", "features"} - set(without)
    packed = {name: pack_floats(getattr(SAMPLES, name)[rows]) for name in outputs}
    return EmbeddingBatch(samples=samples, **packed)


class Temporal:
    """The consumer and its store, with a list in place of each topic."""

    def __init__(self, database):
        self.database, self.store = database, CheckpointStore(database)
        self.topics = defaultdict(list)
        self.sent = self.topics["findings.bulk"]
        self.consumer = Consumer(
            SimpleNamespace(
                bus=SimpleNamespace(send=self.send),
                catalog=SimpleNamespace(by_served_name=lambda _: BUNDLE),
                settings=SimpleNamespace(max_outside_seconds=60),
            ),
            self.store,
        )

    def send(self, topics, lane, messages):
        self.topics[topics.topic(lane)] += messages

    def deliver(self, run, *contents, lane=Lane.BULK):
        for each in contents:
            field = "end" if isinstance(each, End) else "batch"
            self.consumer.handle(lane, [EmbeddingsMessage(run=run, **{field: each})])

    def run_numbers(self, table):
        with self.database.reading() as connection:
            return sorted(set(connection.scalars(sa.select(table.run_number))))

    def features(self):
        content = self.store.features(ID, SHA256, 5)
        return content and EncodedRecording.from_bytes(content).features
