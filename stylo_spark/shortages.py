"""Tells a machine that is short of memory or space from a bad file or a bug."""

import errno
import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from stylo_spark.errors import StyloError

# How Python, Arrow and its codecs say it without a MemoryError. A thread's stack is memory too.
_REFUSED = re.compile(
    "can't start new thread|Failed to launch worker thread|bad_alloc|allocation_failed|not enough memory"
)


def lacks_memory(error: BaseException) -> bool:
    """Tells whether an error would pass with more memory. A broken length can ask for more than there is."""
    if not isinstance(error, MemoryError):
        return getattr(error, "errno", None) == errno.ENOMEM or bool(_REFUSED.search(str(error)))
    if asked := re.search(r"alloc of size (\d+)", str(error)):
        return int(asked[1]) < os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return "overflow" not in str(error)


@contextmanager
def shortages_explained() -> Iterator[None]:
    """Turns a lack of memory or of temporary space into a StyloError. The store reports its own full disk."""
    try:
        yield
    except StyloError:
        raise
    except Exception as error:
        host = socket.gethostname()
        if isinstance(error, MemoryError) or lacks_memory(error):
            raise StyloError(
                f"out of memory on {host}: allow the job more, or give it fewer cores"
            ) from error
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise StyloError(
                f"no space left on {host}: free some in its temporary folder, or name another in TMPDIR "
                "and, for Spark, in spark.local.dir"
            ) from error
        raise
