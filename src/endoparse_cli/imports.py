"""Importing a command or a service without burdening the garbage collector."""

import gc
import sys
from importlib import import_module
from types import ModuleType


def import_and_freeze(name: str) -> ModuleType:
    """Import a module, and exempt every object that exists by then from garbage collection.

    Scanning those objects would slow the import and the exit, and each full collection would
    delay the live rooms.
    """
    if name not in sys.modules:
        gc.disable()
        try:
            import_module(name)
        finally:
            gc.freeze()
            gc.enable()
    return import_module(name)
