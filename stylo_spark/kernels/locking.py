"""Makes processes take turns at saving kernels, which numba does without a lock.

Two that save different signatures at once may pick the same file, and then one signature runs the other's
code for good. Only the saving is locked, so they still compile and load side by side.
"""

import fcntl
import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from numba.core import event

LOCK = "kernels.lock"


class _Turn(threading.local):
    depth = 0  # how many times this thread holds numba's compiler lock
    held: tuple[int, IO[Any]] | None = None  # the depth at which it took its turn, and the locked file


_turn = _Turn()


class _Compilations(event.Listener):
    """numba saves a kernel right after compiling it."""

    def on_start(self, _: event.Event) -> None:
        pass

    def on_end(self, ended: event.Event) -> None:
        function = getattr(ended.data["dispatcher"], "py_func", None)
        if not _turn.held and str(getattr(function, "__module__", "")).startswith(f"{__package__}."):
            with suppress(OSError):  # Some file systems have no locks.
                _turn.held = _turn.depth, _lock_file()
                fcntl.flock(_turn.held[1], fcntl.LOCK_EX)


class _CompilerLocks(event.Listener):
    """It has saved the kernel by the time that it lets go of its own lock, which binds only threads."""

    def on_start(self, _: event.Event) -> None:
        _turn.depth += 1

    def on_end(self, _: event.Event) -> None:
        _turn.depth -= 1
        if _turn.held and _turn.depth < _turn.held[0]:
            _turn.held[1].close()
            _turn.held = None


def lock_saving() -> None:
    """From now on, this process saves a kernel only while no other does."""
    event.register("numba:compile", _Compilations())
    event.register("numba:compiler_lock", _CompilerLocks())


def _lock_file() -> IO[Any]:
    """A file that all who share a cache agree on: in the folders that numba tries, or else this one."""
    for folder in filter(None, (os.environ.get("NUMBA_CACHE_DIR"), f"{Path(__file__).parent}/__pycache__")):
        with suppress(OSError):
            return Path(folder, LOCK).open("a")
    return Path(__file__).open()
