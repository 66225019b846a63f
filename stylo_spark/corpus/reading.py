"""A source to its texts. Every input ends in a Text or a Reject."""

import hashlib
import io
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import IO, cast
from zipfile import ZipFile

from stylo_spark.corpus import archives, coursework, mbox, tars
from stylo_spark.corpus.chats import exports
from stylo_spark.corpus.decoding import decode, for_names, gunzip, peek, read_bounded
from stylo_spark.corpus.documents import Prose, author_of, extract, of_chat, of_plain_text
from stylo_spark.corpus.failures import explain, too_large
from stylo_spark.corpus.includes import Fetch, fetcher, main_files, with_parts
from stylo_spark.corpus.kinds import ADVICE, ARCHIVES, MAY_BE_MBOX, ROWS, Kind, is_gzip, kind_of
from stylo_spark.corpus.named import existing_file, read_small_file
from stylo_spark.corpus.records import Part, Reject, Source, Text, Unreadable, content_id
from stylo_spark.corpus.rows import read_rows
from stylo_spark.corpus.sources import parts_beside
from stylo_spark.errors import InputError
from stylo_spark.settings import Input
from stylo_spark.store import files
from stylo_spark.store.files import printable
from stylo_spark.store.threads import side_by_side

Opener = Callable[[], AbstractContextManager[IO[bytes]]]

SMALL_FILE_BYTES = 2**20
_STREAMED = {*ROWS, *ARCHIVES, Kind.mbox}
_MAILDIR_FOLDERS = ("cur", "new")


def read_source(source: Source, settings: Input, opener: Opener | None = None) -> Iterator[Text | Reject]:
    """Yields a source's texts, and a reject for whatever cannot be read."""
    fetch = fetcher({part.url: part for part in source.parts}.get, settings)
    opener = opener or partial(_open, source, settings)
    try:
        if source.kind in ARCHIVES:
            yield from _read_archive(source, opener, settings)
        else:
            yield from _read_stream(source, opener, fetch, settings)
    except Exception as error:
        yield explain(error).reject(printable(source.url))


def read_sources(
    sources: Sequence[Source], settings: Input
) -> Iterator[tuple[Source, Iterator[Text | Reject]]]:
    """Yields each source with its texts. Small files on S3 are fetched ahead, side by side."""
    remote = any(files.is_s3(source.url) for source in sources)
    openers = side_by_side(_fetched, sources) if remote else [None] * len(sources)
    for source, opener in zip(sources, openers, strict=True):
        yield source, read_source(source, settings, opener)


def _fetched(source: Source) -> Opener | None:
    """Only the bytes, since a small file may hold a vast text. A failure waits until they are wanted."""
    if source.size > SMALL_FILE_BYTES or not source.is_whole or source.kind in ADVICE:
        return None
    content: Future[bytes] = Future()
    try:
        content.set_result(files.read(source.url, source.pin))
    except Exception as error:
        content.set_exception(error)
    return lambda: io.BytesIO(content.result())


def read_texts(url: str, settings: Input) -> Iterator[Text | Reject]:
    """Reads one file in any format. The doc_id of a single text is the file's name."""
    entry = existing_file(url)
    name = printable(entry.url.rpartition("/")[2])
    return read_source(Source(entry.url, name, entry.size, "", parts=parts_beside(entry, settings)), settings)


def read_plain_text(url: str) -> str:
    """Reads and decodes a settings file or a word list."""
    try:
        return decode(read_small_file(url), for_names(Input()))[0]
    except Unreadable as error:
        raise InputError(f"{url}: {error}") from None


def _open(source: Source, settings: Input) -> IO[bytes]:
    """A document is fetched in one request. A stream needs a buffer to read lines."""
    if source.size <= settings.max_text_bytes and source.kind not in _STREAMED:
        return io.BytesIO(files.read(source.url, source.pin))
    return io.BufferedReader(cast(io.RawIOBase, files.open_file(source.url, source.pin)), 2**16)


def _read_stream(source: Source, opener: Opener, fetch: Fetch, settings: Input) -> Iterator[Text | Reject]:
    kind = source.kind
    if kind in ADVICE or kind in ARCHIVES:
        raise Unreadable("unsupported", ADVICE.get(kind, ADVICE[Kind.other_archive]))
    with opener() as stream:
        content = gunzip(stream) if is_gzip(source.url) else stream
        if kind is Kind.jsonl and exports.is_chat(peek(content)):
            # It cannot be cut, so the first part reads it all.
            yield from _read_chat(content, source, fetch, settings) if source.start == 0 else ()
        elif kind in ROWS:
            yield from read_rows(content, kind, source, settings)
        elif kind is Kind.mbox or (kind in MAY_BE_MBOX and mbox.is_mbox(peek(content))):
            yield from _read_mbox(content, source, settings)
        else:
            stream.seek(0)
            yield from _read_document(stream, kind, source, fetch, settings)


def _read_document(
    stream: IO[bytes], kind: Kind, source: Source, fetch: Fetch, settings: Input
) -> list[Text]:
    if source.size > settings.max_text_bytes:
        raise too_large(settings.max_text_bytes)
    # An archive's directory may understate a member, so no more than it states is inflated.
    data = stream.read(source.size + 1)
    content = read_bounded(gunzip(io.BytesIO(data)), settings.max_text_bytes) if is_gzip(source.url) else data
    if coursework.is_receipt(source.url):
        receipt, encoding = decode(content, settings)
        return _texts(
            [of_plain_text(coursework.typed_answer(receipt), encoding, settings)], data, source, settings
        )
    if kind is not Kind.latex or not content:
        return _texts(extract(content, kind, settings), data, source, settings)
    whole = with_parts(source.url, content, fetch, settings)
    document = extract(whole.source.encode(), kind, settings)[0]._replace(encoding=whole.encoding)
    if whole.missing:
        names = ", ".join(whole.missing[:10])
        document = document._replace(notice=f"it includes {names}, which the corpus does not have")
    return _texts([document], data, source, settings)


def _read_mbox(stream: IO[bytes], source: Source, settings: Input) -> Iterator[Text | Reject]:
    empty = True
    for place, message in mbox.messages(stream, settings.max_text_bytes, source.start, source.stop):
        empty = False
        try:
            if len(message) > settings.max_text_bytes:
                raise too_large(settings.max_text_bytes)
            (text,) = _texts(extract(message, Kind.mail, settings), message, source, settings)
            yield replace(text, doc_id=f"{source.name}/{content_id(text.metadata, text.text)}")
        except Unreadable as error:
            yield error.reject(printable(source.url), place)
    if empty and source.is_whole:
        raise Unreadable("empty", "the mailbox has no messages; export it again or remove it")


def _read_chat(stream: IO[bytes], source: Source, fetch: Fetch, settings: Input) -> Iterator[Text | Reject]:
    """The parts are a Slack channel's later days, and the workspace's lists."""
    data = read_bounded(stream, settings.max_text_bytes)
    text, encoding = decode(data, settings)
    messages = exports.json_messages(text)
    for url in filter(exports.is_slack_file, (part.url for part in source.parts)):
        try:
            messages += exports.json_messages(decode(fetch(url) or b"", settings)[0])
        except Exception as error:
            yield explain(error).reject(printable(url))._replace(file=printable(source.url))
    yield from _texts(of_chat(messages, encoding), data, source, settings)


def _texts(documents: Sequence[Prose], data: bytes, source: Source, settings: Input) -> list[Text]:
    texts, digest, file = [], hashlib.sha256(data).hexdigest(), printable(source.url)
    for each in documents:
        author, name = source.author, source.name
        if each.metadata is not None and author and (author in _MAILDIR_FOLDERS or author.startswith(".")):
            author = None
        author = author_of(each, author, settings)
        if each.number:
            name, digest = f"{name}/{author}/{each.number}", hashlib.sha256(each.text.encode()).hexdigest()
        texts.append(each.as_text(name, author, None, digest, file, source.questioned))
    return texts


def _read_archive(source: Source, opener: Opener, settings: Input) -> Iterator[Text | Reject]:
    limit = settings.max_text_bytes
    with opener() as stream:
        if source.kind is Kind.zip:
            members = archives.zip_members(ZipFile(stream))
        else:
            members = tars.tar_members(stream, source.size, limit, _may_be_a_part)
        if not members:
            raise Unreadable("empty", "the archive holds no files; make it again or remove it")
        urls = [f"{source.url}/{member.path}" for member in members]
        by_url = dict(zip(urls, members, strict=True))

        def fetch(url: str) -> bytes | None:
            if (member := by_url.get(url)) and member.size > limit:
                raise too_large(limit)
            return member.open().read(member.size + 1) if member else None

        mains = {**main_files(urls, fetch, settings), **exports.slack_channels(by_url, fetch)}
        included = {part for parts in mains.values() for part in parts}
        texts = [number for number, url in enumerate(urls) if url not in included]
        places = archives.place_members([members[number].path for number in texts], source)
        for number, place in zip(texts, places, strict=True):
            if number < source.start or (source.stop is not None and number >= source.stop):
                continue
            member, url = members[number], urls[number]
            parts = tuple(Part(each, "", by_url[each].size) for each in mains.get(url, ()))
            inner = Source(url, place.doc_id, member.size, "", place.author, place.questioned, parts=parts)
            try:
                yield from _read_stream(inner, member.open, fetch, settings)
            except Exception as error:
                yield explain(error).reject(printable(url))


def _may_be_a_part(path: str) -> bool:
    return kind_of(path) is Kind.latex or exports.is_slack_file(path)
