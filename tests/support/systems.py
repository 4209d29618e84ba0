"""endoparse as users run it: `serve` in one process, or a cluster of five."""

import json
import os
import signal
import socket
import sys
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import quote

import grpc
import httpx
import sqlalchemy as sa
from grpc_health.v1 import health_pb2, health_pb2_grpc

from endoparse.models.bundle import shipped_repository
from endoparse_api import Client
from endoparse_api.v1.recordings_pb2 import StreamFramesRequest
from endoparse_api.v1.recordings_pb2_grpc import RecordingServiceStub
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.settings import ServiceSettings
from tests.support import servers
from tests.support.processes import Process, eventually, free_port
from tests.support.topics import Topics

ENDOPARSE = Path(sys.executable).with_name("endoparse")
ADMIN_KEY = "admin-key-of-the-test-server"
SERVICES = ("report", "temporal", "embedding", "ingest", "gateway")


def environment_variables(settings):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("ENDOPARSE_", "AWS_"))}
    return inherited | {
        f"ENDOPARSE_{name.upper()}": json.dumps(value)
        if isinstance(value, dict | list)
        else str(value)
        for name, value in settings.items()
    }


class Endoparse(Process):
    def __init__(self, arguments, log, settings, variables=None):
        self.settings = {"health_port": free_port(), "metrics_port": free_port()} | settings
        variables = environment_variables(self.settings) | (variables or {})
        super().__init__([ENDOPARSE, *arguments], log, self.settings["grpc_port"], env=variables)

    def is_ready(self):
        address = f"127.0.0.1:{self.settings['health_port']}"
        with suppress(grpc.RpcError), grpc.insecure_channel(address) as channel:
            answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
            return answer.status == answer.SERVING and super().is_ready()
        return False

    def metrics(self):
        return servers.metrics_at(self.settings["metrics_port"])

    def count(self, name, **labels):
        """The sum of a counter over the series with these labels."""
        lines = [line for line in self.metrics().splitlines() if line.startswith(f"{name}_total")]
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        return sum(float(line.split()[-1]) for line in lines if all(w in line for w in wanted))


class System:
    """What a test needs of either way of running it."""

    def connect(self, settings):
        self.token = settings.get("admin_key")
        self.url = f"http://127.0.0.1:{settings['port']}"
        self.grpc_address = f"127.0.0.1:{settings['grpc_port']}"
        self.metadata = (("authorization", f"Bearer {self.token}"),) if self.token else ()
        self.http = httpx.Client(base_url=self.url, headers=dict(self.metadata), timeout=120)
        self.client = Client(self.url, self.token)
        self.channel = grpc.insecure_channel(
            self.grpc_address, [("grpc.max_reconnect_backoff_ms", 1000)]
        )

    def submit(self, video, procedure="colonoscopy", model="phantom", **fields):
        procedure_id = str(self.client.create(procedure=procedure, model=model, **fields).id)
        if video:
            self.client.upload(procedure_id, video)
        return procedure_id

    def finished(self, procedure_id):
        """The procedure, once it has completed or failed."""

        def outcome():
            procedure = self.client.get(procedure_id)
            return procedure.state in ("completed", "failed") and procedure

        return eventually(outcome, 180)

    def report(self, procedure_id):
        assert self.finished(procedure_id).error is None
        return self.client.report(procedure_id)

    def new_key(self, *roles, name=None):
        body = {"name": name or uuid.uuid4().hex, "roles": roles}
        return self.http.post("/v1/keys", json=body).raise_for_status().json()["secret"]

    def send_frames(self, procedure_id, frames):
        """One call, which leaves the recording open. Gives the times said to be stored."""
        first = StreamFramesRequest(procedure_id=procedure_id)
        rest = [StreamFramesRequest(frame={"at_seconds": at, "jpeg": jpeg}) for at, jpeg in frames]
        stub = RecordingServiceStub(self.channel)
        answers = stub.StreamFrames(iter([first, *rest]), metadata=self.metadata)
        return [each.stored_until_seconds if each.ListFields() else None for each in answers]

    def events(self, procedure_id, last_event_id=None):
        """Yields the id, name and data of each server-sent event."""
        headers = {"Last-Event-ID": last_event_id} if last_event_id else {}
        with self.http.stream(
            "GET", f"/v1/procedures/{procedure_id}/events", headers=headers
        ) as got:
            event = {}
            for line in got.raise_for_status().iter_lines():
                name, _, value = line.partition(": ")
                event[name] = value
                # A blank line ends an event. A keep-alive comment has no data.
                if not line and (data := event.pop("data", None)):
                    yield event["id"], event["event"], json.loads(data)

    def break_off_upload(self, procedure_id, content, after_bytes):
        """Promise all of the content, send some, and hang up. Gives how much was stored."""
        path, url = f"/v1/procedures/{procedure_id}/recording", self.http.base_url
        headers = {"Host": url.host, "Content-Length": len(content), **dict(self.metadata)}
        lines = [f"PUT {path} HTTP/1.1", *(f"{k}: {v}" for k, v in headers.items()), "", ""]
        with socket.create_connection((url.host, url.port)) as connection:
            connection.sendall("\r\n".join(lines).encode() + content[:after_bytes])
            eventually(lambda: self.http.get(path).json()["parts"])
        return eventually(lambda: self.http.get(path).json()["parts"][0]["stored_bytes"])

    def rows(self, table, **equal):
        with self.database.reading() as connection:
            found = sa.Table(table, sa.MetaData(), autoload_with=connection)
            return connection.execute(found.select().filter_by(**equal)).all()

    def tables_that_hold(self, procedure_id):
        with self.database.reading() as connection:
            names = sa.inspect(connection).get_table_names()
        return {name for name in names if procedure_id in str(self.rows(name))}


class Serve(Endoparse, System):
    def __init__(self, folder, **settings):
        self.data_dir = folder / "data"
        settings = {"port": free_port(), "grpc_port": free_port()} | settings
        super().__init__(["serve", "--data-dir", self.data_dir], folder / "serve.log", settings)
        self.connect(settings)
        self.database = Database(f"sqlite:///{quote(str(self.data_dir))}/endoparse.db")


class Cluster(System):
    """Its links have TLS or a password on. A service's second replica is named `NAME-2`."""

    def __init__(self, folder, replicas=1, **settings):
        self._suffixes, self._more_settings = ["", "-2"][:replicas], settings
        self.folder, self.certificates = folder, servers.Certificates(folder / "certificates")
        self._stack = ExitStack()
        self.repository = shipped_repository()

    def __enter__(self):
        with self._stack:
            self._start()
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def __getitem__(self, name):
        return self.processes[name]

    def replica(self, name, **settings):
        settings = self.settings | {"grpc_port": free_port()} | settings
        log = self.folder / f"{name}-{settings['grpc_port']}.log"
        return Endoparse(["service", name], log, settings, self["s3"].variables)

    def restore_processes(self):
        for process in self.processes.values():
            process.signal(signal.SIGCONT) if process.is_running else process.start().ready()

    def client_settings(self):
        return ServiceSettings(**self.settings)

    def _start(self):
        folder, tls = self.folder, self.certificates
        self.processes = {
            "kafka": servers.Kafka(folder, tls),
            "postgres": servers.Postgres(folder),
            "triton": servers.Triton(folder, self.repository, tls),
            "s3": servers.S3(folder),
        }
        ports = {name: [free_port() for _ in self._suffixes] for name in SERVICES}
        self.settings = {
            "admin_key": ADMIN_KEY,
            "internal_token": "internal-token-of-the-test-cluster",
            **{
                f"{name}_address": "ipv4:" + ",".join(f"127.0.0.1:{port}" for port in ports[name])
                for name in ("report", "ingest", "temporal")
            },
            **{
                f"{link}_tls_{part}_file": getattr(tls, part)
                # gRPC cannot check a certificate against a list of addresses.
                for link in ["triton"] + ["internal"] * (len(self._suffixes) == 1)
                for part in ("ca", "cert", "key")
            },
            "database_url": self["postgres"].url,
            "storage_url": "s3://recordings/endoparse",
            "triton_address": f"127.0.0.1:{self['triton'].port}",
            "kafka_servers": f"127.0.0.1:{self['kafka'].port}",
            "kafka_tls": True,
            "kafka_tls_ca_file": tls.ca,
            "kafka_sasl_mechanism": "PLAIN",
            "kafka_username": servers.Kafka.USER,
            "kafka_password": servers.Kafka.PASSWORD,
            "kafka_partitions": 4,
            **self._more_settings,
        }
        self.processes |= {
            name + suffix: self.replica(name, grpc_port=port, port=free_port())
            for name in SERVICES
            for suffix, port in zip(self._suffixes, ports[name], strict=True)
        }
        # All at once, as Kubernetes would: each service has to wait for what it needs.
        for process in self.processes.values():
            self._stack.push(process.start())
        for process in self.processes.values():
            process.ready()
        self.connect(self["gateway"].settings)
        self.database = Database(self["postgres"].url)
        self.topics = Topics(self.client_settings())
