"""LaTeX documents in several files. A part is read with its main file, and not by itself."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from stylo_spark.corpus.decoding import decode
from stylo_spark.corpus.failures import explain, too_large
from stylo_spark.corpus.kinds import Kind, is_gzip, kind_of
from stylo_spark.corpus.records import Part, Unreadable
from stylo_spark.settings import Input
from stylo_spark.store import files
from stylo_spark.store.threads import side_by_side

# The bytes at a URL, or None if the corpus has no such file.
Fetch = Callable[[str], bytes | None]

_DEEPEST = 15  # TeX's own limit
_INCLUDE = re.compile(
    r"\\[\\%]|%[^\n]*|\\verb\*?([^a-zA-Z\s])[^\n]{0,500}?\1|\\iffalse\b.*?(?:\\fi\b|\\else\b|\Z)"
    r"|\\begin\{([vV]erbatim|lstlisting|minted|comment)\}.*?(?:\\end\{\2\}|\Z)"
    r"|\\(?:input|include|subfile|(?:sub)?import\*?\s*\{(?P<folder>[^{}\n]*)\})\s*\{(?P<name>[^{}\n]+)\}"
    r"|\\input[ \t]+(?P<bare>[\w./-]+)",
    re.S,
)


class Whole(NamedTuple):
    source: str
    encoding: str
    missing: list[str]  # Named in the body, and not found.


def fetcher(look_up: Callable[[str], Part | None], settings: Input) -> Fetch:
    """Makes a function that reads an included file, or gives None if `look_up` does not find it."""

    def fetch(url: str) -> bytes | None:
        if (part := look_up(url)) is None:
            return None
        if part.size > settings.max_text_bytes:
            raise too_large(settings.max_text_bytes)
        return files.read(url, part.version)

    return fetch


def with_parts(url: str, data: bytes, fetch: Fetch, settings: Input) -> Whole:
    """Expands a LaTeX file's includes. Each goes in once, so loops end and the size is bounded."""
    main, encoding = decode(data, settings)
    seen, missing, size = {url}, [], len(data)
    body = main.find("\\begin{document}")

    def expand(source: str, path: list[str]) -> str:
        return _INCLUDE.sub(lambda found: part(found, path), source)

    def part(found: re.Match[str], path: list[str]) -> str:
        nonlocal size
        if not (name := found["name"] or found["bare"]):
            return found[0]
        name = posixpath.join(found["folder"] or "", name.strip(' "'))
        for place in _places(name, (url, path[-1])) if len(path) <= _DEEPEST else ():
            if place in seen:
                return ""
            if (content := fetch(place)) is None:
                continue
            seen.add(place)
            if (size := size + len(content)) > settings.max_text_bytes:
                raise too_large(settings.max_text_bytes)
            try:
                source = decode(content, settings)[0] if content else ""
            except Unreadable as error:
                raise Unreadable(error.reason, f"its part {name}: {error}") from None
            # A subfile is a document of its own, unless it is the main file's preamble.
            if "\\begin{document}" in source and body >= 0:
                source = source.partition("\\begin{document}")[2].partition("\\end{document}")[0]
            gap = "\n\n" if found[0].startswith("\\include") else ""
            return f"{gap}{expand(source, [*path, place]).rstrip(' ')}\n{gap}"
        if (found.start() > body and len(path) == 1) or (
            len(path) > 1 and "\\usepackage" not in found.string
        ):
            missing.append(name)
        return ""

    return Whole(expand(main, [url]), encoding, missing)


def _places(name: str, beside: Iterable[str]) -> list[str]:
    places = []
    for url in beside:
        scheme, mark, path = url.rpartition("://")
        place = scheme + mark + posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
        places += [f"{place}.tex", place]
    return [place for place in places if kind_of(place) in (Kind.latex, Kind.plain) and not is_gzip(place)]


def find_parts(url: str, fetch: Fetch, settings: Input) -> list[str]:
    """All that reading this file will fetch. If it fails here, it will fail there, and be rejected."""
    parts: list[str] = []

    def noting(place: str) -> bytes | None:
        parts.append(place)
        if (content := fetch(place)) is None:
            parts.pop()
        return content

    try:
        if not is_gzip(url):
            with_parts(url, fetch(url) or b"", noting, settings)
    except Exception as error:
        explain(error)
    return parts


def main_files(urls: Collection[str], fetch: Fetch, settings: Input) -> Mapping[str, list[str]]:
    """The LaTeX files that no other includes, with their parts. Of a loop, the first by name."""
    sources = sorted(
        (url for url in urls if kind_of(url) is Kind.latex), key=lambda url: (url.count("/"), url)
    )
    found = side_by_side(lambda url: find_parts(url, fetch, settings), sources)
    parts = dict(zip(sources, found, strict=True))
    mains: dict[str, list[str]] = {}
    included: set[str] = set()
    for url in sources:
        if url not in included:
            mains[url] = parts[url]
            included.update(parts[url])
    return {url: parts for url, parts in mains.items() if url not in included}
