"""Schemathesis makes requests from the OpenAPI document, both valid and not."""

import subprocess
import sys
from pathlib import Path

from tests.support.systems import ADMIN_KEY, Serve

CONFORMANCE = [f"{each}_conformance" for each in ("status_code", "content_type", "response_schema")]
CHECKS = ",".join(["not_a_server_error", *CONFORMANCE])


def test_no_request_gets_a_server_error_or_an_undocumented_answer(short, tmp_path):
    with Serve(tmp_path, admin_key=ADMIN_KEY) as serve:
        procedure_id = short.submit(serve)
        serve.report(procedure_id)
        # Most requests name a procedure that exists, or they would get no further than a 404.
        (tmp_path / "schemathesis.toml").write_text(
            f'[parameters]\n"path.id" = "{procedure_id}"\n'
            '[[operations]]\ninclude-operation-id = "delete_procedure"\n'
            'parameters = { "path.id" = "00000000-0000-0000-0000-000000000000" }\n'
        )
        command = [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{serve.url}/openapi.json"),
            *("--header", f"Authorization: Bearer {ADMIN_KEY}", "--checks", CHECKS),
            *("--phases", "coverage,fuzzing", "--max-examples", "20", "--seed", "1"),
        ]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

        assert done.returncode == 0, done.stdout[-6000:]
        assert serve.count("endoparse_calls", method="edit_report", outcome="409") > 0
        assert '"level": "error"' not in serve.log.read_text()
