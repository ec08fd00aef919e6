"""Settings of the garbage collector for a process that loads very large libraries."""

import atexit
import gc
import sys

_OBJECTS_PER_COLLECTION = 1_000_000


def collect_rarely() -> None:
    """The libraries' classes are a great many objects that all stay, so searching finds nothing."""
    if 0 < gc.get_threshold()[0] < _OBJECTS_PER_COLLECTION:
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        atexit.register(gc.freeze)  # or the interpreter would search them all once more as it ends


def collect_rarely_in(package: str) -> None:
    """Only if this process was started with `python -m package`."""
    if getattr(sys.modules.get("__main__"), "__package__", None) == package:
        collect_rarely()
