"""A room's report is built on the bulk lane, after its last findings have been stored."""

from types import SimpleNamespace

from endoparse_api.v1.pipeline_pb2 import FindingsMessage
from endoparse_report.analysis.consumer import Consumer
from endoparse_report.analysis.delays import DelayTracker
from endoparse_runtime.messaging.bus import Lane


def test_the_live_lane_stores_the_findings_and_then_moves_the_end():
    steps, run = [], {"procedure_id": "a", "number": 1}
    advance, end = FindingsMessage(run=run, advance={}), FindingsMessage(run=run, end={})
    consumer = Consumer(
        SimpleNamespace(
            events=SimpleNamespace(store=steps.extend),
            bus=SimpleNamespace(
                send=lambda pair, lane, sent: steps.append((pair.topic(lane), sent))
            ),
            authoring=SimpleNamespace(conclude=lambda *_: steps.append("built")),
            delays=DelayTracker(),
            runs=None,
            backfills=None,
        )
    )

    consumer.handle(Lane.LIVE, [advance, end])
    assert steps == [[advance], ("findings.bulk", [end])]

    consumer.handle(Lane.BULK, [end])
    assert steps[2:] == ["built"]
