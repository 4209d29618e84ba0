"""Many procedures through two replicas of each service, while things are killed and frozen.

    python -m benchmarks.soak [--procedures 200] [--faults 50] [--seed 1]

Each has an order, and is edited and signed. One in five is erased. The videos are phantoms.
The seed fixes which fault follows which; their timing is the machine's.
It needs `make servers`.
"""

import argparse
import random
import signal
import sys
import tempfile
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.usage import resident_mb, stored_mb
from endoparse import Analyzer
from endoparse.phantom.script import Script, scene
from endoparse.timeline.labels import Procedure
from endoparse_api import ApiError, Client
from tests.support.cases import analyze_case
from tests.support.phantoms import script_drawer
from tests.support.processes import eventually
from tests.support.systems import SERVICES, Cluster
from tests.support.videos import write

CALLERS = 6
MAX_GROWTH = 1.25
# Audit records and tombstones stay for good, and Kafka's own topics have lives of their own.
MAX_DISK_GROWTH_MB = 20
SETTINGS = {
    "max_message_bytes": 500_000,
    "window_samples": 64,
    "kafka_session_seconds": 5,
    "lease_seconds": 5,
    "stall_seconds": 15,
}
# What a finished procedure should leave empty.
WORKING_TABLES = ("ingest_jobs", "temporal_batches")


def cases_in(folder):
    """Each has a report of its own, so that a mix-up between procedures would show."""
    analyzer, cases = Analyzer("phantom"), []
    for seed in range(8):
        inside = (scene(3 + seed / 2), scene(4, "cecum"), scene(3), scene(3, "tool"), scene(2))
        scenes = (scene(2, "outside"), *inside, scene(2, "outside"))
        script = Script(Procedure.COLONOSCOPY, scenes, seed)
        video = write(
            folder / f"{seed}.mp4", script_drawer(script), script.duration_seconds, rate=10
        )
        cases.append(analyze_case(video, "colonoscopy", analyzer))
    return cases


def has_answered(client):
    """A client gives up at once on a server that has never answered it."""
    try:
        client.get(uuid.uuid4())
    except ApiError as error:
        return not error.is_outage


def follow_procedure(cluster, number, case):
    """As a hospital would, by way of either gateway. Gives True, or the steps that went wrong."""
    port = cluster["gateway-2" if number % 2 else "gateway"].settings["port"]
    # One video under two patients would be a conflict.
    patient, order_id = {"id": case.video.stem}, str(uuid.uuid4())
    order = {"order_id": order_id, "patient": patient, "source": "soak", "message_id": order_id}
    is_order_first = number % 3 > 0
    with Client(f"http://127.0.0.1:{port}", cluster.token, patience_seconds=600) as client:
        eventually(lambda: has_answered(client), 600)
        if is_order_first:
            client.put_order(**order)
        procedure_id = client.create(procedure="colonoscopy", model="phantom", order_id=order_id).id
        client.upload(procedure_id, case.video)
        client.wait(procedure_id)
        if not is_order_first:
            client.put_order(**order)
        client.patch_statements(procedure_id, notes=order_id)
        client.sign(procedure_id, client.get(procedure_id).etag)
        signed, origins = client.report(procedure_id), client.revisions(procedure_id)
        effects = {
            "analysis": client.report(procedure_id, 1) == case.report,
            "order": client.get(procedure_id).patient_id == patient["id"],
            "edit": signed.statements.notes == order_id,
            "signature": signed.status == "final",
            "revisions": [each.origin for each in origins] == ["analysis", "edit", "signature"],
        }
        if is_erased(number):
            erase(client, procedure_id)
        return [step for step, is_right in effects.items() if not is_right] or True


def is_erased(number):
    return number % 5 == 0


def erase(client, procedure_id):
    try:
        client.delete(procedure_id)
    except ApiError as error:
        # If the first answer was lost, the retry finds nothing to erase.
        if error.reason != "NOT_FOUND":
            raise


def inject_faults(process, fault, seconds):
    if fault == "pause":
        process.signal(signal.SIGSTOP)
        time.sleep(seconds)
        process.signal(signal.SIGCONT)
    else:
        process.kill() if fault == "kill" else process.stop()
        process.start().ready()


def list_faults(cluster, seed):
    """Without end. Every process has its turn before any has another."""
    chance = random.Random(seed)
    while True:
        for name in chance.sample(sorted(cluster.processes), len(cluster.processes)):
            fault = chance.choice(["kill", "kill", "pause", "restart" if is_ours(name) else "kill"])
            # The stand-in for S3 does not sync its writes, as a real object store does.
            yield name, "pause" if name == "s3" else fault, chance.uniform(2, 8)


def is_ours(name):
    return name.partition("-")[0] in SERVICES


def soak(cluster, cases, arguments):
    """Each fault comes once a procedure of its round is under way. Gives outcomes and faults."""
    jobs, inflicted = [], Counter()
    rounds = np.array_split(range(arguments.procedures), arguments.faults)
    with ThreadPoolExecutor(CALLERS) as pool:
        for numbers, (name, fault, seconds) in zip(
            rounds, list_faults(cluster, arguments.seed), strict=False
        ):
            eventually(lambda: sum(not job.done() for job in jobs) < CALLERS, 600)
            jobs.extend(
                pool.submit(follow_procedure, cluster, n, cases[n % len(cases)]) for n in numbers
            )
            eventually(lambda: cluster.rows("report_procedures", state="processing"), 600)
            inject_faults(cluster[name], fault, seconds)
            inflicted[fault] += 1
            print(f"{fault} {name}; {sum(job.done() for job in jobs)} done", flush=True)
    return Counter(repr(job.exception() or job.result()) for job in jobs), inflicted


def memory_after(cluster, cases, count):
    """Of the services, once each has worked undisturbed."""
    with ThreadPoolExecutor(CALLERS) as pool:
        jobs = [
            pool.submit(follow_procedure, cluster, n, cases[n % len(cases)]) for n in range(count)
        ]
        assert all(job.result() is True for job in jobs)
    ours = [each for name, each in cluster.processes.items() if is_ours(name)]
    return sum(resident_mb(each.pid) for each in ours)


def disks_mb(cluster):
    """Once PostgreSQL has vacuumed, and Kafka has been told that every message's time is up."""
    with cluster.database.engine.connect() as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql("VACUUM")
        size_bytes = connection.exec_driver_sql("SELECT pg_database_size('postgres')").scalar()
    folder = cluster.folder / "kafka"
    with cluster.topics.retaining(1):
        eventually(lambda: stored_mb(folder.glob("endoparse.*/*.log*")) < 0.1, 180, 1)
    return {"PostgreSQL": size_bytes / 1e6, "Kafka": stored_mb(folder.rglob("*"))}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--procedures", type=int, default=200)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="endoparse-soak-"))
    print(f"Logs are in {folder}", flush=True)
    cases, calm = cases_in(folder), 2 * CALLERS

    with Cluster(folder, replicas=2, **SETTINGS) as cluster:
        before_mb = memory_after(cluster, cases, calm)
        disks_before_mb = disks_mb(cluster)
        outcomes, inflicted = soak(cluster, cases, arguments)
        after_mb = memory_after(cluster, cases, calm)

        eventually(lambda: not any(cluster.rows(table) for table in WORKING_TABLES))
        # An erasure is repeated a quarter of an hour later, so only the due tasks count.
        eventually(lambda: not cluster.rows("report_pending_tasks", due_epoch_seconds=0))
        revisions = Counter(row.procedure_id for row in cluster.rows("report_revisions"))
        procedures = cluster.rows("report_procedures")
        for row in procedures:
            cluster.client.delete(row.id)
        left_bytes = cluster["s3"].size_bytes("endoparse")
        unexpired_mb, disks_after_mb = stored_mb((folder / "kafka").rglob("*")), disks_mb(cluster)

    print(f"Faults: {dict(inflicted)}. Kafka held {unexpired_mb:.0f} MB until messages expired.")
    kept = sum(not is_erased(n) for n in (*range(arguments.procedures), *range(calm), *range(calm)))
    checks = {
        f"procedures with analyze's report, their order, edit and signature: {dict(outcomes)}": set(
            outcomes
        )
        == {"True"},
        f"{len(procedures)} procedures, {revisions.total()} revisions": (
            len(procedures) == len(revisions) == revisions.total() / 3 == kept
        ),
        f"the services' memory: {before_mb:.0f} MB before, {after_mb:.0f} MB after": (
            after_mb <= MAX_GROWTH * before_mb
        ),
        f"bytes in storage once all are erased: {left_bytes}": not left_bytes,
        **{
            f"{name}'s disk: {then_mb:.0f} MB before, {disks_after_mb[name]:.0f} MB after": (
                disks_after_mb[name] <= then_mb + MAX_DISK_GROWTH_MB
            )
            for name, then_mb in disks_before_mb.items()
        },
    }
    for text, holds in checks.items():
        print("ok    " if holds else "FAILED", text)
    sys.exit(0 if all(checks.values()) else 1)


if __name__ == "__main__":
    main()
