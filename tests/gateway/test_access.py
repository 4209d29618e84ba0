import re
import ssl
import subprocess
import uuid

import grpc
import httpx
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from endoparse_api import Client
from endoparse_api.resources.access import Role
from endoparse_api.v1 import internal_pb2
from endoparse_gateway.auth.roles import METHODS, read_role
from tests.support.identity import AUDIENCE, IdentityProvider, new_key
from tests.support.problems import assert_problem, refused
from tests.support.servers import Certificates
from tests.support.systems import ADMIN_KEY, ENDOPARSE, Serve, environment_variables

# The roles are repeated here on purpose, so that a mistaken change to a proto fails a test.
METHODS_BY_ROLE = {
    Role.SUBMIT: """CreateProcedure CancelProcedure AddRecordedContext UploadRecording GetRecording
        StreamFrames StartCapture FinishRecording
        StateCecum UndoCecum
        PostExternalFindings
        DescribeClip AddStill""",
    Role.READ: """GetProcedure ListProcedures WatchProcedure GetReport ExportReport ListRevisions
        ListModels ListPictures GetQuality
        GetBackfill
        GetRollout GetReviewFigures
        GetStatements ListAddenda ListExternalFindings
        GetQualitySummary ListQualityExams ExportQuality ListEndoscopists
        MatchList
        ListOrders GetOrderMatch
        GetWaitingClips""",
    Role.MATCH: """UpdateContext ExcludeProcedure IncludeProcedure UpdateStatements AddHistology
        ApplyListEntry
        PutOrder CancelOrder UpdatePatient MergePatients""",
    Role.REVIEW: """EditReport SignReport PreviewReport DiscardDraft ReanalyzeProcedure
        SplitProcedure GetClip GetRedactedVideo
        GetFeatures StartBackfill
        ListThumbnails
        DownloadModel
        DismissExternalFinding RestoreExternalFinding
        UpdateEndoscopist MergeEndoscopist UnmergeEndoscopist
        JoinClip KeepClipApart AcceptStills DeclineStills""",
    Role.SEE_OUTSIDE: """GetWholeClip GetWholeVideo
        GetWholeFeatures""",
    Role.ADMIN: """DeleteProcedure CreateKey ListKeys DeleteKey ListAuditRecords ListDeliveries
        ReplayDelivery DiscardDelivery ConfirmRemoval
        InstallModel SetDefaultModel RollBackModel DeleteModel
        ListAccounts LinkAccount
        DeleteOrder""",
}
EXPECTED_ROLES = {name: role for role, names in METHODS_BY_ROLE.items() for name in names.split()}


@pytest.fixture(scope="module")
def provider():
    with IdentityProvider() as running:
        yield running


@pytest.fixture(scope="module")
def closed(tmp_path_factory, provider):
    oidc = {"oidc_issuer": provider.issuer, "oidc_audience": AUDIENCE}
    settings = {"admin_key": ADMIN_KEY, "oidc_roles_claim": "realm_access.roles", **oidc}
    with Serve(tmp_path_factory.mktemp("closed"), **settings) as running:
        yield running


@pytest.fixture(scope="module")
def invalid(closed, provider):
    revoked = closed.new_key(*Role, name="revoked")
    closed.http.delete("/v1/keys/revoked").raise_for_status()
    tokens = [
        "wrong",
        revoked,
        ADMIN_KEY[:-1],
        "a.b.c",
        provider.token(Role, key=new_key()),
        provider.token(Role, exp=1),
        provider.token(Role, aud="another-service"),
        provider.token(Role, iss="https://elsewhere.example"),
        provider.token(Role, algorithm="none"),
        provider.token(Role, key="k" * 32, algorithm="HS256"),
    ]
    return [None, "Bearer", f"Basic {ADMIN_KEY}", *(f"Bearer {each}" for each in tokens)]


@pytest.fixture(scope="module")
def credentials(closed, provider):
    """For each role: a key and a token with only that role, and a pair with every other role."""

    def both(roles):
        return [f"Bearer {each}" for each in (closed.new_key(*roles), provider.token(roles))]

    # `review` includes `match`. test_own_exams.py tests `read_own` with every method.
    others = {role: set(METHODS_BY_ROLE) - {role} for role in METHODS_BY_ROLE}
    others[Role.MATCH].remove(Role.REVIEW)
    return {role: (both({role}), both(others[role])) for role in METHODS_BY_ROLE}


def test_every_route_but_health_needs_a_credential_with_its_role(closed, invalid, credentials):
    paths = closed.http.get("/openapi.json").json()["paths"]
    assert httpx.get(f"{closed.url}/healthz").is_success
    assert_problem(httpx.get(f"{closed.url}/openapi.json"), 401, "UNAUTHENTICATED")
    del paths["/healthz"]

    with httpx.Client(base_url=closed.url) as http:
        for path, operations in paths.items():
            for verb, operation in operations.items():
                enough, too_little = credentials[EXPECTED_ROLES[operation["x-grpc-method"]]]

                def call(authorization, verb=verb, path=path):
                    headers = {"Authorization": authorization} if authorization else {}
                    url = re.sub(r"{\w+}", str(uuid.uuid4()), path)
                    return http.request(verb, url, headers=headers, content=b"{not JSON")

                for each in invalid:
                    assert_problem(call(each), 401, "UNAUTHENTICATED")
                for each in too_little:
                    assert_problem(call(each), 403, "PERMISSION_DENIED")
                assert {call(each).status_code for each in enough} <= {200, 204, 404, 422}, path
    routed = {
        each["x-grpc-method"] for operations in paths.values() for each in operations.values()
    }
    assert set(METHODS) - routed == {"StreamFrames", "GetReport"}


@pytest.mark.parametrize(
    ("verb", "suffix", "role"),
    [("GET", "report?revision=1", Role.READ), ("POST", "revisions:preview", Role.REVIEW)],
)
def test_the_pages_report_routes_need_a_credential_with_their_role(
    closed, invalid, credentials, verb, suffix, role
):
    url, body = f"{closed.url}/page/procedures/{uuid.uuid4()}/{suffix}", {"statements": {}}
    enough, too_little = credentials[role]

    with httpx.Client() as http:

        def call(authorization):
            headers = {"Authorization": authorization} if authorization else {}
            return http.request(verb, url, headers=headers, json=body | {"etag": "r1"})

        for each in invalid:
            assert_problem(call(each), 401, "UNAUTHENTICATED")
        for each in too_little:
            assert_problem(call(each), 403, "PERMISSION_DENIED")
        for each in enough:
            assert_problem(call(each), 404, "NOT_FOUND", "no such procedure")


def test_a_method_without_a_role_cannot_be_made_public():
    method = internal_pb2.DESCRIPTOR.services_by_name["RegistryService"].methods_by_name["FindKey"]

    with pytest.raises(ValueError, match=r"FindKey needs the option \(required_role\)"):
        read_role(method)


@pytest.mark.parametrize("method", METHODS)
def test_every_rpc_needs_a_credential_with_its_role(closed, invalid, credentials, method):
    enough, too_little = credentials[EXPECTED_ROLES[method]]
    rpc = closed.channel.stream_stream(f"/{METHODS[method].containing_service.full_name}/{method}")

    def call(authorization):
        return list(
            rpc(iter([b""]), metadata=[("authorization", authorization)] * bool(authorization))
        )

    for each in invalid:
        with refused("UNAUTHENTICATED", "UNAUTHENTICATED"):
            call(each)
    for each in too_little:
        with refused("PERMISSION_DENIED", "PERMISSION_DENIED"):
            call(each)
    for each in enough:
        try:
            call(each)
        except grpc.RpcError as error:
            code = error.code().name
        else:
            code = "OK"
        assert code in ("OK", "NOT_FOUND", "INVALID_ARGUMENT")


def test_health_is_open_and_reflection_is_not(closed):
    check = health_pb2.HealthCheckRequest(service="endoparse.v1.ProcedureService")
    assert health_pb2_grpc.HealthStub(closed.channel).Check(check).status == 1
    reflect = reflection_pb2_grpc.ServerReflectionStub(closed.channel).ServerReflectionInfo
    request = reflection_pb2.ServerReflectionRequest(list_services="")

    with refused("UNAUTHENTICATED", "UNAUTHENTICATED"):
        list(reflect(iter([request])))
    (answer,) = reflect(iter([request]), metadata=closed.metadata)

    ours = {each.name for each in answer.list_services_response.service if "endoparse" in each.name}
    assert ours == {method.containing_service.full_name for method in METHODS.values()}


def test_the_internal_api_is_not_offered(closed):
    with pytest.raises(grpc.RpcError) as raised:
        closed.channel.unary_unary("/endoparse.v1.RegistryService/FindKey")(
            b"", metadata=closed.metadata
        )
    assert raised.value.code() is grpc.StatusCode.UNIMPLEMENTED


def test_a_key_is_shown_once_and_stored_only_as_a_hash(closed):
    secret = closed.new_key("read", name="once")

    assert secret not in closed.http.get("/v1/keys").text + str(closed.rows("report_keys"))
    again = closed.http.post("/v1/keys", json={"name": "once", "roles": ["admin"]})
    assert_problem(again, 409, "ALREADY_EXISTS")


def test_the_audit_record_says_who_read_changed_and_erased_what(closed, provider, short):
    with Client(closed.url, closed.new_key("submit", name="engine")) as engine:
        procedure_id = str(engine.create(procedure="colonoscopy", model="phantom").id)
        engine.upload(procedure_id, short.video)
    with Client(closed.url, closed.new_key("read", name="viewer")) as viewer:
        viewer.wait(procedure_id)
        viewer.report(procedure_id)
    url, reviewer = f"/v1/procedures/{procedure_id}", provider.token(["review"], sub="reviewer-7")
    forged = {"Authorization": f"Bearer {reviewer}", "endoparse-actor-bin": "YWRtaW4="}
    signed = closed.http.post(f"{url}/signatures", json={"etag": "r1"}, headers=forged).json()
    closed.http.delete(url)

    records = closed.http.get("/v1/audit", params={"target": procedure_id}).json()["records"]

    assert signed["author"] == "oidc:reviewer-7"
    assert list(dict.fromkeys((each["actor"], each["action"]) for each in reversed(records))) == [
        ("key:engine", "procedure.create"),
        ("key:engine", "recording.send"),
        ("key:viewer", "procedure.read"),
        ("key:viewer", "report.read"),
        ("oidc:reviewer-7", "report.sign"),
        ("admin", "procedure.erase"),
    ]


def test_mutual_tls_on_rest_and_grpc(tmp_path):
    ours, theirs = Certificates(tmp_path / "ours"), Certificates(tmp_path / "theirs")
    files = {"tls_cert_file": ours.cert, "tls_key_file": ours.key, "tls_client_ca_file": ours.ca}

    def over_rest(client):
        tls = ssl.create_default_context(cafile=ours.ca)
        if client:
            tls.load_cert_chain(client.cert, client.key)
        return httpx.get(f"{serve.url.replace('http', 'https')}/healthz", verify=tls).is_success

    def over_grpc(client):
        pair = (client.key.read_bytes(), client.cert.read_bytes()) if client else ()
        credentials = grpc.ssl_channel_credentials(ours.ca.read_bytes(), *pair)
        with grpc.secure_channel(serve.grpc_address, credentials) as channel:
            return health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest()).status

    with Serve(tmp_path, **files) as serve:
        assert over_rest(ours)
        assert over_grpc(ours)
        for stranger in (None, theirs):
            with pytest.raises(httpx.TransportError):
                over_rest(stranger)
            with pytest.raises(grpc.RpcError):
                over_grpc(stranger)


@pytest.mark.parametrize(
    ("arguments", "settings", "words"),
    [
        # This address is reserved for documentation, so no machine could listen on it.
        ("serve", {"host": "192.0.2.1"}, "needs ENDOPARSE_ADMIN_KEY"),
        ("service gateway", {"allowed_hosts": "proxy.example"}, "needs ENDOPARSE_ADMIN_KEY"),
        ("service temporal", {"host": "192.0.2.1"}, "needs ENDOPARSE_INTERNAL_TOKEN"),
        ("service report", {"grpc_port": 0}, "needs ENDOPARSE_DATABASE_URL"),
        ("serve", {"admin_key": "tooshort"}, "ENDOPARSE_ADMIN_KEY: "),
        ("serve", {"oidc_issuer": "http://127.0.0.1:1"}, "needs ENDOPARSE_OIDC_AUDIENCE"),
    ],
)
def test_a_server_that_would_be_unsafe_does_not_start(arguments, settings, words, tmp_path):
    command, variables = [ENDOPARSE, *arguments.split()], environment_variables(settings)
    done = subprocess.run(
        command, env=variables, cwd=tmp_path, capture_output=True, text=True, timeout=120
    )

    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert words in done.stderr
    assert "tooshort" not in done.stderr
