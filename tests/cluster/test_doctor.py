import os
import shutil
import socket
import subprocess
from contextlib import closing

import pytest
import sqlalchemy as sa
from kafka import KafkaAdminClient

from endoparse.models.bundle import load_bundle
from endoparse.models.encoder import Encoder
from endoparse_cli.doctor.checks import run_checks
from endoparse_runtime.messaging.kafka_bus import connection_options
from endoparse_runtime.persistence.database import Database
from tests.support.bundles import new_encoder, variant
from tests.support.identity import AUDIENCE, IdentityProvider
from tests.support.processes import free_port
from tests.support.systems import ENDOPARSE, SERVICES, Serve, environment_variables

SECRET = "a-secret-that-is-never-printed"


def command(*arguments, variables):
    done = subprocess.run(
        [ENDOPARSE, "doctor", *arguments], env=variables, capture_output=True, text=True
    )
    assert done.stderr == ""
    return done.returncode, done.stdout


@pytest.fixture
def faults(monkeypatch):
    """Each fault as its subject, and its text followed by its fix."""

    def look(services, variables, data_dir=None):
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", variables)
            found = list(run_checks(services, data_dir, timeout_seconds=120))
        assert SECRET not in str(found)
        return [(subject, " | ".join(each)) for subject, each in found if each.fix]

    return look


@pytest.fixture
def with_settings(cluster):
    return lambda **changes: (
        environment_variables(cluster.settings | changes) | cluster["s3"].variables
    )


@pytest.fixture
def silent_port():
    """A listener that accepts connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


@pytest.fixture(scope="module")
def provider():
    with IdentityProvider() as running:
        running.documents["/.well-known/openid-configuration"]["issuer"] = running.issuer
        yield running


def topics_in(cluster):
    with closing(KafkaAdminClient(**connection_options(cluster.client_settings()))) as admin:
        return set(admin.list_topics())


def test_a_healthy_cluster_passes_and_no_receiver_is_called(
    cluster, with_settings, provider, silent_port
):
    engine = {"kind": "mllp", "name": "ehr", "host": "127.0.0.1"}
    variables = with_settings(
        oidc_issuer=provider.issuer,
        oidc_audience=AUDIENCE,
        destinations=[engine | {"port": silent_port.getsockname()[1]}],
    )

    status, printed = command(*SERVICES, "--timeout-seconds=120", variables=variables)

    assert status == 0, printed
    assert [line.split()[1] for line in printed.splitlines()[1:]] == [
        *["settings", *["bundles"] * 2, *["database"] * 3, "storage", *["kafka"] * 6],
        *[*["triton"] * 2, "ingest", "report", "temporal", "oidc", "destinations"],
    ]
    assert not [each for each in cluster["s3"].files().find("recordings") if "doctor" in each]
    silent_port.setblocking(False)
    with pytest.raises(BlockingIOError):
        silent_port.accept()


def test_servers_that_never_answer_are_faults_and_it_still_ends(with_settings, silent_port):
    address = f"127.0.0.1:{silent_port.getsockname()[1]}"
    variables = with_settings(
        **{f"{name}_address": address for name in ("ingest", "temporal", "report", "triton")},
        kafka_servers=address,
        database_url=f"postgresql://endoparse:{SECRET}@{address}/endoparse",
        oidc_issuer=f"http://{address}",
        oidc_audience=AUDIENCE,
    ) | {"AWS_ENDPOINT_URL": f"http://{address}"}

    status, printed = command(*SERVICES, "--timeout-seconds=2", variables=variables)

    assert status == 1
    assert {line.split()[1] for line in printed.splitlines() if line.startswith("FAULT")} >= {
        *("database", "storage", "kafka", "triton", "ingest", "report", "temporal", "oidc")
    }
    assert "no answer in time" in printed
    assert SECRET not in printed


CLOSED = f"127.0.0.1:{free_port()}"
WRONG_SETTINGS = {
    "misspelt": ("gateway", {"alowed_hosts": SECRET}, "settings", "to ENDOPARSE_ALLOWED_HOSTS"),
    "invalid": ("gateway", {"port": SECRET}, "settings", "ENDOPARSE_PORT: Input should be"),
    "no key": ("gateway", {"host": "0.0.0.0", "admin_key": ""}, "settings", "ENDOPARSE_ADMIN_KEY"),
    "token": ("gateway", {"internal_token": SECRET}, "ingest report", "refuses the token"),
    "peer down": ("gateway", {"report_address": CLOSED}, "report", "ENDOPARSE_REPORT_ADDRESS"),
    "no bundle": ("temporal", {"models": "starter,/absent"}, "bundles", "ENDOPARSE_MODELS"),
    "no database": ("temporal", {"database_url": ""}, "database", "set ENDOPARSE_DATABASE_URL"),
    "database down": (
        "temporal",
        {"database_url": f"postgresql://endoparse:{SECRET}@{CLOSED}/endoparse"},
        "database",
        "Connection refused",
    ),
    "@ in a password": (
        "temporal",
        {"database_url": f"postgresql://endoparse:x@{SECRET}@{CLOSED}/endoparse"},
        "database",
        "@ is %40",
    ),
    "no storage": ("ingest", {"storage_url": ""}, "storage", "set ENDOPARSE_STORAGE_URL"),
    "other storage": ("ingest", {"storage_url": "gs://bucket"}, "storage", "s3://BUCKET"),
    "password": ("temporal", {"kafka_password": SECRET}, "kafka", "SASL settings"),
    "retention": ("temporal", {"kafka_retention_hours": 3}, "kafka", "retention.ms=7200000"),
    "size": ("temporal", {"max_message_bytes": 250_001}, "kafka", "max.message.bytes=254097"),
    "triton down": ("embedding", {"triton_address": CLOSED}, "triton", "ENDOPARSE_TRITON_ADDRESS"),
    "provider down": (
        "gateway",
        {"oidc_issuer": f"http://{CLOSED}", "oidc_audience": AUDIENCE},
        "oidc",
        "ENDOPARSE_OIDC_ISSUER",
    ),
    "destination": (
        "report",
        {"destinations": [{"kind": "fhir", "name": "ehr", "bearer_token": SECRET}]},
        "destinations",
        "ENDOPARSE_DESTINATIONS.0.fhir.url: Field required",
    ),
}


@pytest.mark.parametrize("case", WRONG_SETTINGS)
def test_a_wrong_setting_is_named_with_its_fix(faults, with_settings, case):
    service, changes, subjects, words = WRONG_SETTINGS[case]

    found = faults([service], with_settings(**changes))

    assert {subject for subject, _ in found} == set(subjects.split())
    assert all(words in text for _, text in found), found


def test_a_wrong_key_to_the_storage_is_a_fault(faults, with_settings):
    ((subject, text),) = faults(["ingest"], with_settings() | {"AWS_SECRET_ACCESS_KEY": SECRET})

    assert subject == "storage"
    assert "AWS_*" in text


def test_an_address_of_the_wrong_service_is_a_fault(cluster, faults, with_settings):
    variables = with_settings(report_address=cluster.settings["temporal_address"])

    ((_, text),) = faults(["gateway"], variables)

    assert "is some other service" in text


def test_missing_tables_and_topics_are_named_and_not_made(cluster, faults, with_settings):
    url, before = cluster["postgres"].new_database(), topics_in(cluster)

    found = faults(["temporal"], with_settings(database_url=url, kafka_prefix="other"))

    assert [subject for subject, _ in found] == ["database", *["kafka"] * 6]
    assert all(text.endswith("run `endoparse migrate`") for _, text in found)
    assert sa.inspect(Database(url).engine).get_table_names() == []
    assert topics_in(cluster) == before


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("UPDATE endoparse_temporal_version SET version_num = 'next'", "a later release"),
        ("ALTER DATABASE {} SET default_transaction_read_only = on", "takes no writes"),
    ],
)
def test_a_database_that_answers_can_be_unfit(cluster, faults, with_settings, statement, words):
    database = Database(url := cluster["postgres"].new_database())
    database.migrate("endoparse_temporal")
    with database.writing() as connection:
        connection.exec_driver_sql(statement.format(database.engine.url.database))

    ((_, text),) = faults(["temporal"], with_settings(database_url=url))

    assert words in text


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(load_bundle("phantom").folder, tmp_path / "bundle")


def test_a_damaged_bundle_is_a_fault(faults, bundle):
    (bundle / "egd-final.onnx").write_bytes(b"")

    ((_, text),) = faults([], environment_variables({"models": bundle}), bundle.parent)

    assert "egd-final.onnx does not match its checksum" in text


def test_an_encoder_that_triton_lacks_is_a_fault(faults, with_settings, tmp_path):
    shared, newer = variant(tmp_path, "shared"), variant(tmp_path, "newer", new_encoder)
    models = f"phantom,{shared.folder},{newer.folder}"

    ((_, fault),) = faults(["embedding"], with_settings(models=models))

    assert f"{newer.served_name}: Triton cannot run" in fault


def test_other_numbers_from_triton_are_a_fault(faults, with_settings, monkeypatch):
    encode = Encoder.encode
    monkeypatch.setattr(
        Encoder, "encode", lambda self, rgb: encode(self, [each[..., ::-1] for each in rgb])
    )

    found = faults(["embedding"], with_settings())

    assert ["gives other numbers" in text for _, text in found] == [True, True]


def test_an_issuer_must_be_spelt_as_the_provider_spells_it(faults, provider, tmp_path):
    variables = environment_variables(
        {"oidc_issuer": f"{provider.issuer}/", "oidc_audience": AUDIENCE}
    )

    ((_, text),) = faults([], variables, tmp_path)

    assert f"calls itself {provider.issuer} " in text


def test_a_key_that_is_not_the_certificates_is_a_fault(cluster, faults, tmp_path):
    files = {"tls_cert_file": cluster.certificates.ca, "tls_key_file": cluster.certificates.key}

    ((_, text),) = faults([], environment_variables(files), tmp_path)

    assert "ENDOPARSE_TLS_CERT_FILE cannot be used" in text


def test_it_suits_serve_before_its_first_start_and_while_it_runs(faults, tmp_path):
    data_dir = tmp_path / "data"
    assert faults([], environment_variables({}), data_dir) == []
    assert not data_dir.exists()

    with Serve(tmp_path):
        status, printed = command("--data-dir", data_dir, variables=environment_variables({}))

    assert status == 0
    assert printed.count("tables are up to date") == 3
    assert "wrote, read and deleted" in printed
    assert list((data_dir / "recordings").iterdir()) == []


def test_a_data_folder_that_serve_cannot_use_is_a_fault(faults, tmp_path):
    (tmp_path / "endoparse.db").write_text("This is no database. " * 100)
    (tmp_path / "recordings").touch()

    found = faults([], environment_variables({}), tmp_path)

    assert [subject for subject, _ in found] == ["database", "storage"]
    assert "not a database" in found[0][1]


def test_a_named_gpu_that_serve_could_not_use(faults, tmp_path):
    ((subject, text),) = faults([], environment_variables({"encoder_device": "tensorrt"}), tmp_path)

    assert (subject, "ENDOPARSE_ENCODER_DEVICE is tensorrt" in text) == ("bundles", True)
