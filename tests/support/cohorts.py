"""A made-up unit: a year of exams by a dozen endoscopists, with no video behind them."""

import random
import uuid
from datetime import date, timedelta

import sqlalchemy as sa

from endoparse import Procedure
from endoparse.cohort.exams import CohortExam
from endoparse.cohort.facts import Facts
from endoparse.context import IndicationCategory
from endoparse.timeline.labels import SITES
from endoparse_api.resources.procedures import NewProcedure
from endoparse_report.procedures.store import field_columns
from endoparse_report.tables import ProcedureRow

# Each endoscopist's number of exams, and chance of finding an adenoma. Dr Kite has only three.
ENDOSCOPISTS = {
    "Dr Round": (190, 0.38),
    "Dr Square": (160, 0.12),
    "Dr Oval": (140, 0.33),
    "Dr Arc": (120, 0.45),
    "Dr Cone": (105, 0.29),
    "Dr Prism": (90, 0.24),
    "Dr Helix": (75, 0.36),
    "Dr Cube": (60, 0.31),
    "Dr Torus": (45, 0.27),
    "Dr Wedge": (30, 0.4),
    "Dr Spiral": (18, 0.3),
    "Dr Kite": (3, 0),
}


def colonoscopy_facts(chance, adenoma_chance=0.3):
    if chance.random() < 0.01:
        return Facts()
    is_complete, has_adenoma = chance.random() < 0.95, chance.random() < adenoma_chance
    polyps = has_adenoma + (chance.random() < 0.2)
    pending = int(polyps > 0 and chance.random() < 0.06)
    total = chance.choices((4, 6, 7, 8, 9), (2, 3, 6, 7, 9))[0]
    net_seconds = round(max(60, chance.gauss(300 + 500 * adenoma_chance, 90)), 1)
    values = {
        "cecum_reached": is_complete,
        "ileum_reached": is_complete and chance.random() < 0.5,
        "rectal_retroflexion_seen": chance.random() < 0.9,
        "procedure_seconds": net_seconds + 500,
        "tool_episodes": polyps,
        "tool_seconds": 95.0 * polyps,
        "reinsertions": 0,
        "informative_fraction": round(chance.uniform(0.6, 0.9), 3),
        "preparation_total": total,
        "preparation_adequate": total >= 6,
        "polyps": polyps,
        "histology_pending": pending,
    }
    if not pending:
        is_serrated = polyps > has_adenoma and chance.random() < 0.35
        values |= {"adenoma_found": has_adenoma, "serrated_lesion_found": is_serrated}
    times = {
        "insertion_seconds": 500.0,
        "withdrawal_seconds": net_seconds + 95 * polyps,
        "withdrawal_from_last_cecum_seconds": net_seconds,
        "net_withdrawal_seconds": net_seconds,
        "effective_withdrawal_seconds": round(0.8 * net_seconds, 1),
    }
    if is_complete:
        values |= times | {"cecum_photographed": chance.random() < 0.88}
    return Facts(
        is_signed=chance.random() < 0.85,
        had_intervention=polyps > 0,
        values=values,
        withheld={} if is_complete else dict.fromkeys(times, "cecum_not_seen"),
    )


def egd_facts(chance):
    seen = {site: chance.random() > 0.01 * number for number, site in enumerate(SITES)}
    values = {
        "procedure_seconds": round(max(90, chance.gauss(500, 90)), 1),
        "site_coverage": sum(seen.values()) / len(seen),
        "informative_fraction": round(chance.uniform(0.2, 0.6), 3),
        **{f"{site}_seconds": is_seen * chance.randrange(2, 30) for site, is_seen in seen.items()},
    }
    return Facts(is_signed=chance.random() < 0.85, values=seen | values)


def made_up_unit(procedure=Procedure.COLONOSCOPY, units=("East", "West")):
    """Yields each exam's fields and facts. Dr Round's name is also written in lower case."""
    chance = random.Random(15)
    for name, (count, adenoma_chance) in ENDOSCOPISTS.items():
        for number in range(count):
            fields = NewProcedure(
                procedure=procedure,
                patient={"id": f"TEST-{chance.randrange(10**6)}"},
                endoscopist="dr  round" if name == "Dr Round" and number % 3 else name,
                unit=chance.choice(units),
                performed_at=date(2025, 1, 1) + timedelta(days=chance.randrange(365)),
                age_years=chance.randrange(40, 85) if count > 3 else 60,
                indication_category=chance.choices(list(IndicationCategory)[:5], (6, 3, 4, 2, 1))[
                    0
                ],
            )
            is_egd = procedure is Procedure.EGD
            yield fields, egd_facts(chance) if is_egd else colonoscopy_facts(chance, adenoma_chance)


def cohort_exams(exams):
    return [
        CohortExam.from_context(fields.procedure, fields, facts, f"exam {n}", f"reports/{n}.html")
        for n, (fields, facts) in enumerate(exams)
    ]


def procedure_row(fields, facts):
    """A row that is enough for lists and figures. It has no revision to open."""
    return field_columns(fields) | {
        "id": str(uuid.uuid4()),
        "facts": facts.model_dump_json(),
        "report_status": "final" if facts.is_signed else "preliminary",
        "recording_sha256": uuid.uuid4().hex * 2,
        "state": "completed",
        "progress": {},
        **dict.fromkeys(("created_epoch_seconds", "context_number", "start_seconds"), 0),
        **dict.fromkeys(("run_number", "end_seconds"), 1),
        **dict.fromkeys(("is_split", "is_recording_expired"), False),
    }


def store_exams(database, exams):
    """Writes the exams straight into a server's table, and returns their ids."""
    rows = [procedure_row(fields, facts) for fields, facts in exams]
    with database.writing() as connection:
        connection.execute(sa.insert(ProcedureRow), rows)
    return [row["id"] for row in rows]


def delete_exams(database, ids):
    """A shared server must not keep rows that have no revision, since other tests may open them."""
    with database.writing() as connection:
        connection.execute(sa.delete(ProcedureRow).where(ProcedureRow.id.in_(ids)))
