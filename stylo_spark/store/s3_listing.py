"""Lists the objects below a prefix. Each page names the next, so only separate prefixes go side by side."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, count, islice
from typing import NamedTuple

from stylo_spark.store.entry import Entry
from stylo_spark.store.s3_client import requesting
from stylo_spark.store.threads import THREADS, side_by_side

# A listing that ends within these pages is not worth dividing.
PAGES_IN_TURN = 3


class Listed(NamedTuple):
    """One page."""

    entries: list[Entry]
    folders: list[str]
    is_last: bool


def walk(url: str) -> Iterator[Entry]:
    """Yields every object below a prefix, except the markers of folders."""
    pages = _pages(url, "")
    first = list(islice(pages, PAGES_IN_TURN))
    # A directory bucket takes only whole folders as prefixes.
    if first[-1].is_last or url.split("/")[2].endswith("--x-s3"):
        yield from (entry for page in chain(first, pages) for entry in page.entries)
    else:
        yield from sorted(_divided(url, ""))


def _divided(url: str, folder: str) -> Iterator[Entry]:
    folders = []
    for page in _pages(url, folder, Delimiter="/"):
        yield from page.entries
        folders += page.folders
    if len(folders) == 1:
        yield from _divided(url, folders[0])
        return
    for entries in side_by_side(partial(_under, url), _stems(folders)):
        # A stem may also begin the name of a file beside the folders.
        yield from (entry for entry in entries if "/" in entry.path.removeprefix(folder))


def _stems(folders: list[str]) -> set[str]:
    """The shortest beginnings of the names that give every thread some. Small folders then share pages."""
    cut = ({folder[:length] for folder in folders} for length in count(1))
    return next(stems for stems in cut if len(stems) >= min(THREADS, len(set(folders))))


def _under(url: str, stem: str) -> list[Entry]:
    return [entry for page in _pages(url, stem) for entry in page.entries]


def _pages(url: str, stem: str, **options: str) -> Iterator[Listed]:
    bucket, _, root = f"{url}/".removeprefix("s3://").partition("/")
    with requesting("list", url) as s3:
        for page in s3.get_paginator("list_objects_v2").paginate(
            Bucket=bucket, Prefix=root + stem, **options
        ):
            items = {item["Key"].removeprefix(root): item for item in page.get("Contents", ())}
            entries = [
                Entry(f"{url}/{path}", path, item["Size"], item["ETag"], item["LastModified"].timestamp())
                for path, item in items.items()
                # Consoles and Hadoop mark folders with empty objects.
                if path and not path.endswith(("/", "_$folder$")) and "/.git/" not in f"/{path}"
            ]
            folders = [each["Prefix"].removeprefix(root) for each in page.get("CommonPrefixes", ())]
            yield Listed(entries, folders, not page.get("IsTruncated"))
