"""Working on one procedure through the REST API, and reading what an HL7 receiver was told."""

from typing import NamedTuple

from tests.support.processes import eventually


class ReviewedProcedure:
    """A procedure whose analysis has ended."""

    def __init__(self, serve, procedure_id):
        self.serve, self.id = serve, str(procedure_id)
        self.url = f"/v1/procedures/{self.id}"
        serve.finished(self.id)

    @property
    def now(self):
        return self.serve.client.get(self.id)

    def call(self, method, path="", body=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return self.serve.http.request(method, self.url + path, json=body, headers=headers)

    def revise(self, what, **body):
        answer = self.call("POST", f"/{what}", {"etag": self.now.etag} | body)
        return answer.raise_for_status().json()

    def edit(self, **statements):
        return self.revise("revisions", statements=statements)

    def sign(self):
        return self.revise("signatures")

    def move_to(self, patient_id, **more):
        body = {"patient": {"id": patient_id}} | more
        return self.call("PUT", "/context", body).raise_for_status().json()

    def revisions(self):
        return self.call("GET", "/revisions").json()["revisions"]

    def export(self, format, revision=None):
        return self.serve.client.export(self.id, format, revision)

    def deliveries(self, **query):
        found = self.serve.http.get("/v1/deliveries", params={"procedure_id": self.id} | query)
        return found.json()["deliveries"][::-1]

    def settle(self):
        eventually(lambda: not self.deliveries(state="pending"))


class Result(NamedTuple):
    """What one ORU message says."""

    procedure_id: str
    # OBR-3. A later message replaces an earlier one that has the same.
    filed_as: str
    patient_id: str
    family_name: str
    order_id: str
    revision: int
    # That of the first observation.
    status: str
    signer: str
    summary: str


def result_in(message):
    segments = [line.split("|") + [""] * 32 for line in message.decode().split("\r")]
    first = {fields[0]: fields for fields in reversed(segments)}
    patient, order = first["PID"], first["OBR"]
    return Result(
        procedure_id=order[20],
        filed_as=order[3],
        patient_id=patient[3].partition("^")[0],
        family_name=patient[5].partition("^")[0],
        order_id=order[2],
        revision=int(order[21]),
        status=first["OBX"][11],
        signer=order[32].removeprefix("&"),
        summary=" ".join(each[5] for each in segments if each[0] == "OBX" and each[2] == "TX"),
    )


def results_at(engine, *exams):
    """All that the receiver was told of these exams, once nothing of them is pending."""
    for each in exams:
        each.settle()
    ids = {each.id for each in exams}
    return [each for each in map(result_in, list(engine.received)) if each.procedure_id in ids]


def told(engine, *exams):
    return [(each.patient_id, each.status) for each in results_at(engine, *exams)]
