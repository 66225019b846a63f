"""Tells one state of the package from another, which its version number does not."""

import unicodedata
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from importlib import metadata
from importlib.resources import files
from importlib.resources.abc import Traversable

ARITHMETIC = ("numba", "numpy", "scikit-learn", "scipy")  # the libraries that can move an answer


@cache
def code_digest() -> str:
    """Hashes the package's code and data, whether they lie in a folder or in a zip."""
    digest = sha256()
    for path, file in _files(files(__package__), ""):
        digest.update(path.encode() + sha256(file.read_bytes()).digest())
    return digest.hexdigest()[:24]


def edition() -> tuple[str, ...]:
    """Identifies all the software that stands between a corpus's counts and its answers."""
    return code_digest(), unicodedata.unidata_version, *map(metadata.version, ARITHMETIC)


def _files(folder: Traversable, prefix: str) -> Iterator[tuple[str, Traversable]]:
    for child in sorted(folder.iterdir(), key=lambda child: child.name):
        if child.is_file():
            yield prefix + child.name, child
        elif child.is_dir() and child.name != "__pycache__":
            yield from _files(child, f"{prefix}{child.name}/")
