"""Authors and doc_ids from where files lie in a folder or an archive."""

from collections.abc import Sequence
from typing import NamedTuple

from stylo_spark.corpus.coursework import students
from stylo_spark.corpus.kinds import ADVICE, ARCHIVES, ROWS, kind_of
from stylo_spark.store.files import printable

QUESTIONED = "questioned/"


class Place(NamedTuple):
    doc_id: str
    author: str | None
    questioned: bool


def questioned_place(path: str) -> Place:
    """Gives the place of a text that was named as questioned, and so has no author."""
    return Place(QUESTIONED + printable(path), None, True)


def lay_out(paths: Sequence[str]) -> list[Place]:
    """One place for each path, which is relative to the corpus."""
    # A folder of illustrations or of spreadsheets does not turn a flat corpus into one of author folders.
    below = (kind_of(path) for path in paths if "/" in path and not _below_questioned(path))
    nested = any(kind not in ADVICE and kind not in ROWS for kind in below)
    named = students(paths)
    return [_place(printable(path), nested, named.get(path)) for path in paths]


def _place(path: str, nested: bool, student: str | None) -> Place:
    if below := _below_questioned(path):
        return questioned_place(below)
    if student:
        return Place(path, printable(student), False)
    kind = kind_of(path)
    if kind in ROWS:
        return Place(path, None, False)
    author, found, _ = path.partition("/" if nested or kind in ARCHIVES else "_")
    return Place(path, author if found and author.strip() else None, False)


def _below_questioned(path: str) -> str | None:
    if QUESTIONED not in path.lower():
        return None
    folders = path.lower().split("/")[:-1]
    return path.split("/", folders.index("questioned") + 1)[-1] if "questioned" in folders else None
