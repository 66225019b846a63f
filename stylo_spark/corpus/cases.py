"""Reads the cases of `verify`: files given one by one, or in either of PAN's layouts."""

import heapq
import io
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stylo_spark.corpus.authors import author_key
from stylo_spark.corpus.documents import as_counted
from stylo_spark.corpus.reading import read_sources, read_texts
from stylo_spark.corpus.records import Reject, Text, content_id
from stylo_spark.corpus.sources import find_sources
from stylo_spark.errors import InputError
from stylo_spark.progress import log
from stylo_spark.settings import Input
from stylo_spark.store import files

OTHERS_READ = 1000  # texts, of which the other writers are made


class Other(NamedTuple):
    name: str
    text: str
    hashes: Sequence[str] = ()  # of the texts as they were read


class Case(NamedTuple):
    case: str
    known: Sequence[str]
    questioned: str
    read: Sequence[Text | Reject] = ()  # as they came from the files, the questioned one first


def named_cases(questioned: Sequence[str], known: Sequence[str], settings: Input) -> Iterator[Case]:
    """Sets each questioned text against the known ones, which it is not one of even if in their folder."""
    for path in known:
        if files.absolute(path) in map(files.absolute, questioned):
            raise InputError(f"{path} is given both as known and as questioned")
    theirs = list(_read(known, questioned, settings))
    texts = list(map(_text, theirs))
    for path in questioned:
        found = list(read_texts(path, settings))
        for each in found:
            name = f"{path}: {each.doc_id}" if len(found) > 1 and isinstance(each, Text) else path
            yield Case(files.printable(name), texts, _text(each), [each, *theirs])


def other_writers(paths: Sequence[str], exclude: Sequence[str], settings: Input) -> list[Other]:
    """Reads texts by other people. Those under one label are joined, as one writer's."""
    for path in paths:
        if files.absolute(path) in map(files.absolute, exclude):
            raise InputError(f"{path} is given as --others, and as one of the case's own texts too")
    found = filter(None, map(_readable, _read(paths, exclude, settings)))
    writers = defaultdict[str, list[Text]](list)
    # The choice is by content, so that neither names nor order can change it.
    for text in heapq.nsmallest(OTHERS_READ, found, key=lambda text: content_id(text.text)):
        writers[author_key(text.author) if text.author else content_id(text.text)].append(text)
    return [
        Other(
            texts[0].author or texts[0].doc_id,
            "\n\n".join(text.text for text in texts),
            [text.sha256 for text in texts],
        )
        for texts in writers.values()
    ]


def _readable(found: Text | Reject) -> Text | None:
    """Unlike a text of the case, one of the others can be done without."""
    if isinstance(found, Text):
        return found
    log.warning(f"{found.source} is not used: {found.reason}: {found.detail}")
    return None


def _read(paths: Sequence[str], exclude: Sequence[str], settings: Input) -> Iterator[Text | Reject]:
    sources = {
        (source.url, source.key): source
        for path in paths
        for source in find_sources(path, exclude=exclude, settings=settings)
    }
    return (each for _, found in read_sources(list(sources.values()), settings) for each in found)


def listed_cases(path: str, settings: Input) -> Iterator[Case]:
    """Reads the cases in a file of rows, or in a folder."""
    url = files.absolute(path)
    return _rows(url, settings) if files.stat(url) else _folders(url, settings)


def _text(found: Text | Reject) -> str:
    """An empty file is a text that is too short. Any other that cannot be read is a mistake."""
    if isinstance(found, Text):
        return found.text
    if found.reason != "empty":
        raise InputError(f"{found.source}: {found.reason}: {found.detail}")
    return ""


def _folders(url: str, settings: Input) -> Iterator[Case]:
    cases: dict[str, dict[str, list[str]]] = defaultdict(lambda: {"known": [], "unknown": []})
    for entry in sorted(files.walk(url)):
        folder, _, name = entry.path.rpartition("/")
        for side in ("known", "unknown"):
            if name.lower().startswith(side):
                cases[folder or files.printable(url.rpartition("/")[2])][side].append(entry.url)
    if not cases:
        raise InputError(f"{url} has no cases: each is a folder with known* files and one unknown* file")
    for case, sides in cases.items():
        if not sides["known"] or len(sides["unknown"]) != 1:
            found = f"{len(sides['known'])} known and {len(sides['unknown'])} unknown files"
            raise InputError(f"case {case} has {found}; it needs one or more, and exactly one")
    for case, sides in cases.items():
        known, unknown = (
            [_text(text) for file in each for text in read_texts(file, settings)] for each in sides.values()
        )
        yield Case(case, known, "\n\n".join(unknown))


def _rows(url: str, settings: Input) -> Iterator[Case]:
    with files.open_file(url) as file:
        lines = io.BufferedReader(file)  # type: ignore[type-var]
        for number, line in enumerate(iter(lambda: lines.readline(2 * settings.max_text_bytes), b""), 1):
            if not line.strip():
                continue
            try:
                row = {key.strip().lower(): value for key, value in json.loads(line).items()}
                known, questioned = pair = row["pair"]
                if not isinstance(pair, list) or not all(isinstance(text, str) for text in pair):
                    raise TypeError
                yield Case(str(row["id"]), [as_counted(known)], as_counted(questioned))
            except (ValueError, TypeError, KeyError, AttributeError):
                raise InputError(
                    f'{url}, line {number}: it must be JSON like {{"id": ..., "pair": [TEXT, TEXT]}}'
                ) from None
