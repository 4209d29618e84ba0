"""A phantom colonoscopy as a recorder sends it: in clips and stills, by DCMTK's `storescu`."""

import shutil
import subprocess
import uuid
from dataclasses import replace
from datetime import datetime, timedelta

from pydicom import dcmread, uid

from tests.support.connectors import Room
from tests.support.dicom import write_dicom
from tests.support.phantoms import SHORT_COLONOSCOPY, script_drawer
from tests.support.processes import eventually, free_port
from tests.support.servers import require
from tests.support.videos import encode_jpegs, write

_START = datetime(2026, 3, 4, 9, 30)


class Study:
    """Writes one study's files. By default its patient, order and frames are like no other's.

    `header` overrides DICOM attributes in every file. Times are seconds into the script.
    """

    def __init__(self, folder, script=SHORT_COLONOSCOPY, **header):
        unique = uuid.uuid4().int % 10**9
        self.folder, self.script = folder, replace(script, seed=unique)
        self.header = {
            "PatientID": f"TEST-{unique}",
            "AccessionNumber": f"ACC-{unique}",
            "StudyInstanceUID": f"2.25.{unique}",
        } | header
        self.patient_id = self.header["PatientID"]

    def video(self, path, start_seconds, end_seconds, script=None, **options):
        draw = script_drawer(script or self.script)
        return write(
            path, draw, end_seconds - start_seconds, start_seconds=start_seconds, **options
        )

    def clip(self, start_seconds, end_seconds, script=None, **header):
        path = self._new_path()
        content = self.video(path, start_seconds, end_seconds, script, container_format="mp4")
        return write_dicom(path, [content.read_bytes()], **self._header(start_seconds) | header)

    def still(self, at_seconds, *, is_compressed=True, **header):
        draw = script_drawer(self.script)
        picture = draw(at_seconds)
        attributes = {
            "SOPClassUID": uid.VLEndoscopicImageStorage,
            "Rows": picture.shape[0],
            "Columns": picture.shape[1],
            "SamplesPerPixel": 3,
            "PhotometricInterpretation": "YBR_FULL_422",
            "PlanarConfiguration": 0,
            "BitsAllocated": 8,
            "BitsStored": 8,
            "HighBit": 7,
            "PixelRepresentation": 0,
        }
        attributes |= self._header(at_seconds) | header
        jpegs = encode_jpegs(draw, [at_seconds])
        path = write_dicom(self._new_path(), jpegs, uid.JPEGBaseline8Bit, **attributes)
        if not is_compressed:
            dataset = dcmread(path)
            dataset.decompress()
            dataset.save_as(path)
        return path

    def procedures(self, system):
        """The patient's procedures that are listed, oldest first."""
        return list(system.client.procedures(patient_id=self.patient_id))[::-1]

    def joined(self, system, clips, stills=0):
        """The patient's one procedure and its latest report, once that has all of these."""

        def outcome():
            found = self.procedures(system)
            if len(found) == 1 and found[0].latest_revision and found[0].state == "completed":
                report = system.client.report(found[0].id, found[0].latest_revision)
                is_whole = (len(report.clips) or 1, len(report.stills)) == (clips, stills)
                return is_whole and (found[0], report)
            return None

        return eventually(outcome, 120)

    def _new_path(self):
        return self.folder / f"{uuid.uuid4().hex}.dcm"

    def _header(self, at_seconds):
        moment = _START + timedelta(seconds=at_seconds)
        return self.header | {
            "SOPInstanceUID": uid.generate_uid(),
            "InstanceNumber": int(at_seconds) + 1,
            "ContentDate": f"{moment:%Y%m%d}",
            "ContentTime": f"{moment:%H%M%S}",
        }


def receiver(system, folder, *options):
    """`endoparse receive`. Use it in a `with` block."""
    port = free_port()
    return Room(system, folder, "receive", "--port", port, *options, port=port)


def storescu(port, *paths, calling="ROOM1", called="ENDOPARSE", check=True):
    """Send the files in one association. Returns whether each of them was stored."""
    # pynetdicom installs a program of the same name.
    require(program := shutil.which("storescu", path="/usr/bin:/usr/local/bin"), "install dcmtk")
    profile = paths[0].with_suffix(".cfg")
    profile.write_text(_profile(paths))
    command = [program, "-xf", profile, "Files", "-aet", calling, "-aec", called]
    done = subprocess.run(
        [*command, "127.0.0.1", str(port), *paths], capture_output=True, text=True
    )
    assert not (check and done.returncode), done.stderr
    return done.returncode == 0


def _profile(paths):
    """Proposes each file's own class and transfer syntax. DCMTK's options allow only one syntax."""
    metas = [dcmread(each, stop_before_pixels=True).file_meta for each in paths]
    kinds = sorted({(each.MediaStorageSOPClassUID, each.TransferSyntaxUID) for each in metas})
    syntaxes = [f"[S{n}]\nTransferSyntax1 = {each}" for n, (_, each) in enumerate(kinds, 1)]
    contexts = [f"PresentationContext{n} = {each}\\S{n}" for n, (each, _) in enumerate(kinds, 1)]
    lines = ["[[TransferSyntaxes]]", *syntaxes, "[[PresentationContexts]]", "[All]", *contexts]
    return "\n".join([*lines, "[[Profiles]]", "[Files]", "PresentationContexts = All", ""])
