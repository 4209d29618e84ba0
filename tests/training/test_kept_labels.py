import numpy as np
import pytest

from endoparse import Analyzer, Procedure
from endoparse.analysis import Request
from endoparse.models.bundle import load_bundle
from endoparse.models.temporal import CausalNetwork
from endoparse.phantom.drawing import draw_picture
from endoparse.timeline.timeline import Statements
from endoparse_training.bundles.restore import restore_encoder
from tests.support.training import endoparse, settings, short_script, write_script_video

COLONOSCOPY = Procedure.COLONOSCOPY
BRIEF = ("encoder.steps=2", "encoder.batch_size=4", "temporal.steps=2", "temporal.layers=2")


def test_training_on_arrivals_keeps_the_parents_other_labels_exactly(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines, parent = ["video,start,end,label,split"], load_bundle("phantom")
    for seed, split in enumerate(["train"] * 12 + ["validation", "test"]):
        script = short_script(COLONOSCOPY, seed, leave_out=["tool"])
        video = write_script_video(script, tmp_path / f"{seed}.mp4")
        lines.append(f"{video.name},{script.spans('cecum')[0][0]:.1f},,cecum,{split}")
        # These are enough to train `outside`, but not to prove it.
        lines += [
            f"{video.name},{a:.1f},{b:.1f},outside,{split}" for a, b in script.spans("outside")
        ]
    (tmp_path / "a.csv").write_text("\n".join(lines))

    done = endoparse(
        *("train", "--procedure", COLONOSCOPY, "--videos", "a.csv", "--from", "phantom"),
        *settings(*BRIEF),
    )

    assert "reported: kept from phantom" in done.stdout
    child = load_bundle(next((tmp_path / "models").iterdir()))
    assert child.manifest.kinds(COLONOSCOPY) == parent.manifest.kinds(COLONOSCOPY) | {
        "cecum": "suggested"
    }
    assert child.manifest.labels["cecum"].evidence.is_from_arrivals
    request = Request(COLONOSCOPY, statements=Statements(cecum_at_seconds=7))
    old, new = (Analyzer(each).run([video], request) for each in (parent, child))
    assert new.report.measures["withdrawal_seconds"].value == pytest.approx(
        script.spans("outside")[-1][0] - 7, abs=1
    )
    assert not np.array_equal(old.tracks.frame["cecum"], new.tracks.frame["cecum"])

    def live(bundle, analysis):
        network = CausalNetwork(bundle, COLONOSCOPY)
        _, answers = network.advance(
            network.initial_state(), analysis.encoded.observations.embeddings
        )
        return dict(zip(network.labels, answers.T, strict=True))

    pairs = [
        (old.tracks.frame, new.tracks.frame),
        (old.tracks.temporal, new.tracks.temporal),
        (live(parent, old), live(child, new)),
    ]
    for label in old.tracks.temporal.keys() - {"cecum"}:
        for before, after in pairs:
            np.testing.assert_allclose(after[label], before[label], atol=1e-5, err_msg=label)
    # Training can go on from the new bundle.
    pictures = np.stack([draw_picture(script, at, 96) for at in range(16)])
    assert "cecum" in restore_encoder(child, pictures).space.labels
