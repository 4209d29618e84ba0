"""Fill in the facts and the endoscopist's spelling of the procedures that are already stored."""

import sqlalchemy as sa
from alembic import op

from endoparse.cohort.facts import Facts
from endoparse.cohort.names import spelling_id
from endoparse.report import Report

revision = "5"
down_revision = "4"

_BATCH_ROWS = 500


def upgrade() -> None:
    """Earlier releases kept only some of a report's measures in `facts`."""
    batch = sa.text(
        "SELECT p.sequence, p.endoscopist, r.report FROM report_procedures p"
        " LEFT JOIN report_revisions r ON r.procedure_id = p.id AND r.number = p.report_revision"
        " WHERE p.sequence > :after ORDER BY p.sequence LIMIT :size"
    )
    fill = sa.text(
        "UPDATE report_procedures SET facts = :facts, endoscopist_spelling_id = :spelling_id"
        " WHERE sequence = :sequence"
    )
    connection, after = op.get_bind(), 0
    while rows := connection.execute(batch, {"after": after, "size": _BATCH_ROWS}).all():
        values = [
            {
                "sequence": row.sequence,
                "spelling_id": row.endoscopist and spelling_id(row.endoscopist),
                "facts": row.report
                and Facts.from_report(Report.model_validate_json(row.report)).model_dump_json(),
            }
            for row in rows
        ]
        connection.execute(fill, values)
        after = rows[-1].sequence
