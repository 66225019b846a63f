"""What listings say about the files of a result, none of which is read."""

from collections.abc import Iterable

from stylo_spark.store import files
from stylo_spark.store.entry import Entry
from stylo_spark.store.fingerprints import fingerprint
from stylo_spark.store.manifest import TABLES, run_path
from stylo_spark.store.threads import side_by_side


class Inventory:
    """The tables, the cache and one run's folder, as they were listed. Paths are relative to OUT."""

    def __init__(self, out: str, run_id: str) -> None:
        self._out, folders = out, (TABLES, "cache", run_path(run_id))
        listed = side_by_side(lambda folder: list(files.walk(files.join(out, folder))), folders)
        self.entries: dict[str, Entry] = {
            f"{folder}/{entry.path}": entry
            for folder, entries in zip(folders, listed, strict=True)
            for entry in entries
        }

    def add(self, path: str) -> None:
        """Notes a file that has been written since."""
        if entry := files.stat(files.join(self._out, path)):
            self.entries[path] = entry

    def below(self, folder: str) -> dict[str, Entry]:
        """The files in a folder, by their paths in it."""
        start = f"{folder}/"
        return {
            path.removeprefix(start): each for path, each in self.entries.items() if path.startswith(start)
        }

    def lacking(self, paths: Iterable[str]) -> list[str]:
        """Picks the paths that have no file."""
        return [path for path in paths if path not in self.entries]

    def stamp(self, paths: Iterable[str]) -> str:
        """A fingerprint that changes when any of these files is lost, written or copied."""
        return stamp_of({path: self.entries[path] for path in paths if path in self.entries})


def stamp_of(listing: dict[str, Entry]) -> str:
    """Hashes the names, sizes and versions of some files."""
    return fingerprint(sorted((name, entry.size, entry.version) for name, entry in listing.items()))
