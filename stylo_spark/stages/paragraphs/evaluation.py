"""The second paper's Tables 1 and 2, by cross-validation on the user's solo texts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
import pyarrow as pa

from stylo_spark.corpus import named_authors
from stylo_spark.errors import InputError
from stylo_spark.methods.paragraphs.contests import FOLDS, Contest, ContestResult, split, summarise
from stylo_spark.methods.paragraphs.method import ParagraphMethod
from stylo_spark.methods.paragraphs.rows import Paragraphs, Solo
from stylo_spark.progress import log
from stylo_spark.settings import ParagraphSettings, Settings
from stylo_spark.stages.ingest.documents import Notice
from stylo_spark.stages.job import Job
from stylo_spark.stages.paragraphs.candidates import SoloTexts
from stylo_spark.stages.paragraphs.panels import Panel
from stylo_spark.stages.paragraphs.screening import for_language
from stylo_spark.store.tables import SCHEMAS

FEWEST_PARAGRAPHS = 10

Sizes = dict[str, tuple[int, int, int]]  # each author's paragraphs, words and works


def task_name(paired: bool, by_document: bool) -> str:
    """Names an experiment, as the column `metrics.task` has it."""
    return f"paragraphs-{'pairs' if paired else 'one-against-rest'}{'' if by_document else '-random-folds'}"


def contestants(solo: SoloTexts, settings: Settings) -> list[str]:
    """The authors to evaluate, those with most solo text first."""
    named = named_authors(settings.verdicts.authors, list(solo.by_author))
    names = sorted(named or solo.by_author, key=lambda name: (-solo.words(name), name))
    if not named and len(names) > (most := settings.paragraphs.evaluation_authors):
        log.info(f"Evaluating the {most} authors with most solo text; --authors chooses others")
        names = names[:most]
    names = [name for name in names if solo.words(name)]
    if (found := len(names)) < 2:
        raise InputError(f"evaluate --paragraphs needs texts written alone by two authors; there is {found}")
    return names


def cross_validate(
    job: Job, panel: Panel, methods: Sequence[ParagraphMethod]
) -> tuple[Sequence[str], list[Notice]]:
    """Writes `metrics`. Returns the authors who had enough paragraphs to take part."""
    settings, (methods, skipped) = job.settings, for_language(methods, panel.english)
    if not methods:
        raise InputError(f"these texts are not English: {skipped}")
    [size_of] = job.engine.map("check", partial(_measure, settings.paragraphs), [panel])
    panel, notices = _usable(panel, size_of, settings.paragraphs)
    if skipped:
        notices.append(Notice("not-english", "corpus", skipped))
    for notice in notices:
        log.info(f"{notice.subject}: {notice.detail}")

    folds = [(by_document, fold) for by_document in (True, False) for fold in range(FOLDS)]
    outcomes = defaultdict(list)
    results = job.engine.map("cross-validate", partial(_run_fold, panel, methods, settings), folds)
    for (by_document, _), found in zip(folds, results, strict=True):
        for outcome in found:
            outcomes[by_document, outcome.contest].append(outcome)
    rows = list(_metrics(outcomes, panel.authors, size_of))
    job.run.tables.write("metrics", 0, pa.Table.from_pylist(rows, SCHEMAS["metrics"]))
    return panel.authors, notices


def _paragraphs(panel: Panel, settings: ParagraphSettings) -> Solo:
    passages, (authors, works) = Paragraphs.of(panel.load(panel.solo), settings.window), panel.numbers()
    solo = Solo(passages, authors[passages.text], works[passages.text])
    return solo.select(passages.words >= _shortest(settings)).at_most(settings.evaluation_words)


def _shortest(settings: ParagraphSettings) -> int:
    return min(settings.evaluation_min_words, settings.window or settings.evaluation_min_words)


def _measure(settings: ParagraphSettings, panel: Panel) -> Sizes:
    solo, sizes = _paragraphs(panel, settings), {}
    for author, name in enumerate(panel.authors):
        rows = solo.author == author
        sizes[name] = int(rows.sum()), int(solo.passages.words[rows].sum()), len(np.unique(solo.work[rows]))
    return sizes


def _usable(panel: Panel, size_of: Sizes, settings: ParagraphSettings) -> tuple[Panel, list[Notice]]:
    wanted = f"{FEWEST_PARAGRAPHS} paragraphs of {_shortest(settings)} words or more"
    names = tuple(name for name in panel.authors if size_of[name][0] >= FEWEST_PARAGRAPHS)
    if len(names) < 2:
        raise InputError(
            f"evaluate --paragraphs needs two authors with {wanted}; "
            "lower paragraphs.evaluation_min_words, or set paragraphs.window"
        )
    dropped = [name for name in panel.authors if name not in names]
    notices = [Notice("not-evaluated", name, f"fewer than {wanted}") for name in dropped]
    caveat = "only one work, so its folds are stretches of it, and the figures flatter"
    notices += [Notice("one-work", name, caveat) for name in names if size_of[name][2] == 1]
    return replace(panel, authors=names, solo=tuple(m for m in panel.solo if m.author in names)), notices


def _run_fold(
    panel: Panel, methods: Sequence[ParagraphMethod], settings: Settings, task: tuple[bool, int]
) -> list[ContestResult]:
    by_document, fold = task
    solo = _paragraphs(panel, settings.paragraphs)
    group, folds = split(solo, by_document, settings.seed)
    if not (test := folds == fold).any():
        return []
    return [result for method in methods for result in method.contests(solo, group, test, panel.english)]


def _metrics(
    outcomes: dict[tuple[bool, Contest], list[ContestResult]], names: Sequence[str], size_of: Sizes
) -> Iterator[dict[str, Any]]:
    by_task = defaultdict(list)
    for (by_document, contest), found in sorted(outcomes.items()):
        key = {"task": task_name(contest.paired, by_document), "method": contest.method}
        paragraphs, words, _ = size_of[names[contest.author]]
        figures = summarise(found) | {"paragraphs": paragraphs, "words": words}
        by_task[key["task"], contest.method].append(figures)
        for metric, value in figures.items():
            yield key | {"author": names[contest.author], "metric": metric, "value": value, "n": paragraphs}
    for (task, method), each in by_task.items():
        for metric in ("f", "precision", "recall"):
            value, n = fmean(one[metric] for one in each), sum(one["paragraphs"] for one in each)
            yield {"task": task, "method": method, "author": None, "metric": metric, "value": value, "n": n}
