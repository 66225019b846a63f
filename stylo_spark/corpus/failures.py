"""Which failures belong to one file, and what to tell its owner."""

import errno

from stylo_spark.corpus.records import Unreadable
from stylo_spark.errors import StyloError
from stylo_spark.shortages import lacks_memory
from stylo_spark.store.files import Archived


def too_large(limit: int) -> Unreadable:
    """Makes the error for a text of more than `limit` bytes."""
    return Unreadable(
        "too-large", f"over {limit / 2**20:g} MB for one text; split it, or raise input.max_text_mb"
    )


def encrypted() -> Unreadable:
    """Makes the error for a protected file."""
    return Unreadable("encrypted", "protected by a password or DRM; save a copy without the protection")


def mixed_encodings() -> Unreadable:
    """Returns the fault of a file, or a row, that is not all in one encoding."""
    return Unreadable("damaged", "in a mixture of encodings; save it as UTF-8")


def explain(error: Exception) -> Unreadable:
    """Parsers raise anything at all on broken files. Faults of the store or the machine are raised again."""
    match error:
        case Unreadable():
            return error
        case StyloError() | MemoryError() | ImportError():
            raise error
        case _ if lacks_memory(error):
            raise MemoryError from error
        case FileNotFoundError():
            return Unreadable("missing", "removed while the run was reading, or a broken link; put it back")
        case Archived():
            return Unreadable("archived", "in an archive storage class such as Glacier; restore it")
        case PermissionError():
            return Unreadable("forbidden", "no permission to read it; grant read access")
        # zipfile seeks to a negative offset in some broken archives.
        case OSError(errno=int()) if error.errno != errno.EINVAL:
            raise StyloError(f"cannot read an input: {error}") from None
    cause = " ".join(str(error).split())[:200] or type(error).__name__
    return Unreadable("damaged", f"cut short or not what its name says ({cause}); save or copy it again")
