"""Installing, choosing and removing bundles on a running server, and the reviewers' figures."""

import io
import zipfile

import pytest

from endoparse.models.bundle import load_bundle
from endoparse.report import Report
from endoparse_api import ApiError
from endoparse_api.bundle_archive import MAX_BUNDLE_BYTES
from endoparse_report.models.cecum_reviews import compare
from tests.support.bundles import broken_encoder, new_encoder, suggested_cecum, variant
from tests.support.cli import invoke
from tests.support.problems import assert_problem
from tests.support.systems import Serve


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with Serve(folder, models=f"{variant(folder, 'base').folder},phantom") as running:
        yield running


def models(site, *words):
    return invoke("models", *words, "--server", site.url)


def review(site, procedure_id, **statements):
    path = f"/v1/procedures/{procedure_id}"
    steps = [("revisions", {"statements": statements})] * bool(statements) + [("signatures", {})]
    for collection, body in steps:
        body["etag"] = site.client.get(procedure_id).etag
        site.http.post(f"{path}/{collection}", json=body).raise_for_status()


def zipped(bundle, change=lambda files: None):
    paths = [each for each in bundle.folder.rglob("*") if each.is_file()]
    files = {str(each.relative_to(bundle.folder)): each.read_bytes() for each in paths}
    change(files)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, each in files.items():
            archive.writestr(name, each)
    return content.getvalue()


def test_a_room_keeps_its_bundle_through_a_rollback_and_a_restart(site, live_frames, tmp_path):
    bundle = variant(tmp_path, "unit", new_encoder, suggested_cecum)
    refused = models(site, "install", bundle.folder, "--default")
    assert refused.exit_code == 1
    assert "suggested instead of reported: Cecum" in refused.stderr
    assert bundle.served_name in models(site, "default", "unit", "--accept-losses").stdout
    room = site.submit(None, model=None)
    site.send_frames(room, live_frames[:100])

    site.stop()
    site.start().ready()

    assert f"{bundle.served_name} (the default for" in models(site, "list").stdout
    assert "is base-" in models(site, "rollback").stdout
    assert "being analysed" in models(site, "remove", "unit").stderr
    site.send_frames(room, live_frames[100:200])
    site.http.post(f"/v1/procedures/{room}/recording:finish").raise_for_status()
    assert site.report(room).model.digest == bundle.digest
    assert models(site, "remove", "unit").exit_code == 0
    review(site, room, cecum_at_seconds=10)
    audited = site.http.get("/v1/audit", params={"target": bundle.served_name}).json()["records"]
    assert [each["action"] for each in audited] == [
        "model.remove",
        "model.set_default_with_losses",
        "model.install",
    ]


def test_only_a_bundles_own_files_are_kept_and_come_back(site, tmp_path):
    bundle = variant(tmp_path, "unit-2")
    (bundle.folder / "splits.json").write_text("{}")
    strays = {"../stray.txt": b"x", f"{tmp_path}/stray.txt": b"x", "1/model.py": b"x"}
    content = zipped(bundle, lambda files: files.update(strays))

    site.http.post("/v1/models", content=content).raise_for_status()

    for original in (bundle, load_bundle("phantom")):
        folder = site.client.download_model(original.manifest.name, tmp_path / "copies")
        assert load_bundle(folder).digest == original.digest
        assert all((folder / each.name).exists() for each in original.folder.iterdir())
    assert [*tmp_path.rglob("stray.txt"), *tmp_path.rglob("model.py")] == []
    waiting = site.submit(None, model="unit-2")
    with pytest.raises(ApiError, match=f"{waiting} names it"):
        site.client.remove_model("unit-2")


def point_outside(files):
    files["manifest.json"] = files["manifest.json"].replace(b"1/model.onnx", b"../model.onnx")
    files["../model.onnx"] = files["1/model.onnx"]


def swap_networks(_, manifest):
    manifest["temporal"]["egd"]["final"] = manifest["temporal"]["colonoscopy"]["final"]


@pytest.mark.parametrize(
    ("changes", "damage", "words"),
    [
        ((), lambda files: files.pop("manifest.json"), "one folder with a manifest.json"),
        ((), lambda files: files.update({"manifest.json": b"{"}), "manifest.json: Invalid JSON"),
        ((), lambda files: files.pop("egd-final.onnx"), "egd-final.onnx is missing"),
        ((), lambda files: files.update({"egd-final.onnx": b"x"}), "does not match its checksum"),
        ((), point_outside, "manifest.json encoder file path"),
        ((lambda _, m: m.update(name="n" * 300),), dict, "at most 64"),
        ((broken_encoder,), dict, "1/model.onnx: "),
        ((swap_networks,), dict, "the manifest implies"),
    ],
)
def test_a_faulty_bundle_is_refused(site, tmp_path, changes, damage, words):
    before = site.client.rollout()

    content = zipped(variant(tmp_path, "faulty", *changes), damage)

    assert_problem(site.http.post("/v1/models", content=content), 422, "INVALID_ARGUMENT", words)
    assert site.client.rollout() == before


def test_a_small_zip_file_that_would_unpack_to_too_much_is_refused(site):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("manifest.json", b"{}")
        archive.getinfo("manifest.json").file_size = MAX_BUNDLE_BYTES + 1

    assert_problem(site.http.post("/v1/models", content=content.getvalue()), 413, "OVER_LIMIT")


def test_each_signed_exam_counts_once_for_the_bundle_that_the_reviewer_saw(site, short, tmp_path):
    model = site.client.install_model(variant(tmp_path, "judged", new_encoder).folder).id
    ids = [site.submit(video, model=model) for video in (short.video,) * 2]
    ids.append(site.submit(short.afresh(tmp_path).video, model=model))
    (arrival_seconds,) = {site.report(each).events["cecum_arrival"].value for each in ids}
    kept, its_copy, moved = ids

    def figures(*names, model=model):
        (found,) = [each for each in site.client.review_figures().models if each.id == model]
        return [getattr(found, name) for name in names]

    assert figures("kept", "changed", "reviews_needed") == [0, 0, 60]
    review(site, kept), review(site, its_copy)
    review(site, moved, cecum_at_seconds=arrival_seconds + 3)
    review(site, moved, cecum_at_seconds=arrival_seconds + 5)
    assert figures("kept", "moved", "median_move_seconds", "reviews_needed") == [1, 1, 5, 58]

    again = {"model": "phantom", "etag": site.client.get(moved).etag}
    site.http.post(f"/v1/procedures/{moved}/analyses", json=again).raise_for_status()
    site.client.wait(moved)
    review(site, moved)
    assert figures("kept", "moved") == [1, 1]
    assert figures("kept", "changed", model=load_bundle("phantom").served_name) == [0, 0]

    site.client.delete(its_copy)
    review(site, kept, altered_anatomy=True)
    site.client.delete(moved)
    assert figures("kept", "moved", "usable_reviews") == [1, 0, 0]
    assert "report_cecum_reviews" not in site.tables_that_hold(moved)


def with_cecum(report, answer, kind="reported", candidates_seconds=()):
    """`answer` is a time, False for "not reached", or None for no answer."""
    fields, unknown = report.model_dump(), {"value": None, "reason": "cecum_not_seen"}
    fields["model"]["kinds"]["cecum"] = kind
    fields["events"]["cecum_arrival"] = {"value": answer} if answer else unknown
    fields["measures"]["cecum_reached"] = unknown if answer is None else {"value": bool(answer)}
    fields["statements"]["cecum_uncertain"] = answer is None
    common = {"label": "cecum", "confidence": 0.5, "key_frame": None, "measures_if_confirmed": {}}
    fields["candidates"] = [
        common | {"rank": rank, "start_seconds": at, "end_seconds": at + 1}
        for rank, at in enumerate(candidates_seconds, 1)
    ]
    return Report.model_validate(fields)


@pytest.mark.parametrize(
    ("unaided", "signed", "expected"),
    [
        ((10,), 11.5, ("kept", None)),
        ((10,), 6, ("moved", 4)),
        ((10,), False, ("removed", None)),
        ((10,), None, ("removed", None)),
        ((False,), False, ("kept", None)),
        ((False,), 10, ("added", None)),
        ((None, "suggested", (30, 10)), 30, ("kept", None)),
        ((None, "suggested", (30, 10)), 10, ("moved", 20)),
        ((None, "suggested", (30, 10)), False, ("removed", None)),
        ((None, "suggested", (30, 10)), None, None),
        ((None, "suggested"), 10, ("added", None)),
        ((None, "absent"), 10, None),
    ],
)
def test_the_models_answer_is_compared_with_the_signed_one(short, unaided, signed, expected):
    assert compare(with_cecum(short.report, *unaided), with_cecum(short.report, signed)) == expected
