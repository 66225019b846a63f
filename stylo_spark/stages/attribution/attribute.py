"""Compares each text with the author models: candidates, one-class tests, verdicts and their evidence."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa

from stylo_spark.engines.engine import Broadcast
from stylo_spark.kernels.compiled import F64
from stylo_spark.methods.distances.method import Comparison, OneClassMethod, VerdictMethod
from stylo_spark.methods.distances.registry import verdict_method
from stylo_spark.methods.features.tally import Rows
from stylo_spark.methods.search.pairs import NOBODY
from stylo_spark.methods.verdicts.decision import leaders
from stylo_spark.methods.verdicts.evidence import evidence, marker_names
from stylo_spark.methods.verdicts.judge import Hearing, Judge
from stylo_spark.methods.verdicts.verdict import NAMED, no_verdicts
from stylo_spark.methods.verification.measures import histogram
from stylo_spark.settings import Settings
from stylo_spark.stages.attribution.ratios import claimed_ratios, ratio_metrics, side_sizes
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.fit.authors import TEXTS_AT_ONCE, Authors
from stylo_spark.stages.fit.models import Modelled
from stylo_spark.stages.job import Job
from stylo_spark.stages.rows import Columns, evidence_rows, ranked, spelled_out, verdict_rows
from stylo_spark.stages.scores import Scores
from stylo_spark.store.parquet import TableWriter

TASK_TEXTS = 8192
VERIFIED_CANDIDATES = 3
MOST_CLAIMED = 200  # authors against whom `evaluate` tests every text
SURE = 0.9
GOLDEN = 0.6180339887  # its multiples' fractions are spread evenly, so they choose a share of any texts


@dataclass(frozen=True)
class Question:
    """What texts are compared with, and how. Tasks hold this."""

    modelled: Modelled
    authors: Broadcast[Authors]
    judge: Judge | None  # None if there are no verdicts to give, or no author
    allowed: np.ndarray  # which authors are candidates
    settings: Settings
    tables: TableWriter | None
    # For `evaluate`: test every text against every author, and as a stranger's.
    thorough: bool = False
    # For `evaluate`: other counts to use for the texts, and what to add to the names of the tasks.
    fragments: Broadcast[Catalog] | None = None
    suffix: str = ""

    def comparisons(self, numbers: Rows, families: Sequence[str]) -> Iterator[tuple[Rows, Comparison]]:
        """These texts, a few at a time, each with its work held out."""
        catalog, stored = self.modelled.catalog.value, (self.fragments or self.modelled.catalog).value
        compare = partial(self.authors.value.comparisons, catalog, whole=not self.fragments, memo={})
        for few in stored.by_block(numbers, TEXTS_AT_ONCE, by_fold=True):
            yield from ((few[rows], given) for rows, given in compare(few, stored.features(few, families)))


@dataclass
class Outcome:
    scores: Scores
    # By method: (2, claimed author, true author) counts of acceptances and tests, among `claimed_authors`.
    matches: dict[str, np.ndarray]
    ratios: dict[str, np.ndarray] = field(default_factory=dict)  # by method: a histogram of them

    def update(self, other: "Outcome") -> None:
        self.scores.update(other.scores)
        for ours, theirs in ((self.matches, other.matches), (self.ratios, other.ratios)):
            ours |= {method: ours.get(method, 0) + counts for method, counts in theirs.items()}

    def metrics(self, authors: list[str], suffix: str = "") -> pa.Table:
        ratios = (ratio_metrics(method, suffix, counts) for method, counts in self.ratios.items())
        return pa.concat_tables([self.scores.table(authors), *ratios])


def claimed_authors(authors: Authors) -> Rows:
    return np.sort(np.argsort(-authors.owned.author_texts, kind="stable")[:MOST_CLAIMED])


def attribute(job: Job, question: Question, numbers: Rows, name: str = "attribute") -> Outcome:
    catalog = (question.fragments or question.modelled.catalog).value
    total = Outcome(Scores(len(catalog.authors)), {})
    if not len(catalog.authors):
        if question.tables and verdict_method(question.modelled.methods.value):
            rows = verdict_rows(numbers, catalog.author[numbers], no_verdicts(len(numbers)))
            question.tables.write("verdicts", 0, spelled_out([rows], catalog.ids, catalog.authors))
        return total
    tasks = catalog.block_tasks(numbers, TASK_TEXTS, job.engine.partitions)
    for outcome in job.engine.map(name, partial(_attribute, question), list(enumerate(tasks))):
        total.update(outcome)
    return total


def _attribute(question: Question, task: tuple[int, Rows]) -> Outcome:
    part, numbers = task
    modelled, block = question.modelled, _Block(question)
    catalog = modelled.catalog.value
    for texts, given in question.comparisons(numbers, modelled.needs.families):
        block.compare(texts, given)
    if question.tables:
        names = {"method": pa.array(method.name for method in modelled.methods.value)}
        if method := verdict_method(modelled.methods.value):
            names |= marker_names(method)
        for table, parts in block.rows.items():
            question.tables.write(table, part, spelled_out(parts, catalog.ids, catalog.authors, **names))
    return block.outcome


class _Block:
    """One task's results, as they accumulate."""

    def __init__(self, question: Question) -> None:
        self._question, self._settings = question, question.settings
        self._catalog, self._methods = question.modelled.catalog.value, question.modelled.methods.value
        self.rows: dict[str, list[Columns]] = defaultdict(list)
        self.outcome = Outcome(Scores(len(self._catalog.authors)), {})

    def compare(self, texts: Rows, given: Comparison) -> None:
        known = self._catalog.author[texts]
        # Only a text whose author has other works, and is a candidate, can be got right.
        allowed, judge = self._question.allowed, self._question.judge
        testable = (self._question.authors.value.owned.peers(self._catalog, texts) > 0) & allowed[known]
        testable &= len(allowed) > 1
        truth = np.where(testable, known, NOBODY)
        for number, method in enumerate(self._methods):
            hearing = None
            if judge and isinstance(method, VerdictMethod) and method is verdict_method(self._methods):
                hearing = judge.hear(method, given, self._catalog.work[texts])
                distances = 1 - hearing.case.compared.cosines[:, : len(allowed)]
                self._judge(judge, texts, truth, given, hearing, method)
            else:
                distances = method.to_authors(given)
            top = max(self._settings.search.top, VERIFIED_CANDIDATES)
            scores = -distances
            scores[:, ~allowed] = -np.inf
            order = leaders(scores, min(top, distances.shape[1]))
            listed = order[:, : self._settings.search.top]
            about = {"method": np.full(len(texts), number), "doc_id": texts}
            nearest = np.take_along_axis(distances, listed, 1)
            self.rows["candidates"].append(ranked(listed != NOBODY, **about, author=listed, distance=nearest))
            if allowed.sum() > 1:
                self._score("attribution", method.name, "accuracy", truth, order[:, 0] == truth)
            best = order[:, :VERIFIED_CANDIDATES]
            claims = np.column_stack([known, np.where(best == known[:, None], NOBODY, best)])
            if isinstance(method, OneClassMethod):
                self._verify(method, about, truth, given, distances, claims)
            if judge and hearing and isinstance(method, VerdictMethod):
                self._weigh(judge, method, about, truth, given, hearing, claims)

    def _weigh(
        self,
        judge: Judge,
        method: VerdictMethod,
        about: Columns,
        truth: Rows,
        given: Comparison,
        hearing: Hearing,
        claims: Rows,
    ) -> None:
        """Likelihood ratios."""
        authors, folds = self._question.authors.value, np.where(claims[:, 0] == NOBODY, -1, given.fold)
        short = hearing.case.words.totals < self._settings.verdicts.min_words

        def weighed(claims: Rows) -> tuple[F64, F64]:
            sizes = side_sizes(method, given, authors.owned, claims)
            scores, ratios = claimed_ratios(judge, hearing, folds, claims, sizes)
            return scores, np.where(short[:, None], np.nan, ratios)

        score, ratio = weighed(claims)
        accepted = np.where(np.isnan(ratio), np.nan, ratio > 0)
        columns = {"author": claims, "score": score, "accepted": accepted, "log10_lr": ratio}
        self.rows["verifications"].append(ranked(np.isfinite(score), **about, **columns))
        if self._question.thorough:
            claimed = claimed_authors(authors)
            claims = np.column_stack([truth, np.where(claimed == truth[:, None], NOBODY, claimed)])
            _, ratio = weighed(np.where(truth[:, None] == NOBODY, NOBODY, claims))
            counts = histogram(ratio[np.isfinite(ratio)], np.nonzero(np.isfinite(ratio))[1] == 0)
            self.outcome.ratios[method.name] = self.outcome.ratios.get(method.name, 0) + counts

    def _verify(
        self,
        method: OneClassMethod,
        about: Columns,
        truth: Rows,
        given: Comparison,
        distances: F64,
        claims: Rows,
    ) -> None:
        """The paper's one-class test: is the text nearer the author's model than everyone else's?"""

        def scores(claims: Rows) -> F64:
            text, place = np.nonzero(claims != NOBODY)
            author, found = claims[text, place], np.full(claims.shape, -np.inf)
            found[text, place] = method.to_everyone_else(given, text, author) - distances[text, author]
            return found

        known, score = claims[:, 0], scores(claims)
        # With nobody else to compare with, the score is against the background, which any stranger may beat.
        alone = (np.isfinite(distances).sum(axis=1) < 2)[:, None]
        truth, accepted = np.where(alone[:, 0], NOBODY, truth), np.where(alone, np.nan, score > 0)
        rows = ranked(np.isfinite(score), **about, author=claims, score=score, accepted=accepted)
        self.rows["verifications"].append(rows | {"log10_lr": np.full(len(rows["score"]), np.nan)})
        self._score("one-class", method.name, "hits", truth, score[:, 0] > 0)
        if not self._question.thorough:
            return
        claimed = claimed_authors(self._question.authors.value)
        score = scores(np.where((known[:, None] == NOBODY) | (claimed == known[:, None]), NOBODY, claimed))
        tests, accepted = np.isfinite(score) & ~alone, (score > 0) & ~alone
        self._score(
            "one-class", method.name, "rejections", known, (tests & ~accepted).sum(axis=1), tests.sum(axis=1)
        )
        is_by = (known[:, None] == claimed).astype(float)
        counts = np.array([accepted.T @ is_by, tests.T @ is_by], np.int64)
        self.outcome.matches[method.name] = self.outcome.matches.get(method.name, 0) + counts

    def _judge(
        self,
        judge: Judge,
        texts: Rows,
        truth: Rows,
        given: Comparison,
        hearing: Hearing,
        method: VerdictMethod,
    ) -> None:
        known = self._catalog.author[texts]
        decide = partial(
            judge.decide,
            known=known,
            fold=given.fold,
            allowed=self._question.allowed,
            settings=self._settings.verdicts,
        )
        verdicts = decide(hearing.case)
        if self._question.tables:
            found = evidence(
                method,
                given,
                hearing.views,
                judge.weights(method),
                verdicts,
                self._settings.verdicts.evidence,
            )
            self.rows["verdicts"].append(verdict_rows(texts, known, verdicts))
            self.rows["evidence"].append(evidence_rows(texts, verdicts, found))

        score = partial(self._score, "verdicts", method.name)
        named, right = verdicts.reason == NAMED, verdicts.best == truth
        score("named_rightly", truth, named & right)
        score("named_wrongly", truth, named & ~right)
        score("declined", truth, ~named)
        score("sure_when_right", truth, verdicts.probability >= SURE, named & right)
        trials = [(verdicts, right)]
        if self._question.thorough and len(self._catalog.authors) > 1:
            strange = decide(hearing.case.without(known))
            score("strangers_declined", known, strange.reason != NAMED)
            # Strangers are mixed in at the rate that the calibration expects.
            share = self._settings.verdicts.strangers
            mixed = (texts * GOLDEN) % 1 < share / (1 - share)
            trials.append(
                (replace(strange, probability=np.where(mixed, strange.probability, np.nan)), right & False)
            )
            for answers, correct in trials:
                score("right_when_sure", truth, correct, answers.probability >= SURE)
                for tenth in range(10):
                    inside = np.minimum(answers.probability * 10 // 1, 9) == tenth
                    band = f"{tenth / 10:.1f}-{(tenth + 1) / 10:.1f}"
                    self._score("calibration", method.name, band, truth, correct, inside)

    def _score(
        self,
        task: str,
        method: str,
        metric: str,
        authors: Rows,
        successes: np.ndarray,
        trials: np.ndarray | int = 1,
    ) -> None:
        self.outcome.scores.add((task + self._question.suffix, method, metric), authors, successes, trials)
