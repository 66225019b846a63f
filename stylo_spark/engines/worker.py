"""What every task does in its worker, on any engine.

This imports only the standard library, so that a worker that lacks one of ours can still say which.
"""

import ctypes
import gc
import os
import platform
import socket
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

from stylo_spark.errors import Damaged, InputError, StyloError
from stylo_spark.shortages import shortages_explained

# Importing these is most of the time that a new worker takes to start.
LIBRARIES = ("numba", "pyarrow.compute", "pyarrow.parquet", "pydantic", "scipy.linalg", "scipy.sparse")

# See mallopt(3). With an arena of their own, what the fit's threads freed would serve no later task.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8
ALLOCATOR = {M_MMAP_THRESHOLD: 32 * 2**20, M_TRIM_THRESHOLD: 256 * 2**20, M_ARENA_MAX: 1}

Variables = Mapping[str, str | None]  # that replace a worker's own; None removes one

_own_variables: dict[str, str | None] = {}


@dataclass(frozen=True)
class Failure:
    """A task returns this instead of raising, since Spark would keep only the text of an exception."""

    error: StyloError

    @property
    def may_pass(self) -> bool:
        """Whether another try, or another machine, could fare better."""
        return not isinstance(self.error, InputError | Damaged)


def run_task(function: Callable[[Any], Any], item: Any, variables: Variables, threads: int = 1) -> Any:
    """function(item), or a Failure for an error that the user can act on."""
    for name in variables:
        _own_variables.setdefault(name, os.environ.get(name))
    for name, value in {**_own_variables, **variables}.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    _reuse_memory()
    try:
        with shortages_explained(), _thread_pools().limit(limits=threads):
            result = function(item)
    except StyloError as error:
        return Failure(error)
    except OSError as error:
        return Failure(StyloError(f"a task failed on {socket.gethostname()}: {error}"))
    _freeze_modules(len(sys.modules))
    return result


def import_for_good(*modules: str) -> None:
    """Imports modules, and hides their objects from the garbage collector, as they last to the end."""
    gc.disable()
    try:
        for module in modules:
            import_module(module)
        gc.freeze()
    finally:
        gc.enable()


def checked(result: Any) -> Any:
    """Gives a task's result, or raises its error if it is a Failure."""
    if isinstance(result, Failure):
        raise result.error
    return result


@cache
def _reuse_memory() -> None:
    """glibc would give every freed array back to the system, and a tenth of a job would go on page faults."""
    if platform.libc_ver()[0] == "glibc":
        for parameter, size in ALLOCATOR.items():
            ctypes.CDLL(None).mallopt(parameter, size)


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  (loads both BLAS libraries, so that the controller finds them)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@lru_cache(maxsize=1)
def _freeze_modules(_modules: int) -> None:
    """Workers collect garbage between tasks, and would spend 75 ms each time on our libraries' objects."""
    gc.collect()
    gc.freeze()
