"""What a check says."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

from endoparse_runtime.settings import ServiceSettings


class Finding(NamedTuple):
    """It is a fault if it has a fix."""

    text: str
    fix: str | None = None


Check: TypeAlias = Callable[[ServiceSettings], Iterator[Finding]]
