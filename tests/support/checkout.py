"""Where things lie, and what a test does when one is missing."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED_DATA = ROOT.parent / "shared" / "data"


def require(is_there, why_not):
    """A user's machine may lack it. CI may not."""
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(why_not)
