"""The decorator that compiles a kernel with numba, and the types that kernels take."""

import multiprocessing
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from stylo_spark.kernels.locking import lock_saving
from stylo_spark.progress import log

NOBODY = -1  # where a text's or an author's number is expected

U = np.uint64  # unsigned indices spare numba its check for negative ones
F32 = NDArray[np.float32]
F64 = NDArray[np.float64]
I32 = NDArray[np.int32]
I64 = NDArray[np.int64]
U8 = NDArray[np.uint8]
U64 = NDArray[np.uint64]
Rows = NDArray[np.integer]  # numbers of texts, authors or the like
Sparse = tuple[I32, I32, F64]  # a CSR matrix's indptr, indices and data


@cache
def _edition() -> str:
    """A checksum of all the kernels' source and their compiler. Other editions' machine code is removed."""
    folder = Path(__file__).parent
    source = b"".join(file.read_bytes() for file in sorted(folder.glob("*.py")))
    # Another numba would use the old files' names again, and list each before it has replaced it.
    edition = f"{zlib.crc32(source + numba.__version__.encode()):08x}"
    for file in folder.glob("__pycache__/*.nb[ic]"):
        if edition not in file.name:
            with suppress(OSError):
                file.unlink()
    return edition


def compiled(function: Callable[..., Any]) -> Any:
    """Compiles a function on its first call, and inlines it into the kernels that call it.

    The machine code is kept on disk where it can be: not in a zip, nor with no folder to write to.
    """
    # numba compiles afresh only if the function's own file changes, and not if a kernel that it calls does.
    function.__qualname__ += f"_{_edition()}"
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "forceinline": True}
    try:
        return numba.njit(cache=Path(__file__).is_file(), **options)(function)
    except RuntimeError:
        _say_that_nothing_is_kept()
        return numba.njit(**options)(function)


@cache
def _say_that_nothing_is_kept() -> None:
    if multiprocessing.current_process().name == "MainProcess":
        log.warning(
            "There is no folder in which to keep the compiled loops, so every run spends some 20 s on "
            "compiling them: set NUMBA_CACHE_DIR to a folder that can be written to"
        )


lock_saving()


@compiled
def start_numba() -> None:
    """Does nothing, but the first call of any kernel makes numba load its tables."""
