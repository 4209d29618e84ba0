"""What running processes have used, from Linux's /proc."""

import os
from contextlib import suppress
from pathlib import Path


def resident_mb(pid):
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGESIZE") / 1e6


def stored_mb(paths):
    """By blocks, since Kafka's indexes are sparse. A file may be removed meanwhile."""
    blocks = 0
    for path in paths:
        with suppress(FileNotFoundError):
            blocks += path.stat().st_blocks
    return blocks * 512 / 1e6


def cpu_seconds(pid):
    """With all its descendants, running or ended."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        lists = [each.read_text() for each in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:
        return 0
    own_seconds = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    return own_seconds + sum(cpu_seconds(child) for each in lists for child in each.split())


def cpu_seconds_by_process(cluster):
    return {name: cpu_seconds(process.pid) for name, process in cluster.processes.items()}


def spent_since(cluster, before):
    return {
        name: seconds - before[name] for name, seconds in cpu_seconds_by_process(cluster).items()
    }


def shares(spent):
    return ", ".join(f"{name} {each / sum(spent.values()):.0%}" for name, each in spent.items())
