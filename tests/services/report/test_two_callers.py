"""Two callers work on the same procedures in any order, each from what they last fetched."""

from dataclasses import dataclass, field, replace

import httpx
from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from endoparse.export.view.wording import WHY_NOT_REACHED
from tests.support.records import ReviewedProcedure, results_at

CALLERS = ("first", "second")
OMITTED = "omitted"
LETTERS = {"preliminary": "P", "final": "F", "corrected": "C"}


@dataclass(frozen=True)
class Content:
    """What a caller reads, and what a signature vouches for."""

    patient_id: str | None
    family_name: str | None = None
    cecum_not_reached: str | None = None
    had_intervention: bool | None = None


@dataclass
class Expected:
    """What one procedure should hold, worked out from the calls that succeeded."""

    exam: ReviewedProcedure
    latest: Content
    span: tuple[float, float]
    signed: Content | None = None
    signer: str = ""
    status: str = "preliminary"
    has_draft: bool = False
    is_split: bool = False
    is_erased: bool = False
    changes: int = 0
    # By caller: the etag, the content and the number of changes at their last fetch.
    seen: dict = field(default_factory=dict)

    def withdraw_signature(self):
        self.signed, self.signer, self.status, self.has_draft = None, "", "preliminary", False


def read_content(procedure, report):
    patient, stated = procedure["patient"] or {}, report["statements"]
    return Content(
        patient.get("id"),
        patient.get("family_name"),
        stated["cecum_not_reached"],
        stated["had_intervention"],
    )


# Who acts, on which procedure, and whether they fetch it first.
turns = st.tuples(st.sampled_from(CALLERS), st.integers(0, 3), st.booleans())


class TwoCallers(RuleBasedStateMachine):
    def __init__(self, hospital, callers, new_case, outcomes):
        super().__init__()
        self.hospital, self.callers, self.new_case = hospital, callers, new_case
        self.outcomes, self.procedures = outcomes, []
        self.submit()

    def submit(self):
        given = {"patient": {"id": "P1"}, "had_intervention": False}
        procedure_id = self.new_case().submit(self.hospital, **given)
        self.add(procedure_id, Content("P1", had_intervention=False), (0, 40))

    def add(self, procedure_id, content, span):
        expected = Expected(ReviewedProcedure(self.hospital, procedure_id), content, span)
        self.procedures.append(expected)
        for caller in CALLERS:
            self.fetch(caller, expected)

    def fetch(self, caller, expected):
        http, url = self.callers[caller], expected.exam.url
        procedure = http.get(url).json()
        report = http.get(f"{url}/report", params={"revision": procedure["latest_revision"]})
        content = read_content(procedure, report.json())
        expected.seen[caller] = procedure["etag"], content, expected.changes

    def act(self, turn, method, path, make_body, is_allowed=lambda expected: True):
        """Make the call. Gives the procedure's expectations and the answer, if it succeeded."""
        caller, number, fetches = turn
        unerased = [each for each in self.procedures if not each.is_erased]
        expected = unerased[-1 - number % len(unerased)]
        if fetches:
            self.fetch(caller, expected)
        etag, content, changes = expected.seen[caller]
        body, headers = make_body(expected), {"If-Match": etag}
        if method == "POST":
            body, headers = body | {"etag": etag}, {}
        url = expected.exam.url + path
        answer = self.callers[caller].request(method, url, json=body, headers=headers)
        reason = None if answer.is_success else answer.json()["reason"]
        self.outcomes.add((path, reason))
        if reason == "STALE_REVISION":
            assert changes != expected.changes, "it was refused though nothing had changed"
        elif reason:
            assert (reason, is_allowed(expected)) == ("WRONG_STATE", False), answer.text
        else:
            assert is_allowed(expected)
            assert content == expected.latest, "the caller changed what they had not seen"
            expected.changes += 1
            return expected, answer
        return None, None

    @rule(
        turn=turns,
        why=st.sampled_from(["looping", "obstruction", None]),
        had_intervention=st.sampled_from([OMITTED, OMITTED, True, None]),
    )
    def edit(self, turn, why, had_intervention):
        stated = {"cecum_not_reached": why}
        if had_intervention != OMITTED:
            stated["had_intervention"] = had_intervention
        body = {"statements": stated}
        expected, _ = self.act(turn, "POST", "/revisions", lambda _: body, lambda e: not e.is_split)
        if expected:
            expected.latest = replace(expected.latest, **stated)
            expected.has_draft = bool(expected.signed)

    @rule(turn=turns)
    def sign(self, turn):
        def is_allowed(expected):
            return not expected.is_split and (expected.has_draft or not expected.signed)

        expected, _ = self.act(turn, "POST", "/signatures", lambda _: {}, is_allowed)
        if expected:
            expected.status = "corrected" if expected.signed else "final"
            expected.signed, expected.has_draft = expected.latest, False
            expected.signer = f"key:{turn[0]}"

    @rule(turn=turns)
    def discard_draft(self, turn):
        path = "/revisions:discard"
        expected, _ = self.act(turn, "POST", path, lambda _: {}, lambda e: e.has_draft)
        if expected:
            expected.latest, expected.has_draft = expected.signed, False

    @rule(turn=turns, step=st.sampled_from([1, 2]))
    def move(self, turn, step):
        def make_body(expected):
            """To another of three patients, so that it often comes back to one."""
            number = int((expected.latest.patient_id or "P0")[1])
            return {"patient": {"id": f"P{(number + step) % 3}"}}

        expected, _ = self.act(turn, "PUT", "/context", make_body)
        if expected:
            patient_id = make_body(expected)["patient"]["id"]
            expected.latest = replace(expected.latest, patient_id=patient_id, family_name=None)
            expected.withdraw_signature()

    @rule(turn=turns)
    def correct_the_name(self, turn):
        def make_body(expected):
            return {"patient": {"family_name": f"Name{expected.changes}"}}

        expected, _ = self.act(turn, "PATCH", "/context", make_body)
        if expected:
            name = f"Name{expected.changes - 1}"
            expected.latest = replace(expected.latest, family_name=name)
            if expected.signed:
                expected.signed = replace(expected.signed, family_name=name)
                expected.status = "corrected"

    @rule(turn=turns)
    def reanalyse(self, turn):
        expected, _ = self.act(turn, "POST", "/analyses", lambda _: {}, lambda e: not e.is_split)
        if expected:
            assert self.hospital.finished(expected.exam.id).error is None
            expected.has_draft = bool(expected.signed)

    @precondition(
        lambda self: self.procedures[-1].span == (0, 40) and self.procedures[-1].changes > 3
    )
    @rule(turn=turns)
    def split(self, turn):
        def halves(expected):
            start, end = expected.span
            return [(start, (start + end) / 2), ((start + end) / 2, end)]

        def make_body(expected):
            exams = [
                {"start_seconds": start, "end_seconds": end} for start, end in halves(expected)
            ]
            return {"exams": [each | {"procedure": "colonoscopy"} for each in exams]}

        newest = (turn[0], 0, turn[2])
        expected, answer = self.act(newest, "POST", "/splits", make_body, lambda e: not e.is_split)
        if expected:
            expected.is_split = True
            expected.withdraw_signature()
            for part, span in zip(answer.json()["procedures"], halves(expected), strict=True):
                self.add(part["id"], Content(None), span)

    @precondition(lambda self: self.procedures[-1].changes > 4)
    @rule(turn=turns)
    def erase(self, turn):
        expected, _ = self.act(turn, "DELETE", "", lambda _: None)
        if expected:
            expected.is_erased = True
            if self.procedures[-1].is_erased:
                self.submit()

    @invariant()
    def each_procedure_holds_what_its_callers_put_there(self):
        for expected in (each for each in self.procedures if not each.is_erased):
            procedure = expected.exam.call("GET").json()
            latest, report = (
                expected.exam.call("GET", f"/report?revision={procedure[name]}").json()
                for name in ("latest_revision", "report_revision")
            )
            assert read_content(procedure, latest) == expected.latest
            assert read_content(procedure, report) == (expected.signed or expected.latest)
            assert report["status"] == expected.status
            assert procedure["had_intervention"] == report["statements"]["had_intervention"]

    def teardown(self):
        for expected in self.procedures:
            last = {each.filed_as: each for each in results_at(self.hospital.engine, expected.exam)}
            filed = [each for each in last.values() if each.status != "W"]
            content = expected.signed or expected.latest
            if expected.is_split or not content.patient_id:
                assert filed == []
            elif expected.is_erased:
                # Erasing drops what had not gone, and withdraws nothing that was right.
                assert [each.patient_id for each in filed] in ([], [content.patient_id])
            else:
                (result,) = filed
                assert (result.patient_id, result.family_name or None) == (
                    content.patient_id,
                    content.family_name,
                )
                assert (result.status, result.signer) == (LETTERS[expected.status], expected.signer)
                assert result.revision == expected.exam.now.report_revision
                stated = [why for why, words in WHY_NOT_REACHED.items() if words in result.summary]
                assert stated == [content.cecum_not_reached] * bool(content.cecum_not_reached)


def test_nobody_acts_on_what_they_did_not_see_and_the_receiver_ends_right(
    hospital, short, tmp_path
):
    outcomes = set()
    keys = {name: hospital.new_key("read", "review", "admin", name=name) for name in CALLERS}
    first, second = (
        httpx.Client(base_url=hospital.url, headers={"Authorization": f"Bearer {key}"}, timeout=120)
        for key in keys.values()
    )

    @seed(1)
    def machine():
        callers = dict(zip(CALLERS, (first, second), strict=True))
        return TwoCallers(hospital, callers, lambda: short.afresh(tmp_path), outcomes)

    # Shrinking would analyse a video for each attempt.
    limits = settings(max_examples=6, stateful_step_count=40, phases=[Phase.generate])
    with first, second:
        run_state_machine_as_test(machine, settings=limits)

    paths = ("/revisions", "/signatures", "/context", "/splits", "/analyses", "")
    assert {(path, reason) for path in paths for reason in (None, "STALE_REVISION")} <= outcomes
