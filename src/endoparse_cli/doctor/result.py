"""The result of a check."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

from endoparse_runtime.settings import ServiceSettings


class CheckResult(NamedTuple):
    """A result with a `fix` is a fault. A result without one means that the check passed."""

    text: str
    fix: str | None = None


MISSING_CLIENT = CheckResult("its client is not installed", "install endoparse[cluster]")

Check: TypeAlias = Callable[[ServiceSettings], Iterator[CheckResult]]
