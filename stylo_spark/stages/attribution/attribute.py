"""Compares each text with the authors, and writes candidates, verifications, verdicts and their evidence."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from stylo_spark.engines.engine import Broadcast, Engine
from stylo_spark.kernels.compiled import F64, NOBODY, Rows
from stylo_spark.markers.ragged import groups
from stylo_spark.methods.answers.evidence import marker_names
from stylo_spark.methods.answers.ranking import LEADERS, Ranking
from stylo_spark.methods.answers.verdicts import NAMED, Verdicts, decide, no_verdicts
from stylo_spark.methods.answers.wording import supports_one_author
from stylo_spark.methods.distances.method import Method, OneClassMethod
from stylo_spark.methods.features.tally import Features
from stylo_spark.methods.search.pairs import Nearest
from stylo_spark.methods.style.constants import UNFIT
from stylo_spark.methods.style.limits import Mask, Ratios
from stylo_spark.methods.style.space import FOLDS
from stylo_spark.settings import Settings
from stylo_spark.stages.attribution.lineup import MOST_WORDS, AuthorsFile, Lineup, lineups, texts_at_once
from stylo_spark.stages.attribution.pools import Pools
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.fit.authors import AuthorWorks
from stylo_spark.stages.fit.models import Modelled
from stylo_spark.stages.rows import Columns, evidence_rows, ranked, spelled_out, verdict_rows
from stylo_spark.stages.scores import Scores
from stylo_spark.stages.tasks import batches_of, runs_of
from stylo_spark.store.parquet import TableWriter

FULL_WORDS = 10_000  # A longer text's vectors are hardly larger.
MOST_EXAMINED = 200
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

    @property
    def examined(self) -> Rows:
        """The authors with most texts, whom an examiner can test every text against."""
        return np.sort(np.argsort(-self.owned.value.author_texts, kind="stable")[:MOST_EXAMINED])

    def candidates(self, texts: Rows) -> Mask:
        """Marks each text's candidates."""
        return self.asked & self.pools.value.authors_in(self.pools.value.pool[texts])

    def tasks(self, numbers: Rows, partitions: int) -> list[list[Rows]]:
        """Divides these texts into lineups, and those into tasks."""
        catalog, owned = (self.fragments or self.modelled.catalog).value, self.owned.value
        numbers = catalog.in_stored_order(numbers)
        # A file of counts costs as much to read as one of authors, so a lineup may take as many of each.
        reach = np.unique(catalog.shard[numbers], return_inverse=True)[1] // len(owned.authors.numbers())
        kinds = 2 * catalog.fold[numbers] + owned.alone(catalog, numbers)
        costs = catalog.words[numbers].clip(MOST_WORDS / texts_at_once(len(self.asked)), FULL_WORDS)
        largest = min(MOST_WORDS, max(MOST_WORDS / 8, costs.sum() / partitions))
        alike = groups(reach * 2 * (FOLDS + 1) + kinds)
        found = [rows[run] for rows in alike for run in runs_of(costs[rows], largest, 1)]
        sizes = [costs[rows].sum() for rows in found]
        return batches_of([numbers[rows] for rows in found], sizes, MOST_WORDS, partitions)

    def lineups(self, task: list[Rows], families: Sequence[str]) -> Iterator[tuple[Rows, Lineup]]:
        """Yields a task's texts, some at a time, each with its work held out."""
        catalog, stored = self.modelled.catalog.value, (self.fragments or self.modelled.catalog).value
        for few in task:
            texts = stored.features(few, families)
            for rows, lineup in lineups(catalog, self.owned.value, few, texts, whole=not self.fragments):
                yield few[rows], lineup


class Answer:
    """What one method says of the texts of a lineup, once it has met every file of authors."""

    def __init__(
        self, question: Question, method: Method, lineup: Lineup, texts: Rows, allowed: Mask, claimed: Rows
    ) -> None:
        """`allowed` marks each text's candidates. All are also tested as if by each of the `claimed`."""
        self.question, self.method, self.lineup = question, method, lineup
        self.texts, self.allowed, catalog = texts, allowed, question.modelled.catalog.value
        self.known = known = catalog.author[texts]
        # Only a text whose author has other works, and is a candidate, can be got right.
        testable = (question.owned.value.peers(catalog, texts) > 0) & question.asked[known]
        self.truth = np.where(testable & (len(catalog.authors) > 1), known, NOBODY)
        self.nearest = Nearest.empty(len(texts), max(question.settings.search.top, LEADERS))
        self.claims = np.column_stack([known, np.tile(claimed, (len(texts), 1))])  # The label is the first.
        self.distances, self.ratios = np.full(self.claims.shape, np.nan), Ratios.none(self.claims.shape)
        self.strangers = Ranking.empty(known, len(question.asked))  # of every author but the label's

    def meet(self, file: AuthorsFile) -> None:
        """Takes in the next file's authors."""
        distances, first = file.distances(self.method), file.columns.start
        allowed = self.allowed[:, file.columns]
        self.nearest.offer(distances, allowed, first)
        claims = np.nonzero((self.claims >= first) & (self.claims < file.columns.stop))
        cells = claims[0], self.claims[claims] - first
        self.distances[claims] = distances[cells]
        if self.method.gives_verdicts:
            self.ratios.put(claims, file.ratios.at(cells))
            self.strangers.add(file.ratios, allowed, first, but=self.known)

    @cached_property
    def ranking(self) -> Ranking:
        """Of all the authors."""
        allowed = self.allowed[np.arange(len(self.known)), self.known]
        return self.strangers.with_label(self.ratios.at(np.s_[:, [0]]), allowed, self.known)

    @cached_property
    def verdicts(self) -> Verdicts:
        """Who wrote each text."""
        return decide(self.lineup.model, self.ranking, self.lineup.words, self.question.settings.verdicts)

    def one_class(self, claims: Rows, distances: F64) -> tuple[F64, F64]:
        """Gives the paper's score for each claim, and whether it is accepted. Either may be NaN, for none."""
        assert isinstance(self.method, OneClassMethod)
        scores = self.lineup.to_everyone_else(self.method, self.question.everyone, claims) - distances
        held = self.lineup.held
        left = len(self.question.asked) - np.bincount(held.texts, held.emptied[held.works], len(claims))
        # With nobody else to compare with, the score is against the background, which any stranger may beat.
        return scores, np.where(np.isfinite(scores) & (left > 1)[:, None], scores > 0, np.nan)

    def log10(self, ratios: Ratios) -> F64:
        """Gives the logarithm of each claim's likelihood ratio, or NaN."""
        long_enough = self.lineup.words >= self.question.settings.verdicts.min_words
        return np.where((long_enough & self.lineup.model.is_tried)[:, None], ratios.log10(), np.nan)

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
    tasks = question.tasks(numbers, engine.partitions)
    found = engine.map(name, partial(_attribute, question, examine), list(enumerate(tasks)))
    return Scores.total(len(catalog.authors), found)


def _attribute(question: Question, examine: Examiner | None, task: tuple[int, list[Rows]]) -> Scores:
    (part, numbers), modelled = task, question.modelled
    catalog, methods = modelled.catalog.value, modelled.methods.value
    rows, scores = defaultdict[str, list[Columns]](list), Scores(len(catalog.authors))
    claimed = question.examined if examine else np.zeros(0, int)
    for texts, lineup in question.lineups(numbers, modelled.needs.families):
        allowed = question.candidates(texts)
        answers = [Answer(question, method, lineup, texts, allowed, claimed) for method in methods]
        for file in lineup.files():
            for answer in answers:
                answer.meet(file)
        for number, answer in enumerate(answers):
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
    known, truth, nearest = answer.known, answer.truth, answer.nearest
    listed, distances = nearest.numbers[:, : settings.search.top], nearest.distances
    yield "candidates", ranked(listed != NOBODY, **about, author=listed, distance=distances)
    scores.add(("attribution", name, "accuracy"), truth, listed[:, 0] == truth, allowed.sum(axis=1) > 1)

    best = answer.ranking.leaders.numbers if answer.method.gives_verdicts else nearest.numbers[:, :LEADERS]
    claims = np.column_stack([known, np.where(best == known[:, None], NOBODY, best)])
    if isinstance(answer.method, OneClassMethod):
        score, accepted = answer.one_class(
            claims, np.hstack([answer.distances[:, :1], distances[:, :LEADERS]])
        )
        ratio = false_alarm = np.full(claims.shape, np.nan)
        scores.add(("one-class", name, "hits"), truth, accepted[:, 0] == 1, np.isfinite(accepted[:, 0]))
    elif answer.method.gives_verdicts:
        found = answer.ratios.at(np.s_[:, :1]).beside(answer.ranking.ratios).without(claims == NOBODY)
        ratio = answer.log10(found)
        score, accepted = found.scores, supports_one_author(ratio)
        false_alarm = answer.false_alarms(found, np.isfinite(ratio))
        unfit = (false_alarm[:, 0] <= UNFIT) & (accepted[:, 0] == 0)
        scores.add(("labels", name, "unfit"), known, unfit, np.isfinite(false_alarm[:, 0]))
        verdicts = answer.verdicts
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
