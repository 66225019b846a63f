"""What a run leaves for the next one, so that only what has changed is done again."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stylo_spark.errors import Damaged
from stylo_spark.kernels.compiled import NOBODY, Rows
from stylo_spark.progress import log
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.ingest.corpus import Corpus
from stylo_spark.stages.nights.state import RunState
from stylo_spark.store import files
from stylo_spark.store.arrays import load_arrays, save_arrays
from stylo_spark.store.results import Result

SNAPSHOT_FILE = "texts.arrow"


@dataclass
class Snapshot:
    """The texts as one run saw them."""

    ids: pa.Array
    keys: np.ndarray
    digests: np.ndarray
    work: Rows
    fold: Rows
    labelled: np.ndarray

    @classmethod
    def of(cls, corpus: Corpus, catalog: Catalog) -> "Snapshot":
        """Records the texts as this run sees them."""
        keys, labelled = corpus.keys.view(np.uint64).reshape(-1, 2), catalog.vouches.view(np.uint8)
        return cls(catalog.ids, keys, corpus.digests, catalog.work, catalog.fold, labelled)

    @classmethod
    def load(cls, folder: str) -> "Snapshot":
        """Reads it from a run's own files."""
        return cls(**load_arrays(files.join(folder, SNAPSHOT_FILE)))

    def save(self, folder: str) -> None:
        """Stores it among a run's own files."""
        save_arrays(files.join(folder, SNAPSHOT_FILE), vars(self))

    def unchanged_in(self, now: "Snapshot") -> Rows:
        """Each of our texts' number now; NOBODY if it is gone, or its place in any list may have changed."""
        number = pc.index_in(self.ids, now.ids).fill_null(NOBODY).to_numpy()
        same = (self.keys == now.keys[number]).all(axis=1) & (self.labelled == now.labelled[number])
        same &= number[self.work] == now.work[number]
        return np.where(same, number, NOBODY)

    def folds_for(self, now: "Snapshot") -> Rows | None:
        """Keeps each work, even if edited or renamed, in its old fold, which a kept whitening has not seen.

        None if a work has come together from several folds, so that every whitening has seen some of it.
        """
        same_words = pc.index_in(pa.array(now.digests), pa.array(self.digests))
        old = pc.coalesce(same_words, pc.index_in(now.ids, self.ids)).fill_null(NOBODY).to_numpy()
        seen = self.labelled.astype(bool) if self.labelled.any() else np.ones(len(self.labelled), bool)
        known = np.flatnonzero(old != NOBODY)[::-1]
        trained = known[seen[old[known]]]
        by_work = now.fold.copy()
        for texts in (known, trained):
            by_work[now.work[texts]] = self.fold[old[texts]]
        folds = by_work[now.work]
        return folds if (folds[trained] == self.fold[old[trained]]).all() else None


@dataclass(frozen=True)
class Previous:
    folder: str
    state: RunState
    snapshot: Snapshot

    @classmethod
    def load(cls, result: Result) -> "Previous | None":
        """Reads what a run left, or gives None if that is trimmed or damaged."""
        if not result.state:
            return None  # It has been trimmed.
        try:
            snapshot = Snapshot.load(result.folder)
        except Damaged as error:
            log.warning(f"{error}, so the models are fitted and the neighbours searched afresh")
            return None
        return cls(result.folder, RunState(**result.state), snapshot)
