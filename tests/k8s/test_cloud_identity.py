"""The real S3 client, with production's variables, against stand-ins for S3 and its STS."""

import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch

from endoparse_runtime.persistence.object_storage import open_storage
from tests.k8s.manifests import NAME_LABEL, built
from tests.k8s.test_commands import mounted

TEMPORARY_KEYS = b"""<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult>
<Credentials><AccessKeyId>TEMPORARY</AccessKeyId><SecretAccessKey>secret</SecretAccessKey>
<SessionToken>session</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials>
</AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>"""


@contextmanager
def stand_in(answer):
    """Gives its URL, and a list of the Authorization header and the body of each request."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            requests.append((self.headers["Authorization"], body))
            self.send_response(200)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

        do_PUT = do_POST  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def test_ingest_gets_keys_from_the_token_service_and_uses_them_at_s3(tmp_path):
    variables = mounted(built("gpu"), "ingest", tmp_path / "pod")
    (tmp_path / "pod/identity/token").write_text("token-of-the-service-account")

    with stand_in(b"") as (s3_url, to_s3), stand_in(TEMPORARY_KEYS) as (sts_url, to_sts):
        here = {"AWS_ENDPOINT_URL_S3": s3_url, "AWS_ENDPOINT_URL_STS": sts_url}
        assert {each for each in variables if "ENDPOINT" in each} == here.keys()
        with patch.dict(os.environ, variables | here | {"HOME": str(tmp_path)}, clear=True):
            open_storage(variables["ENDOPARSE_STORAGE_URL"]).put("id/1", b"video")

    ((_, asked),), ((authorization, _),) = to_sts, to_s3
    assert b"WebIdentityToken=token-of-the-service-account" in asked
    assert "Credential=TEMPORARY/" in authorization


def test_ingest_alone_may_reach_the_token_service():
    policy = built("gpu").by_kind("NetworkPolicy")["to-sts"]["spec"]

    assert policy["podSelector"] == {"matchLabels": {NAME_LABEL: "ingest"}}
    assert (policy["policyTypes"], policy["egress"][0]["ports"]) == (["Egress"], [{"port": 443}])
