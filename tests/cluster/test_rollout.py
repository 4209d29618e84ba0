"""A bundle with a new encoder reaches every service of a running cluster."""

from tests.support.bundles import new_encoder, variant


def test_a_new_encoder_needs_no_restart(cluster, short, tmp_path):
    bundle, client = variant(tmp_path, "site", new_encoder), cluster.client

    assert client.install_model(bundle.folder).state == "ready"
    client.set_default_model("site", accept_losses=True)
    try:
        procedure_id = cluster.submit(short.video, model=None)
    finally:
        client.roll_back_model()
    report = cluster.report(procedure_id)
    client.remove_model("site")

    assert report.model.digest == bundle.digest
    assert report.segments == short.report.segments
