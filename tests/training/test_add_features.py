import numpy as np
import onnx
import pytest

from endoparse.models.bundle import load_bundle
from endoparse.models.bundle_writer import describe_file, save_bundle
from endoparse.models.encoder import Encoder
from endoparse.phantom.drawing import draw_picture
from endoparse.phantom.script import random_script
from endoparse.timeline.labels import Procedure
from endoparse_training.add_features import upgrade_bundle
from endoparse_training.errors import TrainingError


@pytest.fixture
def old_bundle(tmp_path):
    """The phantom as release 0.1.0 exported it: no features, and the Transpose before the Cast."""
    bundle = load_bundle("phantom")
    manifest, spec = bundle.manifest, bundle.manifest.encoder
    model = onnx.utils.Extractor(
        onnx.shape_inference.infer_shapes(onnx.load_from_string(bundle.read(spec.file)))
    ).extract_model(["pictures"], ["embeddings", "probabilities"])
    del model.graph.value_info[:]
    cast, transpose = (
        n for n in model.graph.node if n.output[0].startswith(("/Transpose_o", "/Cast_o"))
    )
    cast.CopyFrom(onnx.helper.make_node("Transpose", cast.input, cast.output, perm=[0, 3, 1, 2]))
    transpose.CopyFrom(onnx.helper.make_node("Cast", transpose.input, transpose.output, to=1))
    content = model.SerializeToString()
    spec = spec.model_copy(
        update={"file": describe_file(spec.file.path, content), "feature_size": 0}
    )
    files = {file.path: bundle.read(file) for file in manifest.files} | {spec.file.path: content}
    manifest = manifest.model_copy(update={"encoder": spec, "supersedes": ()})
    return save_bundle(manifest, files | {"splits.json": b"{}"}, tmp_path / "old")


def test_an_upgraded_bundle_gains_features_and_gives_exactly_the_same_answers(old_bundle, tmp_path):
    script = random_script(Procedure.COLONOSCOPY, 1)
    times = np.linspace(0, script.duration_seconds - 1, 40)
    pictures = np.stack([draw_picture(script, at, 96) for at in times])

    new = upgrade_bundle(old_bundle, pictures, tmp_path / "new")

    before, after = (Encoder(each).encode(list(pictures)) for each in (old_bundle, new))
    assert np.array_equal(before.embeddings, after.embeddings)
    assert np.array_equal(before.probabilities, after.probabilities)
    assert after.features.shape == (40, new.manifest.encoder.feature_size) == (40, 39)
    assert np.abs(after.features.mean(axis=0)).max() < 0.01
    assert after.features.var(axis=0).mean() == pytest.approx(1, abs=0.01)
    assert new.manifest.supersedes == (old_bundle.served_name,)
    assert 'name: "features"' in (new.folder / "config.pbtxt").read_text()
    assert (new.folder / "splits.json").read_text() == "{}"
    graph = onnx.load(new.folder / "1/model.onnx").graph
    assert [node.op_type for node in graph.node if "pictures" in node.input] == ["Cast"]
    with pytest.raises(TrainingError, match="already has features"):
        upgrade_bundle(new, pictures, tmp_path / "newer")
