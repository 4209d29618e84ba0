"""An earlier release, taken from git and run on this checkout's dependencies."""

import subprocess
import sys

from endoparse.models.bundle import shipped_repository
from tests.support.checkout import ROOT
from tests.support.systems import ADMIN_KEY, SERVICES, Cluster, Serve


def extract_release(commit, folder):
    (release := folder / "release").mkdir()
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "--extract", "--directory", release], input=archive, check=True)
    return release


def use_release(process, release):
    """The process runs this release from its next start. None means this checkout."""
    folders = [release / each for each in ("src", "services", "gateway")] if release else []
    process.options["env"]["PYTHONPATH"] = ":".join(map(str, folders))
    command = [sys.executable, "-c", "import endoparse; print(endoparse.__file__)"]
    imported = subprocess.check_output(command, env=process.options["env"], text=True)
    assert imported.startswith(str(release or ROOT)), imported
    return process


class EarlierCluster(Cluster):
    def __init__(self, folder, release, **settings):
        super().__init__(folder, **settings)
        self.release, self.repository = release, release / "model_repository"

    def replica(self, name, **settings):
        return use_release(super().replica(name, **settings), self.release)

    def upgrade(self):
        for name in (*SERVICES, "triton"):
            self[name].kill()
        old, new = str(self.repository), str(shipped_repository())
        self["triton"].command = [each.replace(old, new) for each in self["triton"].command]
        started = [self["triton"].start(), *(use_release(self[n], None).start() for n in SERVICES)]
        for process in started:
            process.ready()


class EarlierServe(Serve):
    def __init__(self, folder, release, **settings):
        super().__init__(folder, admin_key=ADMIN_KEY, **settings)
        use_release(self, release)

    def upgrade(self):
        self.kill()
        use_release(self, None).start().ready()
