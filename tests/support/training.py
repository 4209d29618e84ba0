"""Small annotated phantom videos, and settings that train on them in seconds."""

import random

from endoparse.phantom.drawing import draw_picture
from endoparse.phantom.script import Script, scene
from endoparse.phantom.video import write_video
from endoparse.timeline.labels import Procedure
from tests.support.cli import invoke

TINY = (
    *("encoder.backbone=test_resnet", "encoder.pretrained=false", "encoder.side_px=32"),
    *("encoder.batch_size=32", "encoder.steps=160", "encoder.optimizer=adamw"),
    *("encoder.learning_rate=0.005", "encoder.weight_decay=0.01", "encoder.decay=one-cycle"),
    *("temporal.layers=3", "temporal.channels=16", "temporal.lstm_size=16", "temporal.steps=80"),
    *("temporal.optimizer=adamw", "temporal.learning_rate=0.01", "temporal.decay=one-cycle"),
    "temporal.batch_samples=400",
)
# What is drawn, and what the annotations call it. The sigmoid is not a built-in label.
SPELLINGS = {
    Procedure.COLONOSCOPY: {"cecum": "Caecum", "tool": "Tools", "rectal_retroflexion": "Sigmoid"},
    Procedure.EGD: {"esophagus": "Oesophagus", "fundus": "Fundus", "pylorus": "Pylorus"},
}


def endoparse(*arguments, status=0):
    result = invoke(*arguments)
    assert result.exit_code == status, result.output
    return result


def settings(*changes):
    return [part for each in changes for part in ("--set", each)]


def short_script(procedure, seed, *, leave_out=()):
    """About half a minute, in which each label holds twice."""
    rng = random.Random(seed)
    labels = [label for label in SPELLINGS[procedure] if label not in leave_out]
    inside = [(), *((label,) for _ in range(2) for label in labels), ()]
    if labels[:2] == ["cecum", "tool"]:
        # The first tool is used in the cecum.
        inside[2] = ("cecum", "tool")
    scenes = [
        scene(rng.randint(14, 19) / 5, *each) for each in [("outside",), *inside, ("outside",)]
    ]
    return Script(procedure, tuple(scenes), seed)


def write_script_video(script, path):
    times = [n / 5 + 0.01 for n in range(round(script.duration_seconds * 5))]
    write_video((draw_picture(script, at, 64) for at in times), path, 5)
    return path


def write_annotated_videos(folder, procedure, counts):
    """Write `counts[split]` videos for each split, and return the path of their CSV."""
    lines = ["video,start,end,label,patient,split"]
    for seed, split in enumerate(split for split, count in counts.items() for _ in range(count)):
        script = short_script(procedure, seed)
        name = write_script_video(script, folder / f"Exam {seed}.mp4").name
        # Phantoms have no polyps, so each drawn tool is also annotated as one.
        for label, spelling in [
            ("outside", "Outside"),
            *SPELLINGS[procedure].items(),
            ("tool", "Polyp"),
        ]:
            lines += [
                f"{name},{start:.1f},{end:.1f},{spelling},MRN-{seed},{split}"
                for start, end in script.spans(label)
            ]
    (folder / "annotations.csv").write_text("\n".join(lines) + "\n")
    return folder / "annotations.csv"
