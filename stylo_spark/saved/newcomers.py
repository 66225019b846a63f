"""Finds what a text from outside shares with the corpus of a stored run, as `ingest` would have."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stylo_spark.dedup import overlaps
from stylo_spark.dedup.quotations import left_out
from stylo_spark.dedup.works import TRIVIAL_WORDS, first_with_same, join_works
from stylo_spark.kernels.compiled import NOBODY, Rows
from stylo_spark.kernels.shingles import Shingles
from stylo_spark.markers.counting import Counts, Cuts
from stylo_spark.markers.ragged import places_within
from stylo_spark.markers.shards import load_shingles
from stylo_spark.methods.distances.method import HeldOut
from stylo_spark.methods.features.tally import Features, take
from stylo_spark.methods.style.space import FOLDS
from stylo_spark.saved.stored import StoredRun

KEPT_SHARDS = 16  # of up to 48 MB each


class Ties(NamedTuple):
    """What binds a new text to the corpus."""

    cuts: Cuts
    texts: Rows  # those that count for an author, and are one work with it
    fold: int


class StoredCorpus:
    """The texts of a stored run, under a model of this release."""

    def __init__(self, run: StoredRun) -> None:
        catalog, snapshot, settings = run.current[0], run.snapshot, run.settings.leaks
        self.catalog = catalog
        # Shared passages are looked for in the texts as they were before any was left out.
        index = run.cache.index(run.shelf)
        whole = index.take(pc.index_in(pa.array(snapshot.digests), index["digest"].combine_chunks()))
        self.whole = catalog.relocated(catalog.everything, whole)
        preferred = np.argsort(catalog.author == NOBODY, kind="stable")
        self._distinct = np.sort(preferred[np.unique(first_with_same(snapshot.digests[preferred]))])
        self._digests, self._settings = snapshot.digests[self._distinct], settings

    def ties(self, counts: Counts) -> Iterator[Ties]:
        """Finds what each text shares with the corpus. The other texts do not affect its answer."""
        rows = np.arange(len(counts.words))
        theirs = np.sort(self._occurrences(np.unique(counts.shingles.hashes)), order="hash", kind="stable")
        hashes, has_twin = theirs["hash"].copy(), np.isin(counts.shingles.digests, self._digests)
        for row in rows:
            ours = overlaps.occurrences(counts.shingles, rows[[row]], np.zeros(1, int), counts.words[[row]])
            same = theirs[_places(hashes, np.unique(ours["hash"]))]
            if len(same) or has_twin[row]:
                yield self._ties(ours, same, int(counts.words[row]), counts.shingles.digests[[row]])
            else:
                yield Ties((), rows[:0], FOLDS)

    def held_out(self, ties: Sequence[Ties], like: Features) -> HeldOut:
        """Sums what is to be taken out of each author, for each of some newcomers."""
        catalog, texts = self.catalog, np.concatenate([each.texts for each in ties])
        owners = np.repeat(np.arange(len(ties)), [len(each.texts) for each in ties]), catalog.author[texts]
        (newcomer, author), entry, sizes = np.unique(owners, axis=1, return_inverse=True, return_counts=True)
        features = catalog.features(texts, list(like)) if len(texts) else take(like, texts)
        sums = {family: tally.sum_by(entry.ravel(), len(sizes)) for family, tally in features.items()}
        emptied = sizes == np.bincount(catalog.author[catalog.labelled])[author]
        return HeldOut(sums, author, emptied, newcomer, np.arange(len(sizes)))

    def _occurrences(self, hashes: np.ndarray) -> np.ndarray:
        found, whole = [np.zeros(0, overlaps.OCCURRENCE)], self.whole
        if self._settings.copies or self._settings.passages:
            for shard, numbers in whole.by_shard(self._distinct):
                stored, rows = _sorted_shingles(whole.shard_url(shard))
                hits = _places(stored.hashes, hashes)
                text_of = np.full(len(stored.sizes), NOBODY)
                text_of[whole.row[numbers]] = numbers
                hits = hits[text_of[rows[hits]] != NOBODY]
                found.append(part := np.zeros(len(hits), overlaps.OCCURRENCE))
                part["hash"], part["position"] = stored.hashes[hits], stored.positions[hits]
                part["text"] = text_of[rows[hits]]
                part["words"] = whole.words[part["text"]]
        return np.concatenate(found)

    def _ties(self, ours: np.ndarray, theirs: np.ndarray, length: int, digest: np.ndarray) -> Ties:
        """Among the newcomer, which is number 0, and the texts that have a shingle of it."""
        catalog, settings = self.catalog, self._settings
        twin = self._distinct[(self._digests == digest) & (settings.copies and length >= TRIVIAL_WORDS)]
        theirs = theirs[~np.isin(theirs["text"], twin)]
        others, number = np.unique(theirs["text"], return_inverse=True)
        theirs["text"], ours["likeness"] = number + 1, 0
        # An exact copy stands in its twin's place.
        author = np.append(catalog.author[twin] if len(twin) else NOBODY, catalog.author[others])
        work = np.append(catalog.work[twin] if len(twin) else NOBODY, catalog.work[others])
        words, titles = np.append(length, self.whole.words[others]), first_with_same(work)

        def works_of(copies: np.ndarray) -> Rows:
            return join_works(titles, copies, words, author != NOBODY).work

        linked = overlaps.links(np.concatenate([ours, theirs]))
        found = overlaps.with_hidden_copies(overlaps.overlaps(linked, words, settings), words, settings)
        copies, cuts = found.copies, dict[int, Cuts]()
        if settings.passages:
            copies, cuts = left_out(found, words, author, titles, works_of)
        joined = works_of(copies)
        texts = np.flatnonzero(np.isin(catalog.work, work[joined == joined[0]]))
        trained = texts[catalog.vouches[texts]]
        return Ties(cuts.get(0, ()), trained, int(np.append(catalog.fold[trained], FOLDS)[0]))


def _places(ordered: np.ndarray, wanted: np.ndarray) -> Rows:
    """Finds every place that has one of the wanted values."""
    starts = ordered.searchsorted(wanted)
    sizes = ordered.searchsorted(wanted, "right") - starts
    return np.repeat(starts, sizes) + places_within(sizes)


@lru_cache(maxsize=KEPT_SHARDS)
def _sorted_shingles(url: str) -> tuple[Shingles, Rows]:
    """In order of hash, and the row of each."""
    stored = load_shingles(url)
    order = np.argsort(stored.hashes)
    rows = np.repeat(np.arange(len(stored.sizes), dtype=np.int32), stored.sizes)
    return stored._replace(hashes=stored.hashes[order], positions=stored.positions[order]), rows[order]
