"""Files that the user names on the command line. Their faults end the command."""

from stylo_spark.errors import InputError
from stylo_spark.store import files

SMALL_FILE_MB = 256


def existing_file(url: str) -> files.Entry:
    """Looks up a file that the user named, or raises an InputError."""
    try:
        entry = files.stat(files.absolute(url))
    except PermissionError:
        raise InputError(f"no permission to read {url}") from None
    if entry is None:
        raise InputError(f"{url} does not exist or is not a file")
    return entry


def read_small_file(url: str) -> bytes:
    """Reads labels, settings or a word list whole, or raises an InputError."""
    entry = existing_file(url)
    if entry.size > SMALL_FILE_MB * 2**20:
        raise InputError(f"{url} is over {SMALL_FILE_MB} MB, too large for labels, settings or a word list")
    try:
        return files.read(entry.url)
    except (PermissionError, FileNotFoundError) as error:
        raise InputError(f"cannot read {url}: {error.strerror or error}") from None
