"""HL7 messages as a hospital sends them, `endoparse orders`, and a careless sender."""

import socket
import uuid
from datetime import datetime
from typing import NamedTuple

from tests.support.processes import Process, free_port
from tests.support.systems import ENDOPARSE, environment_variables


def new_id():
    """A patient id or order number that no other test uses. It fits DICOM's 16 characters."""
    return uuid.uuid4().hex[:12].upper()


def segment(name, fields):
    """`fields` are by number. For MSH they start at 2."""
    numbers = range(2 if name == "MSH" else 1, max(fields) + 1)
    return "|".join([name, *(fields.get(number, "") for number in numbers)])


def message(kind, *segments, msh=None):
    header = {2: "^~\\&", 3: "HIS", 4: "GENERAL", 5: "ENDOPARSE", 9: kind, 11: "P", 12: "2.5.1"}
    header |= {7: f"{datetime.now().astimezone():%Y%m%d%H%M%S%z}", 10: new_id()}
    return "\r".join([segment("MSH", header | (msh or {})), *segments]) + "\r"


def pid(patient_id, more=None, authority="GENERAL"):
    fields = {1: "1", 3: f"{patient_id}^^^{authority}^MR", 5: "Test^Patient", 7: "19600102", 8: "F"}
    return segment("PID", fields | (more or {}))


def order(order_id, accession_number="", control="NW", orc=None, obr=None):
    """The ORC and OBR of a colonoscopy."""
    request = {1: "1", 2: order_id, 4: "73761001^Colonoscopy^SCT", 18: accession_number}
    common = segment("ORC", {1: control, 2: order_id} | (orc or {}))
    return f"{common}\r{segment('OBR', request | (obr or {}))}"


def order_message(patient_id, order_id, accession_number="", control="NW", **more):
    return message("ORM^O01", pid(patient_id), order(order_id, accession_number, control, **more))


def merge_message(patient_id, former_id):
    former = f"MRG|{former_id}^^^GENERAL^MR"
    return message("ADT^A40^ADT_A39", "EVN|A40", pid(patient_id), former)


class OrdersListener(Process):
    """`endoparse orders`, for a unit of its own. `site` is the text of the site file."""

    def __init__(self, system, folder, *arguments, site="", token=None, url=None):
        self.system, self.unit, port = system, uuid.uuid4().hex, free_port()
        (site_file := folder / "site.toml").write_text(site)
        options = ["--server", url or system.url, "--port", port, "--unit", self.unit]
        options += ["--site", site_file, "--state-dir", folder / "state"]
        variables = environment_variables({"token": token or system.token or ""})
        command = [ENDOPARSE, "orders", *options, *arguments]
        super().__init__(command, folder / "orders.log", port, env=variables)

    def orders(self):
        """Oldest first."""
        return [each for each in self.system.client.orders() if each.unit == self.unit][::-1]


class Answer(NamedTuple):
    # Empty if the connection ended with no answer.
    code: str
    text: str = ""

    @classmethod
    def parse(cls, content):
        lines = content.decode("latin-1").split("\r")
        _, code, _, text, *_ = [*lines[1].split(lines[0][3]), "", ""]
        return cls(code, text)


class MllpSender:
    """One connection, which sends any bytes, however wrong."""

    def __init__(self, port, tls=None, source="127.0.0.1"):
        self.link = socket.create_connection(("127.0.0.1", port), 120, (source, 0))
        if tls:
            self.link = tls.wrap_socket(self.link, server_hostname="127.0.0.1")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.link.close()

    def send(self, content):
        content = content.encode() if isinstance(content, str) else content
        self.link.sendall(b"\x0b" + content + b"\x1c\r")
        return self.read()

    def read(self):
        frame = b""
        while not frame.endswith(b"\x1c\r"):
            if not (more := self.link.recv(1)):
                return Answer("")
            frame += more
        assert frame.startswith(b"\x0b")
        return Answer.parse(frame[1:-2])
