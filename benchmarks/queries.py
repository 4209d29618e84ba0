"""How lists and quality figures slow down from 10,000 procedures to 100,000, on PostgreSQL.

    python -m benchmarks.queries

The procedures are made up, and written straight into the table. It needs `make servers`.
"""

import random
import statistics
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa

from endoparse_api.resources.procedures import NewProcedure
from endoparse_report.tables import ProcedureRow
from endoparse_runtime.persistence.database import Database
from tests.support.cohorts import colonoscopy_facts, procedure_row
from tests.support.servers import Postgres
from tests.support.systems import Serve

SIZES, REPEATS = (10_000, 100_000), 7
SEARCH, QUALITY = "/v1/procedures:search", "/v1/quality"
COHORT = {"procedure": "colonoscopy"}
ONE_FIGURE = {"endoscopist": "E7", "indicator": "adenoma_detection"}
# Each with the most that ten times the procedures may cost.
CALLS = {
    "first page": (2, "POST", SEARCH, {"json": {}}),
    "a later page": (2, "POST", SEARCH, {"json": {"page_token": "5000"}}),
    "by endoscopist": (2, "POST", SEARCH, {"json": {"endoscopist": "E7"}}),
    "by order id": (2, "POST", SEARCH, {"json": {"order_id": "O77"}}),
    "by name or id": (2, "POST", SEARCH, {"json": {"text": "Name7777x"}}),
    "unmatched": (2, "POST", SEARCH, {"json": {"is_matched": False}}),
    "quality": (10, "GET", QUALITY, {"params": COHORT | {"group_by": "endoscopist"}}),
    "summary": (10, "GET", f"{QUALITY}/summary", {"params": COHORT | {"group_by": "endoscopist"}}),
    "exams behind a figure": (10, "GET", f"{QUALITY}/exams", {"params": COHORT | ONE_FIGURE}),
}


def made_up_row(number):
    chance = random.Random(number)
    new = NewProcedure(
        procedure="colonoscopy",
        patient={"id": f"P{number}", "family_name": f"Name{number}x"},
        order_id=f"O{number}",
        endoscopist=f"E{number % 40}",
        performed_at=datetime.fromtimestamp(1.7e9 + 600 * number, UTC),
        age_years=chance.randrange(40, 85),
        indication_category="screening",
    )
    return procedure_row(new, colonoscopy_facts(chance))


def seconds_for(serve, verb, path, options):
    def once():
        started = time.perf_counter()
        serve.http.request(verb, path, **options).raise_for_status()
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(REPEATS))


def main():
    times = {name: [] for name in CALLS}
    with (
        tempfile.TemporaryDirectory() as folder,
        Postgres(Path(folder)) as postgres,
        Serve(Path(folder), database_url=postgres.url) as serve,
    ):
        for start, stop in zip((0, *SIZES), SIZES, strict=False):
            with Database(postgres.url).writing() as connection:
                for first in range(start, stop, 2000):
                    connection.execute(
                        sa.insert(ProcedureRow), list(map(made_up_row, range(first, first + 2000)))
                    )
                connection.execute(sa.text("ANALYZE"))
            for name, (_, *call) in CALLS.items():
                times[name].append(seconds_for(serve, *call))
    for name, (few, many) in times.items():
        goal = CALLS[name][0]
        print(f"{name}: {few:.3f} s, {many:.3f} s, ratio {many / few:.1f} (goal {goal})")
    sys.exit(any(many / few > CALLS[name][0] for name, (few, many) in times.items()))


if __name__ == "__main__":
    main()
