"""The list of a run's texts: who wrote each, which work it is part of, and where its counts are.

Texts are numbered in order of doc_id, and authors in order of name, so ties break the same way always.
This is all that workers know of the corpus as a whole.
"""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stylo_spark.kernels.compiled import NOBODY, Rows
from stylo_spark.markers.families import FAMILIES
from stylo_spark.markers.ragged import groups
from stylo_spark.markers.shards import load_streams
from stylo_spark.markers.streams import Streams
from stylo_spark.markers.views import WORDS
from stylo_spark.methods.features.grams import BLOCK_OF, LANGUAGES, vectors_of
from stylo_spark.methods.features.tally import Features, Tally, stack, take
from stylo_spark.methods.style.space import FOLDS, fold_of
from stylo_spark.stages.fitted import Fitted, unpack
from stylo_spark.stages.tasks import batches_of, runs_of
from stylo_spark.store import files
from stylo_spark.store.arrays import load_arrays

TASK_WORDS, BLOCK_TEXTS = 16_000_000, 2048
KEPT_BYTES = 500 * 2**20
# These families are far larger than a text's tokens, so they are made from those whenever they are needed.
MADE = {*BLOCK_OF, LANGUAGES} - {vectors_of(WORDS)}


@dataclass(frozen=True)
class Catalog:
    ids: pa.Array
    authors: pa.Array
    author: Rows  # NOBODY for a questioned text
    work: Rows
    fold: Rows
    words: Rows
    shard: Rows
    row: Rows
    shards: list[str]
    counts_url: str
    fitted: Fitted
    repeat: np.ndarray  # whether it is a copy that must not count a second time
    languages: pa.Array  # NULL where it has not been told

    @classmethod
    def of(cls, texts: pa.Table, counts_url: str) -> "Catalog":
        """Lists counted texts. Each is its own work, and no model is fitted yet."""
        authors, numbers = texts["author"].drop_null().unique().sort(), np.arange(len(texts), dtype=np.int32)
        author = pc.index_in(texts["author"], authors).fill_null(NOBODY).to_numpy()
        ids, zeros = texts["doc_id"].combine_chunks(), np.zeros(len(texts), np.int8)
        places = numbers, numbers, numbers, list[str](), counts_url
        unplaced = cls(
            ids,
            authors,
            author,
            numbers,
            zeros,
            *places,
            Fitted(""),
            zeros > 0,
            pa.nulls(len(ids), pa.string()),
        )
        return unplaced.relocated(numbers, texts)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def everything(self) -> Rows:
        """The numbers of all the texts."""
        return np.arange(len(self), dtype=np.int32)

    @property
    def distinct(self) -> Rows:
        """The numbers of the texts that are not repeats."""
        return self.everything[~self.repeat]

    @property
    def vouches(self) -> np.ndarray:
        """Whether each text counts for its author, in models and in votes."""
        return (self.author != NOBODY) & ~self.repeat

    @property
    def labelled(self) -> Rows:
        """The numbers of the texts that count for their authors."""
        return self.everything[self.vouches]

    @property
    def training(self) -> Rows:
        """The texts that models are fitted to. With no two authors to tell apart, works take their place."""
        return self.labelled if len(self.authors) >= 2 else self.distinct

    @property
    def folds(self) -> tuple[int, ...]:
        """The folds that need a model of style."""
        return tuple(range(0 if len(self.authors) >= 2 else FOLDS, FOLDS + 1))

    def with_folds(self, digests: np.ndarray) -> "Catalog":
        """Puts each work into a fold. Those with no label to hold out go into the last."""
        least = np.full(len(self), np.iinfo(np.uint64).max)
        np.minimum.at(least, self.work, digests)
        labelled = np.isin(self.work, self.work[self.author != NOBODY]) & (len(self.authors) >= 2)
        return replace(self, fold=np.where(labelled, fold_of(least[self.work]), np.int8(FOLDS)))

    def relocated(self, numbers: Rows, places: pa.Table) -> "Catalog":
        """Points these texts to other counts. `places` has their shard, row, words and language."""
        shards = list(dict.fromkeys([*self.shards, *places["shard"].unique().to_pylist()]))
        shard, row, words = self.shard.copy(), self.row.copy(), self.words.copy()
        shard[numbers] = pc.index_in(places["shard"].cast(pa.string()), pa.array(shards)).to_numpy()
        row[numbers], words[numbers] = places["row"].to_numpy(), places["words"].to_numpy()
        source = self.everything
        source[numbers] = len(self) + np.arange(len(numbers))
        both = self.languages.cast(pa.string()), places["language"].cast(pa.string()).combine_chunks()
        languages = pa.concat_arrays(both).take(source).dictionary_encode()
        return replace(self, shards=shards, shard=shard, row=row, words=words, languages=languages)

    def shard_url(self, shard: int) -> str:
        """Locates a shard's counts."""
        return files.join(self.counts_url, f"{self.shards[shard]}.arrow")

    def profile_url(self, shard: int) -> str:
        """Locates a shard's profiles under the fitted models."""
        return self.fitted.profile_url(self.shards[shard])

    def in_stored_order(self, numbers: Rows) -> Rows:
        """Sorts texts by shard and row."""
        return numbers[np.lexsort((self.row[numbers], self.shard[numbers]))]

    def by_shard(self, numbers: Rows) -> Iterator[tuple[int, Rows]]:
        """Yields each shard that has some of these texts, and those in stored order."""
        for members in groups(self.shard[numbers]):
            yield int(self.shard[numbers[members[0]]]), self.in_stored_order(numbers[members])

    def by_block(self, numbers: Rows) -> Iterator[Rows]:
        """Yields texts of one shard, few enough to hold their profiles in every view."""
        for _, texts in self.by_shard(numbers):
            yield from (texts[run] for run in runs_of(np.ones(len(texts)), BLOCK_TEXTS, 1))

    def shard_tasks(self, numbers: Rows, partitions: int) -> list[Rows]:
        """Divides these texts into tasks of whole shards."""
        members = [texts for _, texts in self.by_shard(numbers)]
        costs = np.array([self.words[texts].sum() + 1 for texts in members])
        return [np.concatenate(batch) for batch in batches_of(members, costs, TASK_WORDS, partitions)]

    def block_tasks(self, numbers: Rows, most: int, partitions: int) -> list[Rows]:
        """Divides these texts into tasks of at most `most`, each from as few shards as may be."""
        ordered = self.in_stored_order(numbers)
        return [ordered[run] for run in runs_of(np.ones(len(ordered)), most, partitions)]

    def streams(self, numbers: Rows) -> Streams:
        """Reads these texts' tokens."""
        parts, taken = groups(self.shard[numbers]), []
        for members in parts:
            stored = load_streams(self.shard_url(self.shard[numbers[members[0]]]))
            taken.append(stored.take(self.row[numbers[members]]))
        taken = [part.trimmed() for part in taken] if len(taken) > 1 else taken
        return Streams.joined(taken).take(np.argsort(np.concatenate(parts)))

    def features(self, numbers: Rows, families: Sequence[str]) -> Features:
        """Reads or computes these texts' counts in each of the families."""
        parts, blocks = groups(self.shard[numbers]), []
        made = [name for name in families if name in MADE]
        for members in parts:
            own = numbers[members]
            shard, rows = int(self.shard[own[0]]), self.row[own]
            block = (
                self.fitted.grams().profile(self.streams(own), made, self.languages.take(own)) if made else {}
            )
            block |= {name: self._tally(shard, name)[rows] for name in set(families) - MADE}
            blocks.append({family: block[family] for family in families})
        return take(stack(blocks), np.argsort(np.concatenate(parts)))

    def _tally(self, shard: int, family: str) -> Tally:
        return load_tally(self.shard_url(shard) if family in FAMILIES else self.profile_url(shard), family)


_kept: OrderedDict[tuple[str, str], Tally] = OrderedDict()


def load_tally(url: str, family: str) -> Tally:
    """Reads one family's counts. They never change, so each worker keeps those that it used last."""
    if (url, family) not in _kept:
        _kept[url, family] = unpack(load_arrays(url, [family]))[family]
        while len(_kept) > 1 and 8 * sum(tally.counts.nnz for tally in _kept.values()) > KEPT_BYTES:
            _kept.popitem(last=False)
    _kept.move_to_end((url, family))
    return _kept[url, family]
