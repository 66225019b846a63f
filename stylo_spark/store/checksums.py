"""Tells whether a stored file is still what was written."""

import errno
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stylo_spark.errors import Damaged
from stylo_spark.shortages import lacks_memory


@contextmanager
def reading(url: str) -> Iterator[None]:
    """Raises Damaged for whatever Arrow makes of a broken file. Faults of the machine pass through."""
    try:
        yield
    except FileNotFoundError:
        raise Damaged(url, "missing") from None
    except (pa.ArrowException, OSError, ValueError, LookupError) as error:
        if lacks_memory(error):
            raise MemoryError from error
        # Arrow's own OSErrors have no number. A broken offset can make it seek before the start.
        if getattr(error, "errno", None) not in (None, errno.EINVAL):
            raise
        raise Damaged(url) from None


def checksum(values: pa.Array, crc: int = 0) -> int:
    """Computes a CRC of the values, which does not depend on how a version of Arrow lays them out."""
    if not len(values):
        return crc
    if values.null_count:
        return checksum(values.drop_null(), checksum(values.is_null(), crc))
    if pa.types.is_boolean(values.type):
        return checksum(values.cast(pa.uint8()), crc)
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        _, offsets, data = values.cast(pa.large_string()).buffers()
        start, stop = np.frombuffer(offsets, np.int64)[[values.offset, values.offset + len(values)]].tolist()
        return zlib.crc32(memoryview(data or b"")[start:stop], checksum(pc.binary_length(values), crc))
    width = values.type.byte_width
    return zlib.crc32(values.buffers()[1].slice(values.offset * width, len(values) * width), crc)
