"""Every speed goal, each as its own command with its defaults. It needs `make servers`.

python -m benchmarks
"""

import subprocess
import sys

missed = [
    name
    for name in ("speed", "review", "cluster", "cluster_cpu", "queries")
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode
]
sys.exit(f"Not every goal holds in: {', '.join(missed)}" if missed else 0)
