"""This machine's worker processes. They outlive a job, which saves the next one their imports."""

import atexit
import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any

from stylo_spark.engines.worker import import_for_good

IDLE_SECONDS = 60  # after which a worker ends, and gives its memory back
# Workers keep counts and models between tasks, which loky would take for a leak.
NO_LEAK_CHECK = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
# Arrow's own allocator would keep a second store of freed memory.
ONE_ALLOCATOR = {"ARROW_DEFAULT_MEMORY_POOL": "system"}
# Without the second, a stray random.py in the current folder would shadow Python's own.
WORKER_VARIABLES = {"OPENBLAS_NUM_THREADS": "1", "PYTHONSAFEPATH": "1"}

_idle: deque[Any] = deque(maxlen=1)
atexit.register(_idle.clear)  # Left until its modules have gone, loky's clean-up would print an error.


def take_pool() -> Any:
    """A loky executor that is the caller's alone."""
    try:
        return _idle.pop()
    except IndexError:
        # Left to its first task, each worker would import these while the others waited.
        stages = [name for name in list(sys.modules) if name.startswith("stylo_spark.stages")]
        return _new_pool(stages, timeout=IDLE_SECONDS, env=WORKER_VARIABLES | NO_LEAK_CHECK | ONE_ALLOCATOR)


def keep_pool(pool: Any) -> None:
    """Keeps an idle pool for the next `take_pool`."""
    _idle.append(pool)


def fork_pool(*modules: str) -> None:
    """Readies the next job's workers as copies of this process, which saves them importing `modules`.

    That is safe only for a program that has done nothing else yet, and only on Linux.
    """
    if sys.platform == "linux" and threading.active_count() == 1 and "loky" not in sys.modules:
        # OpenBLAS's idle threads would spin on cores that the workers need.
        os.environ.update(NO_LEAK_CHECK | ONE_ALLOCATOR, OPENBLAS_THREAD_TIMEOUT="20")
        _load(modules)
        keep_pool(_new_pool((), context=multiprocessing.get_context("fork")))


def _load(modules: Sequence[str]) -> None:
    import_for_good(*modules)
    import_module("pyarrow").array([])  # Its first array imports pandas, where that is installed.
    import_module("stylo_spark.kernels.compiled").start_numba()
    gc.freeze()


def _new_pool(modules: Sequence[str], **options: Any) -> Any:
    import loky

    pool = loky.ProcessPoolExecutor(loky.cpu_count(), initializer=partial(_start_worker, modules), **options)
    pool.submit(int)  # This starts the workers.
    return pool


def _start_worker(modules: Sequence[str]) -> None:
    """A worker leaves Ctrl-C to the driver, and ends if the driver is killed."""

    def watch(driver: int) -> None:
        while os.getppid() == driver:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=watch, args=(os.getppid(),), daemon=True).start()
    if modules:
        _load(modules)
