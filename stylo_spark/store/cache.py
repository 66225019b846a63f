"""What runs derive from texts and keep for later runs.

A folder of the cache is named for the code and settings that filled it. It holds shards, which never
change: NAME.arrow has the data of many texts, and NAME.index.arrow lists their keys in the same order.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stylo_spark.errors import StyloError
from stylo_spark.store import files
from stylo_spark.store.arrays import load_table, save_table
from stylo_spark.store.entry import Entry
from stylo_spark.store.fingerprints import fingerprint
from stylo_spark.store.threads import FEW_THREADS, side_by_side

KEY = pa.binary(16)


def key_of(text: str) -> bytes:
    """Hashes a text to the 16 bytes by which the cache knows it."""
    return hashlib.sha256(text.encode("utf-8", "backslashreplace")).digest()[:16]


def key_bytes(keys: pa.ChunkedArray) -> np.ndarray:
    """Views a column of keys as a NumPy array."""
    joined = keys.combine_chunks()
    return np.frombuffer(joined.buffers()[1] or b"", "S16", len(joined), 16 * joined.offset)


def shard_url(folder: str, keys: Sequence[bytes]) -> str:
    """Names a shard after the keys that it holds."""
    return files.join(folder, f"{fingerprint(b''.join(keys))}.arrow")


def index_url(shard: str) -> str:
    """Locates a shard's index."""
    return f"{shard.removesuffix('.arrow')}.index.arrow"


def save_index(url: str, index: pa.Table) -> None:
    """Writes a shard's index. Write the shard first, so that no index names one that is not there."""
    save_table(index_url(url), index)


def stem_of(path: str) -> str:
    """What the files that belong together begin with: a shard and its index, or those of one fitting."""
    return f"{path.rpartition('/')[0]}/{_shard_name(path)}."


def kept_files(paths: Iterable[str], keeps: Iterable[str]) -> list[str]:
    """Picks the files of the cache that `keeps` names, by their paths or their stems."""
    kept = set(keeps)
    found = (path for path in paths if path.endswith(".arrow"))
    return sorted(path for path in found if path in kept or stem_of(path) in kept)


class Shelf(NamedTuple):
    """A folder of shards, the columns of their indexes, and how to write a shard from rows of others."""

    folder: str
    schema: pa.Schema
    merge: Callable[[str, Sequence[tuple[str, np.ndarray]]], None]


class Piece(NamedTuple):
    shard: str
    rows: np.ndarray


class Usage(NamedTuple):
    piece: Piece  # the rows that a run used
    size: int  # the shard's, in bytes
    has_waste: bool  # whether it holds a text that the run did not ask for


class Cache:
    """One run's view of the cache, on the driver. `preferred` is what the previous run kept."""

    def __init__(self, root: str, preferred: Iterable[str] = ()) -> None:
        self.root, self._preferred = root, set(preferred)
        # The paths, or their beginnings, that the next run will want. `prune` keeps these.
        self.keeps: set[str] = set()
        self._indexes: dict[str, pa.Table] = {}
        self._old_shards: dict[str, list[str]] = {}
        self._sizes: dict[str, int] = {}
        self._located: dict[Shelf, list[pa.Table]] = {}

    def url(self, path: str) -> str:
        """Locates a path in the cache."""
        return files.join(self.root, path)

    def newest(self, folder: str) -> list[Entry]:
        """The folder's files, with their paths in the cache, from the newest to the oldest."""
        found = (entry for entry in files.walk(self.url(folder)) if entry.path.endswith(".arrow"))
        entries = sorted(found, key=lambda entry: (entry.modified, entry.path), reverse=True)
        return [entry._replace(path=f"{folder}/{entry.path}") for entry in entries]

    def tables(self, paths: list[str]) -> Iterator[tuple[str, pa.Table]]:
        """Yields each path with its table, reading a few side by side."""
        return zip(paths, side_by_side(load_table, map(self.url, paths), FEW_THREADS), strict=True)

    def index(self, shelf: Shelf) -> pa.Table:
        """Every stored text's `shard` and `row`. The previous run's come first, as they have profiles."""
        entries = self.newest(shelf.folder)
        self._sizes |= {entry.path: entry.size for entry in entries}
        paths = [entry.path for entry in entries if entry.path.endswith(".index.arrow")]
        paths.sort(key=lambda path: stem_of(path) not in self._preferred)
        self._old_shards.setdefault(shelf.folder, list(map(_shard_name, paths)))
        for path, table in self.tables([path for path in paths if path not in self._indexes]):
            self._indexes[path] = _with_place(table, _shard_name(path))
        tables = [_with_place(shelf.schema.empty_table(), ""), *map(self._indexes.get, paths)]
        # An earlier release's index may have other columns.
        return pa.concat_tables(tables, promote_options="default").unify_dictionaries()

    def lacks(self, shelf: Shelf, keys: pa.ChunkedArray) -> np.ndarray:
        """Marks the keys that are not on the shelf."""
        return pc.invert(pc.is_in(keys, self.index(shelf)["key"])).to_numpy(zero_copy_only=False)

    def locate(self, shelf: Shelf, keys: pa.ChunkedArray) -> pa.Table:
        """The index's row for each key, and whether it is `new`: stored by this run."""
        index = self.index(shelf)
        found = index.take(pc.index_in(keys, index["key"]))
        if found["row"].null_count:
            raise StyloError(f"files have vanished from {self.root}; run the job again")
        self._located.setdefault(shelf, []).append(found.select(["key", "shard", "row"]))
        old = pc.is_in(
            found["shard"].cast(pa.string()), pa.array(self._old_shards[shelf.folder], pa.string())
        )
        return found.append_column("new", pc.invert(old))

    def usage(self) -> dict[Shelf, list[Usage]]:
        """Says which rows are in use, of every shard in which the run has located a text."""
        return {
            shelf: list(self._usage(shelf, pa.concat_tables(found))) for shelf, found in self._located.items()
        }

    def _usage(self, shelf: Shelf, located: pa.Table) -> Iterator[Usage]:
        used = (
            located.unify_dictionaries().group_by("shard", use_threads=False).aggregate([("row", "distinct")])
        )
        keys = np.sort(key_bytes(located["key"]))
        for shard, rows in zip(used["shard"].to_pylist(), used["row_distinct"], strict=True):
            path = f"{shelf.folder}/{shard}.arrow"
            stored = key_bytes(self._indexes[index_url(path)]["key"])
            has_waste = bool((keys.searchsorted(stored) == keys.searchsorted(stored, "right")).any())
            yield Usage(
                Piece(shard, np.sort(np.from_dlpack(rows.values))), self._sizes.get(path, 0), has_waste
            )


def _shard_name(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]


def _with_place(index: pa.Table, shard: str) -> pa.Table:
    shards = pa.DictionaryArray.from_arrays(np.zeros(len(index), np.int32), [shard])
    return index.append_column("shard", shards).append_column("row", [np.arange(len(index), dtype=np.int32)])
