"""Runs the `Reference:` in a kernel's docstring, and calls the kernel on the same arguments."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from stylo_spark.kernels.search import aligned_zeros
from stylo_spark.methods.search.pairs import sparse


@cache
def reference(kernel: Any) -> Callable[..., Any]:
    """The function with the kernel's parameters and globals, and the reference for its body."""
    function = getattr(kernel, "py_func", kernel)
    _, body = inspect.cleandoc(function.__doc__).split("\nReference:\n")
    parameters, names = ", ".join(inspect.signature(function).parameters), {"np": np, **function.__globals__}
    exec(f"def reference({parameters}):\n{body}", names)

    @np.errstate(over="ignore")  # hashes wrap around
    def run(*arguments: Any) -> Any:
        result = names["reference"](*arguments)
        return list(result) if inspect.isgenerator(result) else result

    return run


def copies(arguments: tuple) -> tuple[tuple, tuple]:
    """Copies for a kernel and for its reference: a csr_array is `Sparse` to one, and dense to the other."""

    def convert(value: Any, matrix: Callable[[csr_array], Any]) -> Any:
        if type(value) is tuple:
            return tuple(convert(part, matrix) for part in value)
        if isinstance(value, np.ndarray):
            aligned = aligned_zeros(value.shape, value.dtype.type)  # as the product's tiles are
            aligned[...] = value
            return aligned
        return matrix(value) if isinstance(value, csr_array) else value

    return convert(arguments, sparse), convert(arguments, csr_array.toarray)


def written(kernel: Any, *arguments: Any) -> tuple[tuple, tuple]:
    """The arguments as the kernel leaves them, and as its reference does."""
    ours, theirs = copies(arguments)
    kernel(*ours)
    reference(kernel)(*theirs)
    return ours, theirs
