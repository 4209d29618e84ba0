"""A message that an earlier release queued is still sent."""

import shutil
import sqlite3
from contextlib import closing

from tests.support.checkout import ROOT
from tests.support.processes import eventually
from tests.support.receivers import MllpReceiver
from tests.support.records import result_in
from tests.support.systems import ADMIN_KEY, Serve


def test_it_keeps_its_bytes_or_is_rendered_under_its_control_id(tmp_path):
    """The sample's parked delivery is copied for a second engine, as one that was never tried."""
    shutil.unpack_archive(ROOT / "tests/stored/serve-4.zip", tmp_path)
    with closing(sqlite3.connect(tmp_path / "data/endoparse.db")) as database:
        query = "SELECT payload, control_id FROM report_deliveries"
        ((payload, control_id),) = database.execute(query)
        database.executescript("""
            CREATE TEMPORARY TABLE copy AS SELECT * FROM report_deliveries;
            UPDATE copy SET sequence = 2, destination = 'other', state = 'pending', payload = NULL;
            INSERT INTO report_deliveries SELECT * FROM copy;
        """)

    with MllpReceiver() as engine, MllpReceiver() as other:
        destinations = [engine.settings(), other.settings(name="other")]
        with Serve(tmp_path, admin_key=ADMIN_KEY, destinations=destinations) as serve:
            serve.http.post("/v1/deliveries/1:replay").raise_for_status()
            eventually(lambda: engine.received and other.received)

    assert (engine.received, other.control_ids) == ([payload], [control_id])
    assert result_in(other.received[0]).filed_as == result_in(payload).filed_as
