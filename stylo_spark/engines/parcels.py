"""Values on their way from one process to another, by way of files.

A file holds only the bytes of a value's arrays. The pickle that says what they are travels with the task,
so nothing that is read from the store can run code.
"""

import pickle
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cloudpickle

from stylo_spark.store import files

WORTH_A_FILE = 2**16  # bytes


@dataclass(frozen=True)
class Parcel:
    outline: bytes
    url: str = ""  # none if the outline holds the arrays too
    start: int = 0
    sizes: tuple[int, ...] = ()

    @property
    def value(self) -> Any:
        """The value of a broadcast, which a worker opens once for all its tasks."""
        return _opened(self)

    def open(self) -> Any:
        """Unpickles the value, reading its large buffers from their file."""
        if not self.url:
            return pickle.loads(self.outline)
        with files.open_file(self.url) as file:
            file.seek(self.start)
            return pickle.loads(self.outline, buffers=[bytearray(file.read(size)) for size in self.sizes])


def pack(values: Sequence[Any], folder: str) -> list[Parcel]:
    """A parcel for each value. They share one file."""
    url, parcels, data = files.join(folder, f"{secrets.token_hex(12)}.bin"), [], bytearray()
    for value in values:
        arrays: list[pickle.PickleBuffer] = []
        outline = cloudpickle.dumps(value, 5, arrays.append)
        parcels.append(Parcel(outline, url, len(data), tuple(len(array.raw()) for array in arrays)))
        for array in arrays:
            data += array.raw()
    if len(data) < WORTH_A_FILE:
        return [Parcel(cloudpickle.dumps(value, 5)) for value in values]
    files.write(url, memoryview(data), durable=False)
    return parcels


_opened = lru_cache(maxsize=8)(Parcel.open)
