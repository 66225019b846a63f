"""Listing the inputs, on the driver."""

import os
from collections.abc import Iterator, Sequence

from stylo_spark.corpus.chats.exports import slack_channels
from stylo_spark.corpus.includes import fetcher, find_parts, main_files
from stylo_spark.corpus.kinds import ARCHIVES, Kind, is_litter, kind_of
from stylo_spark.corpus.lakehouse import live_files
from stylo_spark.corpus.layout import Place, lay_out, questioned_place
from stylo_spark.corpus.parts import split_sources
from stylo_spark.corpus.records import Part, Parts, Source
from stylo_spark.errors import InputError
from stylo_spark.settings import Input
from stylo_spark.store import files
from stylo_spark.store.files import printable
from stylo_spark.store.manifest import MANIFEST


def find_sources(
    corpus: str | None, questioned: Sequence[str] = (), *, exclude: Sequence[str] = (), settings: Input
) -> list[Source]:
    """Everything to read, in a fixed order. `exclude` names OUT and files that are not texts."""
    if not all(path.strip() for path in (*questioned, "-" if corpus is None else corpus)):
        raise InputError("an empty path was given for CORPUS or --questioned")
    roots = [] if corpus is None else [files.absolute(corpus)]
    skipped = [files.absolute(url) for url in exclude if url]
    if set(map(_real, roots)) & set(map(_real, skipped)):
        raise InputError(f"{corpus} is both CORPUS and OUT or the labels; give each a path of its own")
    # Sorted, so that a folder comes before the files in it, whatever the order on the command line.
    asked = sorted({files.absolute(url) for url in questioned}, key=lambda url: (_real(url), url))

    found: dict[str, Source] = {}
    for url in asked:
        entries, is_file = _list(url, [*skipped, *roots], "--questioned")
        for entry, parts in _documents(entries, is_file, settings):
            source = _source(entry, questioned_place(entry.path), is_file, parts)
            found.setdefault(_real(url) if is_file else files.join(_real(url), entry.path), source)

    known = [source for root in roots for source in _known_sources(root, skipped, found, settings)]
    sources = sorted([*known, *found.values()], key=lambda source: (source.name, source.url))
    return split_sources(sources, {*roots, *asked}, settings)


def _known_sources(
    root: str, skipped: Sequence[str], questioned: dict[str, Source], settings: Input
) -> list[Source]:
    entries, is_file = _list(root, skipped, "CORPUS")
    real_root = _real(root)
    # A questioned file is labelled by no layout, and a folder of them is no author's.
    taken = {*questioned, *(source.url for source in questioned.values())}
    taken |= {
        form for source in questioned.values() for url, *_ in source.parts for form in (url, _real(url))
    }
    entries = [
        e for e in entries if taken.isdisjoint((e.url, real_root if is_file else f"{real_root}/{e.path}"))
    ]
    documents = _documents(entries, is_file, settings)
    places = lay_out([entry.path for entry, _ in documents])
    return [
        _source(entry, place, is_file, parts) for (entry, parts), place in zip(documents, places, strict=True)
    ]


def _documents(entries: list[files.Entry], named: bool, settings: Input) -> list[tuple[files.Entry, Parts]]:
    """The files that are not read as part of another, each with its parts."""
    if named:
        return [(entry, parts_beside(entry, settings)) for entry in entries]
    listed = {entry.url: entry for entry in entries}
    fetch = fetcher(lambda url: _part(listed[url]) if url in listed else None, settings)
    mains = {**main_files(listed, fetch, settings), **slack_channels(listed, fetch)}
    included = {url for parts in mains.values() for url in parts}
    return [
        (entry, tuple(_part(listed[url]) for url in mains.get(entry.url, ())))
        for entry in entries
        if entry.url not in included
    ]


def parts_beside(main: files.Entry, settings: Input) -> Parts:
    """Finds the files that a LaTeX file, named by itself, includes from its own folder and below."""
    folder = main.url.rpartition("/")[0] + "/"
    listed = {main.url: _part(main)}

    def look_up(url: str) -> Part | None:
        inside = url.startswith(folder) and not is_litter(url.removeprefix(folder))
        if inside and url not in listed and (entry := files.stat(url)):
            listed[url] = _part(entry)
        return listed.get(url)

    found = (
        find_parts(main.url, fetcher(look_up, settings), settings) if kind_of(main.url) is Kind.latex else []
    )
    return tuple(listed[url] for url in found if url in listed)


def _part(entry: files.Entry) -> Part:
    return Part(entry.url, entry.version, entry.size)


def _source(entry: files.Entry, place: Place, named: bool, parts: Parts) -> Source:
    """An archive that is `named` on the command line stands for a folder, and so is no part of any doc_id."""
    name = "" if named and kind_of(entry.path) in ARCHIVES else place.doc_id
    version = f"{entry.size}:{entry.version}"
    return Source(entry.url, name, entry.size, version, place.author, place.questioned, parts=parts)


def _list(root: str, skipped: Sequence[str], role: str) -> tuple[list[files.Entry], bool]:
    """The files at a path, and whether it is itself one."""
    try:
        try:
            if entry := files.stat(root):
                return [entry._replace(path=root.rpartition("/")[2])], True
        except PermissionError:
            # A role that may list only below a prefix is refused a look at the bare prefix.
            if not next(files.walk(root), None):
                raise
        entries = list(files.walk(root))
    except PermissionError as error:
        raise InputError(f"no permission to read {role} {printable(str(error.filename or root))}") from None
    inside = tuple(f"{path}/" for path in (*_inside(root, skipped), *_earlier_outputs(entries)))
    entries = live_files(root, [entry for entry in entries if not f"{entry.path}/".startswith(inside)])
    # A table's log may name those files again.
    elsewhere = tuple(files.join(root, path) for path in inside)
    entries = [entry for entry in entries if not f"{entry.url}/".startswith(elsewhere)]
    if not entries:
        raise InputError(f"{role} {printable(root)} does not exist or holds no files to read")
    return entries, False


def _inside(root: str, urls: Sequence[str]) -> Iterator[str]:
    """The paths, relative to the root, of those URLs that lie below it, by way of links or not."""
    for url in urls:
        for folder, path in ((root, url), (_real(root), _real(url))):
            if path.startswith(prefix := folder.rstrip("/") + "/"):
                yield path.removeprefix(prefix)


def _earlier_outputs(entries: Sequence[files.Entry]) -> list[str]:
    manifest = "/" + MANIFEST
    return [entry.path.removesuffix(manifest) for entry in entries if entry.path.endswith(manifest)]


def _real(url: str) -> str:
    return url if url.startswith("s3://") else os.path.realpath(url)
