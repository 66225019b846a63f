"""Compares each text with the authors, and writes candidates, verifications, verdicts and their evidence."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from stylo_spark.engines.engine import Broadcast, Engine
from stylo_spark.kernels.compiled import F64, NOBODY, Rows
from stylo_spark.methods.answers.evidence import marker_names
from stylo_spark.methods.answers.verdicts import NAMED, Verdicts, no_verdicts
from stylo_spark.methods.answers.wording import supports_one_author
from stylo_spark.methods.distances.method import Method, OneClassMethod
from stylo_spark.methods.features.tally import Features
from stylo_spark.methods.search.pairs import leaders
from stylo_spark.methods.style.constants import UNFIT
from stylo_spark.methods.style.limits import Mask, Ratios
from stylo_spark.settings import Settings
from stylo_spark.stages.attribution.lineup import Lineup, lineups, texts_at_once
from stylo_spark.stages.attribution.pools import Pools
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.fit.authors import AuthorWorks
from stylo_spark.stages.fit.models import Modelled
from stylo_spark.stages.rows import Columns, evidence_rows, ranked, spelled_out, verdict_rows
from stylo_spark.stages.scores import Scores
from stylo_spark.store.parquet import TableWriter

TASK_TEXTS = 8192
VERIFIED_CANDIDATES = 3
SURE = 0.9  # in the metrics


@dataclass(frozen=True)
class Question:
    """What texts are compared with, and how. Tasks hold this."""

    modelled: Modelled
    owned: Broadcast[AuthorWorks]
    everyone: Features  # the sum of all the authors' markers
    asked: Mask  # the authors who are candidates, for the texts of their pools
    pools: Broadcast[Pools]
    settings: Settings
    tables: TableWriter | None
    fragments: Broadcast[Catalog] | None = None  # other counts to use for the texts

    def candidates(self, texts: Rows) -> Mask:
        """Marks each text's candidates."""
        return self.asked & self.pools.value.authors_in(self.pools.value.pool[texts])

    def lineups(self, numbers: Rows, families: Sequence[str]) -> Iterator[tuple[Rows, Lineup]]:
        """Yields these texts, some at a time, each with its work held out."""
        catalog, stored = self.modelled.catalog.value, (self.fragments or self.modelled.catalog).value
        for few in stored.by_block(numbers, texts_at_once(len(self.asked)), by_fold=True):
            texts = stored.features(few, families)
            for rows, lineup in lineups(catalog, self.owned.value, few, texts, whole=not self.fragments):
                yield few[rows], lineup


@dataclass
class Answer:
    """What one method says of the texts of a lineup."""

    question: Question
    method: Method
    lineup: Lineup
    texts: Rows
    known: Rows  # their labels
    truth: Rows  # the same, or NOBODY where the method could not be right
    allowed: Mask  # each one's candidates
    distances: F64
    verdicts: Verdicts | None = None

    def one_class(self, claims: Rows) -> tuple[F64, F64]:
        """Gives the paper's score for each claim, and whether it is accepted. Either may be NaN, for none."""
        assert isinstance(self.method, OneClassMethod)
        scores = self.lineup.to_everyone_else(self.method, self.question.everyone, claims)
        scores -= np.take_along_axis(self.distances, claims, 1)
        # With nobody else to compare with, the score is against the background, which any stranger may beat.
        tested = np.isfinite(scores) & (np.isfinite(self.distances).sum(axis=1) > 1)[:, None]
        return scores, np.where(tested, scores > 0, np.nan)

    def ratios(self, claims: Rows) -> tuple[Ratios, F64]:
        """Weighs each claim, and gives the logarithm of its likelihood ratio, or NaN."""
        found = self.lineup.ratios.at((np.arange(len(claims))[:, None], claims)).without(claims == NOBODY)
        long_enough = self.lineup.words >= self.question.settings.verdicts.min_words
        weighed = long_enough & self.lineup.model.is_tried
        return found, np.where(weighed[:, None], found.log10(), np.nan)

    def false_alarms(self, found: Ratios, weighed: Mask) -> F64:
        """Gives the share of true authors' texts that fit as badly as each weighed claim, or worse."""
        shares, words = np.full(weighed.shape, np.nan), self.lineup.words[np.nonzero(weighed)[0]]
        outcomes = self.lineup.model.calibrations.outcomes
        shares[weighed] = outcomes.false_alarms(found.scores[weighed], words, found.known_words[weighed])
        return shares


Examiner = Callable[[Answer, Scores], None]  # adds figures of its own


def attribute(
    engine: Engine,
    question: Question,
    numbers: Rows,
    examine: Examiner | None = None,
    name: str = "attribute",
) -> Scores:
    """Answers for these texts with every method, and counts the right answers for the labelled ones."""
    catalog = (question.fragments or question.modelled.catalog).value
    if not len(catalog.authors):
        if question.tables and catalog.fitted.folds:
            rows = verdict_rows(numbers, catalog.author[numbers], no_verdicts(len(numbers)))
            question.tables.write("verdicts", 0, spelled_out([rows], catalog.ids, catalog.authors))
        return Scores(0)
    tasks = catalog.block_tasks(numbers, TASK_TEXTS, engine.partitions)
    found = engine.map(name, partial(_attribute, question, examine), list(enumerate(tasks)))
    return Scores.total(len(catalog.authors), found)


def _attribute(question: Question, examine: Examiner | None, task: tuple[int, Rows]) -> Scores:
    (part, numbers), modelled = task, question.modelled
    catalog, methods = modelled.catalog.value, modelled.methods.value
    rows, scores = defaultdict[str, list[Columns]](list), Scores(len(catalog.authors))
    for texts, lineup in question.lineups(numbers, modelled.needs.families):
        known, allowed = catalog.author[texts], question.candidates(texts)
        # Only a text whose author has other works, and is a candidate, can be got right.
        testable = (question.owned.value.peers(catalog, texts) > 0) & question.asked[known]
        truth = np.where(testable & (len(catalog.authors) > 1), known, NOBODY)
        for number, method in enumerate(methods):
            answer = Answer(question, method, lineup, texts, known, truth, allowed, lineup.distances(method))
            about = {"method": np.full(len(texts), number), "doc_id": texts}
            for table, columns in _rows(answer, about, scores):
                rows[table].append(columns)
            if examine:
                examine(answer, scores)
    if question.tables:
        names = {"method": pa.array(method.name for method in methods)}
        names |= marker_names(catalog.fitted.grams()) if "evidence" in rows else {}
        for table, parts in rows.items():
            question.tables.write(table, part, spelled_out(parts, catalog.ids, catalog.authors, **names))
    return scores


def _rows(answer: Answer, about: Columns, scores: Scores) -> Iterator[tuple[str, Columns]]:
    """Yields each table's rows, and adds to the scores."""
    allowed, settings, name = answer.allowed, answer.question.settings, answer.method.name
    known, truth, top = answer.known, answer.truth, max(settings.search.top, VERIFIED_CANDIDATES)
    order = leaders(np.where(allowed, -answer.distances, -np.inf), min(top, allowed.shape[1]))
    listed, best = order[:, : settings.search.top], order[:, :VERIFIED_CANDIDATES]
    distances = np.take_along_axis(answer.distances, listed, 1)
    yield "candidates", ranked(listed != NOBODY, **about, author=listed, distance=distances)
    scores.add(("attribution", name, "accuracy"), truth, order[:, 0] == truth, allowed.sum(axis=1) > 1)

    claims = np.column_stack([known, np.where(best == known[:, None], NOBODY, best)])
    if isinstance(answer.method, OneClassMethod):
        score, accepted = answer.one_class(claims)
        ratio = false_alarm = np.full(claims.shape, np.nan)
        scores.add(("one-class", name, "hits"), truth, accepted[:, 0] == 1, np.isfinite(accepted[:, 0]))
    elif answer.method.gives_verdicts:
        found, ratio = answer.ratios(claims)
        score, accepted = found.scores, supports_one_author(ratio)
        false_alarm = answer.false_alarms(found, np.isfinite(ratio))
        unfit = (false_alarm[:, 0] <= UNFIT) & (accepted[:, 0] == 0)
        scores.add(("labels", name, "unfit"), known, unfit, np.isfinite(false_alarm[:, 0]))
        verdicts = answer.verdicts = answer.lineup.verdicts(known, allowed, settings.verdicts)
        named, right = verdicts.reason == NAMED, verdicts.best == truth
        scores.named.append(np.array([answer.texts, verdicts.best])[:, named & (known == NOBODY)])
        scores.add(("verdicts", name, "named_rightly"), truth, named & right)
        scores.add(("verdicts", name, "named_wrongly"), truth, named & ~right)
        scores.add(("verdicts", name, "declined"), truth, ~named)
        scores.add(("verdicts", name, "sure_when_right"), truth, verdicts.probability >= SURE, named & right)
        if answer.question.tables:
            yield "verdicts", verdict_rows(answer.texts, known, verdicts, unfit)
            evidence = answer.lineup.evidence(verdicts, settings.verdicts.evidence)
            yield "evidence", evidence_rows(answer.texts, verdicts, evidence)
    else:
        return
    columns = {"score": score, "accepted": accepted, "log10_lr": ratio, "false_alarm": false_alarm}
    yield "verifications", ranked(np.isfinite(score), **about, author=claims, **columns)
