"""Variants of the phantom bundle, as a hospital's training might make them."""

import hashlib
import json
import shutil

from endoparse.models.bundle import MANIFEST_NAME, load_bundle


def variant(folder, name, *changes):
    """Each change is a function of the copy's folder and its manifest."""
    folder = shutil.copytree(load_bundle("phantom").folder, folder / name)
    manifest = json.loads((folder / MANIFEST_NAME).read_text()) | {"name": name, "supersedes": []}
    for change in changes:
        change(folder, manifest)
    (folder / MANIFEST_NAME).write_text(json.dumps(manifest))
    return load_bundle(folder)


def replace_file(folder, file, content):
    (folder / file["path"]).write_bytes(content)
    file["sha256"] = hashlib.sha256(content).hexdigest()


def new_encoder(folder, manifest):
    """The same network in another file. The added bytes set the ONNX model's `doc_string`."""
    file, note = manifest["encoder"]["file"], manifest["name"].encode()
    content = (folder / file["path"]).read_bytes()
    replace_file(folder, file, content + bytes([0x32, len(note)]) + note)


def broken_encoder(folder, manifest):
    replace_file(folder, manifest["encoder"]["file"], b"not a network")


def suggested_cecum(_, manifest):
    for label in ("cecum", "ileum"):
        manifest["labels"][label]["kind"] = "suggested"
        manifest["labels"][label]["evidence"]["whole_procedures"] = None


def without_egd(_, manifest):
    del manifest["temporal"]["egd"]
