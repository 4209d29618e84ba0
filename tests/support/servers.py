"""The real servers that `tests/servers/install` provides."""

import json
import os
import pwd
import shutil
import signal
import subprocess
import sysconfig
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import httpx
import psycopg
import trustme
from cryptography.hazmat.primitives import serialization

from tests.support.checkout import ROOT, require
from tests.support.processes import Process, free_port, is_listening

SERVERS = ROOT / ".tools" / "servers"


def installed(part):
    require((SERVERS / part / ".installed").exists(), "run `make servers` first")
    return SERVERS / part


def program(name):
    return installed("programs") / "bin" / name


class Certificates:
    """An authority, and one certificate for 127.0.0.1 that serves for servers and clients."""

    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.ca, self.cert, self.key = (folder / f"{name}.pem" for name in ("ca", "cert", "key"))
        authority = trustme.CA()
        leaf = authority.issue_cert("127.0.0.1", "localhost")
        authority.cert_pem.write_to_path(self.ca)
        leaf.cert_chain_pems[0].write_to_path(self.cert)
        # Java reads no other form of key.
        key = serialization.load_pem_private_key(leaf.private_key_pem.bytes(), None)
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        self.key.write_bytes(key.private_bytes(*form, serialization.NoEncryption()))


class Kafka(Process):
    """One KRaft node, which clients reach only with TLS and a password."""

    USER, PASSWORD = "endoparse", "kafka-test-password"

    def __init__(self, folder, certificates):
        port, inner_port, controller_port = free_port(), free_port(), free_port()
        keystore = folder / "kafka.pem"
        keystore.write_text(certificates.key.read_text() + certificates.cert.read_text())
        listeners = f"CLIENTS://127.0.0.1:{port},INNER://127.0.0.1:{inner_port}"
        protocols = "CLIENTS:SASL_SSL,INNER:PLAINTEXT,CONTROLLER:PLAINTEXT"
        module = "org.apache.kafka.common.security.plain.PlainLoginModule"
        login = f'{module} required user_{self.USER}="{self.PASSWORD}";'
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "log.dirs": folder / "kafka",
            "listeners": f"{listeners},CONTROLLER://127.0.0.1:{controller_port}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": protocols,
            "inter.broker.listener.name": "INNER",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@127.0.0.1:{controller_port}",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore,
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.clients.plain.sasl.jaas.config": login,
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "broker.session.timeout.ms": 3000,
            "broker.heartbeat.interval.ms": 500,
            "log.retention.check.interval.ms": 5000,
            "log.segment.delete.delay.ms": 1000,
            "log.cleaner.dedupe.buffer.size": 2**21,
        }
        file = folder / "kafka.properties"
        file.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        java = ["java", "-Xmx512m", "-cp", f"{installed('kafka')}/*"]
        formatting = [
            "kafka.tools.StorageTool",
            "format",
            "-t",
            "MkU3OEVBNTcwNTJENDM2Qk",
            "-c",
            file,
        ]
        subprocess.run([*java, *formatting], check=True, capture_output=True)
        super().__init__([*java, "kafka.Kafka", file], folder / "kafka.log", port)


class Postgres(Process):
    def __init__(self, folder):
        # It refuses to run as root, and another user may not enter pytest's folders.
        user = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        as_user = {"user": user.pw_uid, "group": user.pw_gid, "cwd": "/"} if not os.getuid() else {}
        self._data = Path(tempfile.mkdtemp(prefix="endoparse-postgres-"))
        os.chown(self._data, user.pw_uid, user.pw_gid)
        options = ["--auth=trust", "--username=endoparse", "--no-sync", "--encoding=UTF8"]
        initdb = [program("initdb"), *options, "--locale=C", self._data]
        subprocess.run(initdb, check=True, capture_output=True, **as_user)
        port = free_port()
        command = [program("postgres"), "-D", self._data, "-h", "127.0.0.1", "-p", port, "-k", ""]
        super().__init__([*command, "-N", 200], folder / "postgres.log", port, **as_user)
        self.url = f"postgresql://endoparse@127.0.0.1:{port}/postgres"

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self.url.rpartition('/')[0]}/{name}"

    def is_ready(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True
        return False

    def kill(self):
        """Its children make process groups of their own."""
        if self.is_running:
            self.signal(signal.SIGSTOP)
            children = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
            for child in children:
                with suppress(ProcessLookupError):
                    os.kill(int(child), signal.SIGKILL)
        super().kill()

    def __exit__(self, *_):
        if self.is_running:
            self.signal(signal.SIGQUIT)
            self.stop()
        shutil.rmtree(self._data)


class Triton(Process):
    """Serves a repository as it is, with mutual TLS."""

    def __init__(self, folder, repository, certificates):
        environment = installed("triton")
        root = environment / "wheel" / "pytriton" / "tritonserver"
        port, self.metrics_port = free_port(), free_port()
        options = {
            "model-repository": repository,
            "model-control-mode": "explicit",
            "load-model": "*",
            "backend-directory": root / "backends",
            "allow-http": "false",
            "allow-gpu-metrics": "false",
            "grpc-address": "127.0.0.1",
            "grpc-port": port,
            "metrics-address": "127.0.0.1",
            "metrics-port": self.metrics_port,
            "grpc-use-ssl-mutual": "true",
            "grpc-server-cert": certificates.cert,
            "grpc-server-key": certificates.key,
            "grpc-root-cert": certificates.ca,
        }
        variables = {
            "PATH": f"{environment / 'bin'}:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": sysconfig.get_config_var("LIBDIR"),
        }
        command = [root / "bin" / "tritonserver", *(f"--{k}={v}" for k, v in options.items())]
        super().__init__(command, folder / "triton.log", port, env=variables)


class S3(Process):
    """SeaweedFS, with one bucket."""

    def __init__(self, folder):
        self._data, identities = folder / "s3", folder / "s3.json"
        self._data.mkdir()
        secret = {"accessKey": "endoparse", "secretKey": "s3-test-secret"}
        identity = {"name": "endoparse", "credentials": [secret], "actions": ["Admin"]}
        identities.write_text(json.dumps({"identities": [identity]}))
        ports = {
            f"{part}.port{kind}": free_port()
            for part in ("master", "volume", "filer", "s3")
            for kind in ("", ".grpc")
        }
        options = ports | {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": self._data,
            "s3.config": identities,
            "s3.port.iceberg": 0,
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 100,
        }
        command = [program("weed"), "server", "-s3", *(f"-{k}={v}" for k, v in options.items())]
        super().__init__(command, folder / "s3.log", ports["s3.port"], cwd=folder)
        self.variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": secret["accessKey"],
            "AWS_SECRET_ACCESS_KEY": secret["secretKey"],
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def is_ready(self):
        if not is_listening(self.port):
            return False
        self.files().mkdirs("recordings", exist_ok=True)
        return True

    def size_bytes(self, prefix):
        return self.files().du(f"recordings/{prefix}")

    def files(self):
        from s3fs import S3FileSystem

        names = ("AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
        url, key, secret = map(self.variables.get, names)
        return S3FileSystem(endpoint_url=url, key=key, secret=secret, use_listings_cache=False)


class RtspServer(Process):
    def __init__(self, folder):
        port, file = free_port(), folder / "mediamtx.yml"
        others = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False)
        settings = {"rtspAddress": f"127.0.0.1:{port}", "rtspTransports": ["tcp"], **others}
        file.write_text(json.dumps(settings | {"paths": {"all_others": {}}}))
        super().__init__([program("mediamtx"), file], folder / "mediamtx.log", port)


def metrics_at(port):
    return httpx.get(f"http://127.0.0.1:{port}/metrics").text
