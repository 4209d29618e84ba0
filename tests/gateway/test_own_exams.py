"""The role `read_own`, and the names of the people who sign in."""

import uuid
from types import SimpleNamespace

import grpc
import httpx
import pytest
from google.protobuf.message_factory import GetMessageClass

from endoparse.cohort.names import spelling_id
from endoparse_api.resources.access import Role
from endoparse_gateway.auth.roles import METHODS
from tests.support.identity import AUDIENCE, IdentityProvider
from tests.support.problems import assert_problem, refused
from tests.support.systems import ADMIN_KEY, Serve

# These are repeated here on purpose, so that opening a method to the role fails a test.
ABOUT_ONE_EXAM = """GetProcedure WatchProcedure ReanalyzeProcedure UpdateContext GetReport
    ExportReport ListRevisions PreviewReport EditReport SignReport DiscardDraft GetStatements
    UpdateStatements ListAddenda AddHistology ListExternalFindings DismissExternalFinding
    RestoreExternalFinding ListPictures ListThumbnails GetClip GetRedactedVideo GetWholeClip
    GetWholeVideo GetFeatures GetWholeFeatures GetBackfill GetWaitingClips""".split()  # noqa: SIM905
COHORT = {"procedure": "colonoscopy"}
GROUPED = COHORT | {"group_by": "endoscopist"}
ABOUT_MANY_EXAMS = {
    "ListProcedures": {},
    "ListEndoscopists": {},
    "GetQuality": GROUPED,
    "GetQualitySummary": GROUPED,
    "ListQualityExams": COHORT,
    "ExportQuality": GROUPED | {"format": "summary_html"},
}
OWN, COLLEAGUE = "Dr Ownexams", "Dr Colleague"
ALL_BUT_READ = set(Role) - {Role.READ}
NAME = {"given_name": "Test", "family_name": "Signer"}


@pytest.fixture(scope="module")
def site(tmp_path_factory, short):
    """The colleague's exam comes first, and `copy` is the same recording under the caller."""
    folder = tmp_path_factory.mktemp("own")
    with IdentityProvider() as provider:
        settings = {
            "oidc_issuer": provider.issuer,
            "oidc_audience": AUDIENCE,
            "oidc_roles_claim": "realm_access.roles",
            "oidc_staff_id_claim": "staff",
            "oidc_group_roles": {"Quality leads": ["read"], "Engines": ["match"]},
        }
        with Serve(folder, admin_key=ADMIN_KEY, **settings) as serve:

            def analysed(case, endoscopist, patient_id):
                made = case.submit(serve, endoscopist=endoscopist, patient={"id": patient_id})
                serve.report(made)
                return made

            serve.provider = provider
            serve.exams = SimpleNamespace(
                theirs=analysed(short, COLLEAGUE, "THEIR-PATIENT"),
                copy=analysed(short, OWN, "P1"),
                own=analysed(short.afresh(folder), OWN, "P2"),
            )
            details = {"name": OWN, "staff_id": "S1"}
            serve.http.put(f"/v1/endoscopists/{spelling_id(OWN)}", json=details).raise_for_status()
            yield serve


@pytest.fixture
def sign_in(site):
    """Gives an HTTP client. By default it is the endoscopist, whom the staff id identifies."""
    with httpx.Client(base_url=site.url, timeout=120) as http:

        def as_person(roles=ALL_BUT_READ, **claims):
            token = site.provider.token(roles, **{"staff": "S1", **NAME} | claims)
            http.headers["Authorization"] = f"Bearer {token}"
            return http

        yield as_person


def call(site, http, name, **fields):
    """Calls any gRPC method as the client's caller, and gives the bytes of all responses."""
    method = METHODS[name]
    known = {k: v for k, v in fields.items() if k in method.input_type.fields_by_name}
    request = GetMessageClass(method.input_type)(**known).SerializeToString()
    rpc = site.channel.stream_stream(f"/{method.containing_service.full_name}/{name}")
    metadata = [("authorization", http.headers["Authorization"])]
    return b"".join(rpc(iter([request]), metadata=metadata))


def listed(http, **query):
    found = http.get("/v1/procedures", params=query).raise_for_status().json()["procedures"]
    return {each["id"] for each in found}


def link(site, actor, endoscopist):
    body = {"actor": actor, "endoscopist_id": endoscopist and spelling_id(endoscopist)}
    return site.http.post("/v1/accounts:link", json=body)


@pytest.mark.parametrize("name", METHODS)
def test_no_method_shows_or_changes_a_colleagues_exam(site, sign_in, name):
    http, exams = sign_in(), site.exams
    if name in ABOUT_ONE_EXAM:
        with refused("NOT_FOUND", "NOT_FOUND"):
            call(site, http, name, procedure_id=exams.theirs)
        assert site.rows("report_audit", actor="oidc:user-1", target=exams.theirs) == []
    elif name in ABOUT_MANY_EXAMS:
        secrets = [COLLEAGUE, "THEIR-PATIENT", exams.theirs, spelling_id(COLLEAGUE)]
        own = call(site, http, name, **ABOUT_MANY_EXAMS[name])
        everything = call(site, site.http, name, **ABOUT_MANY_EXAMS[name])
        assert OWN.encode() in own
        assert COLLEAGUE.encode() in everything
        assert [each for each in secrets if each.encode() in own] == []
    elif name == "ListModels":
        assert b"phantom" in call(site, http, name)
    else:
        with refused("PERMISSION_DENIED", "PERMISSION_DENIED"):
            call(site, http, name, procedure_id=exams.own)


@pytest.mark.parametrize("name", sorted(set(ABOUT_ONE_EXAM) - {"UpdateContext"}))
def test_a_method_about_ones_own_exam_answers_as_it_does_an_admin(site, sign_in, name):
    def outcome(http):
        # The etag is stale, so that no method changes the exam.
        fields = {"procedure_id": site.exams.own, "format": "json", "etag": "r99", "count": 1}
        try:
            return call(site, http, name, **fields)
        except grpc.RpcError as error:
            return error.code(), error.details()

    assert outcome(sign_in()) == outcome(site.http)


def test_a_colleagues_exam_and_name_get_the_answers_of_ones_that_do_not_exist(site, sign_in):
    http = sign_in()

    by_id = [http.get(f"/v1/procedures/{each}") for each in (site.exams.theirs, uuid.uuid4())]
    by_name = [http.get("/v1/procedures", params={"endoscopist": n}) for n in (COLLEAGUE, "Nobody")]
    searched = http.post("/v1/procedures:search", json={"text": "THEIR-PATIENT"})

    assert by_id[0].text == by_id[1].text
    assert by_name[0].text == by_name[1].text
    assert_problem(by_name[0], 403, "PERMISSION_DENIED")
    assert searched.json()["procedures"] == []
    assert listed(http, endoscopist=OWN.upper()) >= {site.exams.own, site.exams.copy}


def test_links_to_a_colleagues_copy_of_the_recording_are_hidden(site, sign_in):
    path = f"/v1/procedures/{site.exams.copy}"

    whole, limited = site.http.get(path).json(), sign_in().get(path).json()

    assert whole["duplicate_of"] == whole["conflicts_with"] == site.exams.theirs
    assert limited == whole | {"duplicate_of": None, "conflicts_with": None}


def test_a_split_recording_is_hidden_and_each_part_follows_its_own_endoscopist(
    site, sign_in, short, tmp_path
):
    both = short.afresh(tmp_path).submit(site, endoscopist=OWN)
    site.report(both)
    spans = [(0, 20), (20, 40)]
    exams = [{"procedure": "colonoscopy", "start_seconds": a, "end_seconds": b} for a, b in spans]
    made = site.http.post(f"/v1/procedures/{both}/splits", json={"exams": exams})
    own, theirs = (each["id"] for each in made.raise_for_status().json()["procedures"])
    for part, name in ((own, OWN), (theirs, COLLEAGUE)):
        site.http.patch(f"/v1/procedures/{part}/context", json={"endoscopist": name})
    http = sign_in()

    assert listed(http) & {both, own, theirs} == {own}
    assert http.get(f"/v1/procedures/{own}").json()["split_from"] is None
    assert_problem(http.get(f"/v1/procedures/{both}/report"), 404, "NOT_FOUND", "no such procedure")


def test_exports_hold_only_ones_own_figures(site, sign_in):
    http = sign_in()

    for path, query in (("quality.csv", GROUPED), ("quality/exams.csv", COHORT)):
        own = http.get(f"/v1/{path}", params=query).text
        assert own == site.http.get(f"/v1/{path}", params=query | {"endoscopist": OWN}).text
        assert COLLEAGUE not in own
    feedback = http.get("/v1/quality/feedback.html", params=COHORT | {"endoscopist": OWN})
    assert_problem(feedback, 403, "PERMISSION_DENIED")


def test_a_stream_ends_when_its_exam_goes_to_a_colleague(site, sign_in, live_frames):
    room = site.submit(None, endoscopist=OWN)
    site.send_frames(room, live_frames[:11])
    method = METHODS["WatchProcedure"]
    watch = site.channel.unary_stream(f"/{method.containing_service.full_name}/{method.name}")
    request = GetMessageClass(method.input_type)(procedure_id=room).SerializeToString()
    events = watch(request, metadata=[("authorization", sign_in().headers["Authorization"])])
    next(events)

    site.http.patch(f"/v1/procedures/{room}/context", json={"endoscopist": COLLEAGUE})
    site.send_frames(room, live_frames[11:31])

    with refused("NOT_FOUND", "NOT_FOUND"):
        list(events)


@pytest.mark.parametrize(
    "change", [{"endoscopist": COLLEAGUE}, {"patient": {"id": "P9"}}, {"order_id": "O9"}]
)
def test_an_endoscopist_corrects_the_indication_but_not_whose_exam_it_is(site, sign_in, change):
    own = site.submit(None, endoscopist=OWN, patient={"id": "P3"})
    http, path = sign_in(), f"/v1/procedures/{own}/context"
    whole = {"endoscopist": OWN, "patient": {"id": "P3"}, "indication": "Anaemia"}

    assert_problem(http.patch(path, json=change), 403, "PERMISSION_DENIED", "only the indication")
    assert_problem(http.put(path, json=whole | change), 403, "PERMISSION_DENIED")
    assert http.put(path, json=whole).json()["indication"] == "Anaemia"


def test_an_account_is_an_endoscopist_by_staff_id_or_link_and_never_by_name(site, sign_in):
    given, family = COLLEAGUE.split()
    http = sign_in(sub="user-2", staff="unknown", given_name=given, family_name=family)
    assert_problem(http.get("/v1/procedures"), 403, "PERMISSION_DENIED", "not linked")

    assert link(site, "oidc:user-2", COLLEAGUE).json()["endoscopist"] == COLLEAGUE
    assert listed(http) == listed(site.http, endoscopist=COLLEAGUE)
    assert listed(sign_in(sub="user-2")) == listed(site.http, endoscopist=COLLEAGUE)

    account = link(site, "oidc:user-2", None).json()
    assert (account["endoscopist"], account["is_linked"]) == (OWN, False)
    assert site.exams.theirs not in listed(http)
    assert_problem(link(site, "oidc:user-2", "Nobody"), 404, "NOT_FOUND")
    assert_problem(link(site, "user-2", OWN), 422, "INVALID_ARGUMENT", "oidc:SUBJECT")
    assert_problem(link(site, "oidc:a\0b", OWN), 422, "INVALID_ARGUMENT")


def test_a_linked_key_follows_a_merge_and_its_undoing(site):
    first, second = (site.submit(None, endoscopist=name) for name in ("Dr Third", "Third, A."))
    headers = {"Authorization": f"Bearer {site.new_key('read_own', name='third')}"}
    link(site, "key:third", "Dr Third").raise_for_status()
    path = f"/v1/endoscopists/{spelling_id('Dr Third')}"

    with httpx.Client(base_url=site.url, headers=headers) as http:
        site.http.post(f"{path}:merge", json={"into": spelling_id("Third, A.")})
        assert listed(http) == {first, second}
        site.http.post(f"{path}:unmerge")
        assert listed(http) == {first}
        signing = http.post(f"/v1/procedures/{first}/signatures", json={"etag": "r1"})
    assert_problem(signing, 403, "PERMISSION_DENIED", "the role review")


@pytest.mark.parametrize("groups", ["Quality leads", ["Other", "Quality leads", {"a": 1}]])
def test_a_group_gives_roles_and_read_lifts_the_limit(site, sign_in, groups):
    assert site.exams.theirs in listed(sign_in(["read_own"], sub="user-3", groups=groups))
    assert_problem(sign_in([], groups="Quality").get("/v1/procedures"), 403, "PERMISSION_DENIED")


def test_a_signature_keeps_the_name_that_the_signer_had(site, sign_in, short, tmp_path):
    own = short.afresh(tmp_path).submit(site, endoscopist=OWN, patient={"id": "P4"})
    site.report(own)
    path, http = f"/v1/procedures/{own}", sign_in(["read_own", "review"])
    lesion = {"id": "A", "kind": "polyp", "removal": "cold_snare"}
    http.patch(f"{path}/statements", json={"lesions": [lesion]}).raise_for_status()
    etag = http.get(path).json()["etag"]
    http.post(f"{path}/signatures", json={"etag": etag}).raise_for_status()

    http = sign_in(["read_own", "review"], family_name="Renamed")
    results = {"results": [{"lesion_id": "A", "histology": "adenoma"}]}
    (addendum,) = http.post(f"{path}/addenda", json=results).json()["addenda"]
    clerk = sign_in([], sub="clerk", groups=["Engines"], family_name=None, name="Test Clerk")
    clerk.patch(f"{path}/context", json={"unit": "Day unit"}).raise_for_status()

    revisions = site.http.get(f"{path}/revisions").json()["revisions"]
    assert [(each["author"], each["signed_by"]) for each in revisions[1:]] == [
        ("Test Signer", None),
        ("Test Signer", "Test Signer"),
        ("Test Clerk", "Test Signer"),
    ]
    assert addendum["author"] == "Test Renamed"
    hl7, fhir, html = (
        site.http.get(f"{path}/report", params={"format": each}) for each in ("hl7", "fhir", "html")
    )
    obr = next(line for line in hl7.text.split("\r") if line.startswith("OBR|"))
    assert obr.split("|")[32].startswith("S1&Signer&Test")
    assert "Test Signer" in fhir.text
    assert "Test Signer" in html.text
    assert "oidc:" not in hl7.text + fhir.text + html.text
    (signed,) = site.rows("report_audit", target=own, action="report.sign")
    assert signed.actor == "oidc:user-1"
    excluded = clerk.put(f"{path}/exclusion", json={"reason": "A test"}).json()
    assert excluded["exclusion"]["author"] == "Test Clerk"


@pytest.mark.parametrize(
    ("claims", "name"),
    [
        ({"family_name": None, "preferred_username": "tsigner"}, "tsigner"),
        ({"family_name": "Two\rlines", "name": "x" * 300}, "oidc:user-4"),
        ({"family_name": ["Signer"], "given_name": {"a": 1}}, "Signer"),
    ],
)
def test_a_name_that_cannot_be_printed_is_left_out(sign_in, claims, name):
    assert sign_in(sub="user-4", **claims).get("/page/caller").json()["name"] == name
