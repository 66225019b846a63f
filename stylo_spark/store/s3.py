"""files.py on S3. Every URL is s3://bucket/key, and the key is literal."""

import errno
import hashlib
import io
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO, cast

import pyarrow as pa
from boto3.s3.transfer import TransferConfig
from fsspec.spec import AbstractBufferedFile

from stylo_spark.errors import StyloError
from stylo_spark.store.blocks import BLOCK_BYTES, has_block_of, keep, read_blocks
from stylo_spark.store.entry import Changed, Entry
from stylo_spark.store.s3_client import refusal, requesting
from stylo_spark.store.s3_listing import walk as walk

# Larger objects go up in parts, so that a failure repeats one part.
PART_BYTES = 64 << 20
KEYS_A_DELETE = 1000
# In the metadata of what we write. Spark may run a task twice, and under SSE-KMS or in a directory bucket the
# second attempt's equal bytes get another ETag.
DIGEST = "stylo-sha256"
MOST_REWRITES = 8  # during one read, which is more attempts than Spark makes


def _address(url: str) -> dict[str, str]:
    bucket, _, key = url.removeprefix("s3://").partition("/")
    if not key:
        raise FileNotFoundError(errno.ENOENT, "Is a bucket", url)
    return {"Bucket": bucket, "Key": key}


def _check(url: str, found: str, version: str | None) -> None:
    if found == '""':  # SeaweedFS serves a folder as an empty object.
        raise FileNotFoundError(errno.ENOENT, "Is a folder", url)
    if version not in (None, found):
        raise Changed(f"cannot read {url}: it changed meanwhile")


def _get(url: str, version: str | None, **options: str) -> dict[str, Any]:
    with requesting("read", url) as s3:
        reply = s3.get_object(**_address(url), **options)
    # Not left to If-Match, which some servers ignore and others fail for a missing key.
    _check(url, reply["ETag"], version)
    return reply


def read(url: str, version: str | None = None) -> bytes:
    """Reads a whole object, held to `version` if one is given."""
    return _get(url, version)["Body"].read()


def read_for_swap(url: str) -> tuple[bytes, str]:
    """Reads an object, with the ETag that `swap` expects."""
    reply = _get(url, None)
    return reply["Body"].read(), reply["ETag"]


def open_entry(url: str, version: str | None = None) -> Entry:
    """Describes an object that is about to be read. The same request fetches its first block."""
    if not has_block_of(url):
        with suppress(EOFError):  # An empty object has no range.
            reply = _get(url, version, Range=f"bytes=0-{BLOCK_BYTES - 1}")
            keep(entry := _entry(url, reply), 0, reply["Body"].read(BLOCK_BYTES))
            return entry
    _check(url, (entry := _head(url)).version, version)
    return entry


def read_range(entry: Entry, start: int, stop: int) -> bytes:
    """As `get_range`, but by way of the blocks that this process keeps."""
    return read_blocks(entry, start, stop, partial(get_range, entry))


def get_range(entry: Entry, start: int, stop: int) -> bytes:
    """Bytes of the entry's version of an object, or of a later one with the same content."""
    version = entry.version
    for _ in range(MOST_REWRITES):
        with suppress(Changed, FileNotFoundError):
            return _get(entry.url, version, IfMatch=version, Range=f"bytes={start}-{stop - 1}")["Body"].read()
        if not (now := stat(entry.url)):
            raise Changed(f"cannot read {entry.url}: it was deleted meanwhile")
        if not entry.digest or now.digest != entry.digest:
            break
        version = now.version
    raise Changed(f"cannot read {entry.url}: it changed meanwhile")


class _ObjectFile(AbstractBufferedFile):
    """One version of an object, fetched by ranges."""

    def __init__(self, entry: Entry) -> None:
        self._entry = entry
        super().__init__(None, entry.url, block_size=BLOCK_BYTES, cache_type="none", size=entry.size)

    def _fetch_range(self, start: int, end: int) -> bytes:
        return read_range(self._entry, start, end)


def open_file(url: str, version: str | None = None) -> BinaryIO:
    """Opens an object for seeking."""
    entry = open_entry(url, version)
    if entry.size <= BLOCK_BYTES:
        return io.BytesIO(read_range(entry, 0, entry.size))
    return cast(BinaryIO, _ObjectFile(entry))


def write(url: str, data: memoryview, _durable: bool) -> None:
    """Writes an object, in parts if it is large."""
    metadata = {DIGEST: hashlib.sha256(data).hexdigest()}
    if len(data) > PART_BYTES:
        _write_in_parts(url, data, metadata)
        return
    # Given an empty body, some boto3 releases expect a 100 Continue and then stall on the next request.
    content = {"Body": bytes(data)} if len(data) else {}
    with requesting("write", url) as s3:
        s3.put_object(**_address(url), Metadata=metadata, **content)


def _write_in_parts(url: str, data: memoryview, metadata: dict[str, str]) -> None:
    # Without threads, one part at a time is copied.
    config = TransferConfig(
        PART_BYTES, multipart_chunksize=PART_BYTES, use_threads=False, preferred_transfer_client="classic"
    )
    try:
        with requesting("write", url) as s3:
            extra = {"Metadata": metadata}
            s3.upload_fileobj(pa.BufferReader(data), **_address(url), ExtraArgs=extra, Config=config)
    except FileNotFoundError:
        # The upload is unknown to a retry if the first try completed it and only the reply was lost.
        if (entry := stat(url)) and entry.digest == metadata[DIGEST]:
            return
        raise StyloError(f"cannot write {url}: the upload was aborted") from None


def swap(url: str, data: bytes, expected: str | None) -> bool:
    """Writes an object if it still has the expected ETag, or if none is expected and it does not exist."""
    if not expected:
        return _put_if(url, data, IfNoneMatch="*")
    # Some versions of Ceph match an ETag only without its quotes.
    return _put_if(url, data, IfMatch=expected) or _put_if(url, data, IfMatch=expected.strip('"'))


def _put_if(url: str, data: bytes, **condition: str) -> bool:
    kind = "application/octet-stream" if url.endswith(".parquet") else "application/json"
    try:
        with requesting("replace", url) as s3:
            s3.put_object(**_address(url), Body=data, ContentType=kind, **condition)
    except (Changed, FileNotFoundError):  # 412, 409 from a write at the same moment, or 404 after a delete.
        return False
    return True


def _head(url: str) -> Entry:
    with requesting("read", url) as s3:
        return _entry(url, s3.head_object(**_address(url)))


def _entry(url: str, reply: dict[str, Any]) -> Entry:
    size = int(reply.get("ContentRange", "").partition("/")[2] or reply["ContentLength"])
    # Some servers give the names in capitals.
    digest = {name.lower(): value for name, value in reply.get("Metadata", {}).items()}.get(DIGEST)
    modified = reply["LastModified"].timestamp()
    return Entry(url, url.rpartition("/")[2], size, reply["ETag"], modified, digest=digest)


def stat(url: str) -> Entry | None:
    """Describes an object, or gives None."""
    try:
        return _head(url)
    except FileNotFoundError:
        return None


def remove(urls: Iterable[str]) -> None:
    """Deletes objects, in batches where their keys allow it."""
    keys: dict[str, list[str]] = {}
    for url in urls:
        address = _address(url)
        if address["Key"].isprintable():
            keys.setdefault(address["Bucket"], []).append(address["Key"])
        else:  # A batch is XML, which cannot carry control characters.
            with requesting("remove", url) as s3:
                s3.delete_object(**address)
    for bucket, its_keys in keys.items():
        for start in range(0, len(its_keys), KEYS_A_DELETE):
            _remove_batch(bucket, its_keys[start : start + KEYS_A_DELETE])


def _remove_batch(bucket: str, keys: list[str]) -> None:
    with requesting("remove", f"s3://{bucket}/{keys[0]}") as s3:
        objects = [{"Key": key} for key in keys]
        reply = s3.delete_objects(Bucket=bucket, Delete={"Objects": objects, "Quiet": True})
    for failure in reply.get("Errors", ()):
        if failure["Code"] != "NoSuchKey":
            raise refusal("remove", f"s3://{bucket}/{failure['Key']}", failure["Code"])
