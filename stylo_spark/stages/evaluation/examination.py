"""Tests each labelled text against every author, and again as if its own author were unknown."""

import numpy as np
import pyarrow as pa

from stylo_spark.kernels.compiled import NOBODY
from stylo_spark.methods.answers.measures import histogram, measures, tippett
from stylo_spark.methods.answers.verdicts import NAMED, decide
from stylo_spark.methods.distances.method import OneClassMethod
from stylo_spark.stages.attribution.attribute import SURE, Answer, Question
from stylo_spark.stages.rows import constant
from stylo_spark.stages.scores import Scores
from stylo_spark.store.parquet import TableWriter
from stylo_spark.store.tables import SCHEMAS, table_of

GOLDEN = 0.6180339887  # Its multiples' fractions are spread evenly, so they choose a share of any texts.


def examine(answer: Answer, scores: Scores) -> None:
    """Adds the figures that `evaluate` has and `run` lacks."""
    name, known, truth, claimed = answer.method.name, answer.known, answer.truth, answer.question.examined
    others = np.where((known[:, None] == NOBODY) | (claimed == known[:, None]), NOBODY, claimed)
    if isinstance(answer.method, OneClassMethod):
        accepted = answer.one_class(others, answer.distances[:, 1:])[1]
        tests, is_by = np.isfinite(accepted), (known[:, None] == claimed).astype(float)
        scores.add(("one-class", name, "rejections"), known, (accepted == 0).sum(axis=1), tests.sum(axis=1))
        scores.count(("matches", name), np.array([(accepted == 1).T @ is_by, tests.T @ is_by], np.int64))
    if not answer.method.gives_verdicts or len(answer.question.asked) < 2:
        return
    untested = (truth[:, None] == NOBODY) | (np.column_stack([truth, others]) == NOBODY)
    finite = np.isfinite(ratios := answer.log10(answer.ratios.without(untested)))
    scores.count(("ratios", name), histogram(ratios[finite], np.nonzero(finite)[1] == 0))

    settings = answer.question.settings.verdicts
    strange = decide(answer.lineup.model, answer.strangers, answer.lineup.words, settings)
    scores.add(("verdicts", name, "strangers_declined"), known, strange.reason != NAMED)
    # Strangers are mixed in at the rate that the prior expects.
    mixed = (answer.texts * GOLDEN) % 1 < settings.strangers / (1 - settings.strangers)
    own, theirs = answer.verdicts.probability, np.where(mixed, strange.probability, np.nan)
    for probability, right in ((own, answer.verdicts.best == truth), (theirs, False)):
        scores.add(("verdicts", name, "right_when_sure"), truth, right, probability >= SURE)
        tenths = np.minimum(probability * 10 // 1, 9)
        for tenth in range(10):
            band = f"{tenth / 10:.1f}-{(tenth + 1) / 10:.1f}"
            scores.add(("calibration", name, band), truth, right, tenths == tenth)


def ratio_metrics(scores: Scores, suffix: str = "") -> pa.Table:
    """Measures the likelihood ratios, where there were pairs of both kinds."""
    rows = []
    for (kind, method), counts in scores.others.items():
        if kind == "ratios" and counts.any(axis=1).all():
            n = int(counts.sum())
            for task, figures in (("verification", measures(counts)), ("tippett", tippett(counts))):
                rows += [(task + suffix, method, None, *figure, n) for figure in figures.items()]
    return table_of(rows, SCHEMAS["metrics"])


def write_false_matches(tables: TableWriter, question: Question, scores: Scores) -> None:
    """Writes how often each author's texts passed the one-class test for each other author."""
    authors = question.modelled.catalog.value.authors.take(question.examined)
    for part, ((kind, method), (accepted, tests)) in enumerate(scores.others.items()):
        if kind == "matches":
            claim, true = np.nonzero(tests)
            names = {"claimed_author": authors.take(claim), "true_author": authors.take(true)}
            counts = {"accepted": accepted[claim, true], "n": tests[claim, true]}
            tables.write("false_matches", part, {"method": constant(method, len(claim))} | names | counts)
