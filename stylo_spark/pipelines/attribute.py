"""Verdicts on new texts from a run's stored models, with no engine."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import islice

import numpy as np
import pyarrow as pa

from stylo_spark.corpus import Reject, as_counted, read_texts
from stylo_spark.errors import InputError
from stylo_spark.markers.counting import Counter
from stylo_spark.markers.lexicon import Lexicon
from stylo_spark.markers.ragged import groups
from stylo_spark.methods.answers.verdicts import candidates_among
from stylo_spark.methods.features.tally import take
from stylo_spark.methods.search.pairs import NOBODY
from stylo_spark.saved.newcomers import StoredCorpus
from stylo_spark.saved.stored import StoredRun
from stylo_spark.settings import Input
from stylo_spark.stages.attribution.lineup import Lineup, texts_at_once
from stylo_spark.stages.rows import spelled_out, verdict_rows

Path = str | os.PathLike
Newcomer = tuple[str, str, str | None]  # its doc_id, its text and its pool
BATCH_CHARACTERS = 20_000_000


@dataclass(frozen=True)
class Verdict:
    """The columns of the `verdicts` table that apply to a text from outside the corpus."""

    doc_id: str
    words: int
    best_author: str | None
    probability: float | None
    author: str | None
    reason: str | None
    runner_up: str | None
    runner_up_probability: float | None
    stranger_probability: float | None
    closed_probability: float | None
    lacking: list[str] | None


class Attributor:
    """The models that `stylo-spark run` left in `out`. Load them once, then attribute any number of texts."""

    def __init__(self, out: str) -> None:
        self._run = StoredRun(str(out))
        self.authors: list[str] = self._run.catalog.authors.to_pylist()
        if not self._run.has_style or not self.authors:
            raise InputError(
                f"{out} has no author models for verdicts: run it with labelled texts, and no --method"
            )
        self._settings, self._corpus = self._run.settings, StoredCorpus(self._run)

    def attribute(
        self,
        text: str,
        *,
        doc_id: str = "text",
        authors: Sequence[str] | None = None,
        closed: bool | None = None,
        pool: str | None = None,
    ) -> Verdict:
        """Says who wrote a text. `authors` narrows the candidates; if `closed`, one of them wrote it.

        Each is the stored run's own, unless given. With a `pool`, only its authors are candidates.
        """
        return self._attribute([(doc_id, as_counted(text), pool)], authors, closed)[0]

    def attribute_all(
        self, texts: Iterable[str], *, authors: Sequence[str] | None = None, closed: bool | None = None
    ) -> list[Verdict]:
        """Judges each of many texts, far sooner than one at a time. Their doc_ids count from 0."""
        return self._in_batches(
            ((str(n), as_counted(text), None) for n, text in enumerate(texts)), authors, closed
        )

    def attribute_file(
        self, path: Path | Iterable[Path], *, authors: Sequence[str] | None = None, closed: bool | None = None
    ) -> list[Verdict]:
        """Gives a verdict for each document, in any format, and for each row of a file of rows."""
        paths = [path] if isinstance(path, Path) else path
        texts = (text for each in paths for text in _texts(os.fspath(each), self._settings.input))
        return self._in_batches(texts, authors, closed)

    def _in_batches(
        self, texts: Iterator[Newcomer], authors: Sequence[str] | None, closed: bool | None
    ) -> list[Verdict]:
        verdicts = []
        while batch := _batch(texts, texts_at_once(len(self.authors))):
            verdicts += self._attribute(batch, authors, closed)
        return verdicts

    def _attribute(
        self, texts: list[Newcomer], authors: Sequence[str] | None, closed: bool | None
    ) -> list[Verdict]:
        settings = self._settings.verdicts
        if closed is not None:
            settings = settings.model_copy(update={"closed": closed})
        asked = candidates_among(self.authors, settings.authors if authors is None else authors)
        (catalog, sums), counter = self._run.current, Counter(Lexicon(()))
        ids, bodies, pools = zip(*texts, strict=True)
        allowed = asked & self._run.pools.authors_in(self._run.pools.numbers(pools))
        ties = list(self._corpus.ties(counts := counter.count(bodies)))
        if any(cuts := [each.cuts for each in ties]):
            counts = counter.count(bodies, cuts)
        grams, parts = catalog.fitted.grams(), []
        features = grams.profile(counter.streams([counts]), grams.compared)
        for rows in (by_fold := groups(np.array([each.fold for each in ties]))):
            held, nobody = (
                self._corpus.held_out([ties[row] for row in rows], features),
                np.full(len(rows), NOBODY),
            )
            lineup = Lineup(take(features, rows), held, ties[rows[0]].fold, sums, catalog.fitted)
            parts.append(verdict_rows(rows, nobody, lineup.verdicts(allowed[rows], settings)))
        table = spelled_out(parts, pa.array(ids), catalog.authors).take(np.argsort(np.concatenate(by_fold)))
        table = table.append_column("words", pa.array(counts.words))
        return [Verdict(**row) for row in table.select([field.name for field in fields(Verdict)]).to_pylist()]


def _batch(texts: Iterator[Newcomer], most: int) -> list[Newcomer]:
    batch, characters = [], 0
    for each in islice(texts, most):
        batch.append(each)
        if (characters := characters + len(each[1])) > BATCH_CHARACTERS:
            break
    return batch


def _texts(path: str, reading: Input) -> Iterator[Newcomer]:
    for found in read_texts(path, reading):
        if isinstance(found, Reject):
            raise InputError(f"{found.source}: {found.reason}: {found.detail}")
        yield found.doc_id, found.text, found.pool
