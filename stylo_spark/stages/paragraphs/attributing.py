"""Runs the methods over panels, and writes what they say."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, groupby
from typing import Any, NamedTuple

from stylo_spark.engines.engine import Broadcast
from stylo_spark.markers.paragraphs import Spans
from stylo_spark.methods.paragraphs.method import Language, ParagraphMethod
from stylo_spark.methods.paragraphs.rows import Array, Paragraphs, Solo
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.progress import log, plural
from stylo_spark.settings import ParagraphSettings
from stylo_spark.stages.job import Job
from stylo_spark.stages.paragraphs.panels import WORDS_A_TASK, Panel
from stylo_spark.stages.paragraphs.screening import for_language
from stylo_spark.stages.paragraphs.tables import TextRows
from stylo_spark.stages.paragraphs.tagging import WORDS_A_FILE
from stylo_spark.stages.tasks import batches_of
from stylo_spark.store.parquet import TableWriter


class _Work(NamedTuple):
    """Some of one method's fits for one panel."""

    method: ParagraphMethod
    panel: Panel
    chosen: Any  # None if there are no variants, or these are all the fits and can try them first
    fits: range
    buckets: list[int]  # the file that each questioned text goes to


class _Piece(NamedTuple):
    """What one _Work says of one text."""

    doc_id: str
    method: ParagraphMethod
    authors: tuple[str, ...]
    spans: Spans
    words: Array
    chosen: Any
    opinion: Any


def attribute_paragraphs(job: Job, panels: Sequence[Panel], methods: Sequence[ParagraphMethod]) -> None:
    """Attributes each panel's questioned texts with each method, and writes the paragraph tables."""
    texts = sorted(text for panel in panels for text in panel.questioned)
    log.info(f"Attributing {plural(len(texts), 'text')} with {plural(len(panels), 'model')} for each method")
    before = accumulate((text.words for text in texts), initial=0)
    bucket = {text.doc_id: words // WORDS_A_FILE for text, words in zip(texts, before, strict=False)}
    work, sizes = [], []
    for method in methods:
        own = [panel for panel in panels if for_language([method], panel.english)[0]]
        # Each other method keeps a core busy.
        split = _parts(own, max(1, job.engine.partitions - len(methods) + 1), method.fits)
        choices = iter(_choose(job, method, [panel for panel, n in zip(own, split, strict=True) if n > 1]))
        for panel, parts in zip(own, split, strict=True):
            buckets = [bucket[text.doc_id] for text in panel.questioned]
            chosen = next(choices) if parts > 1 else None
            for part in range(parts):
                work.append(_Work(method, panel, chosen, range(part, method.fits, parts), buckets))
                sizes.append(panel.words / parts)
    tasks = batches_of(work, sizes, WORDS_A_TASK, 2 * job.engine.partitions)
    reference = job.engine.broadcast(job.reference.model.restricted(False, ()) if job.reference else None)
    steps, write = [partial(_work, job.settings.paragraphs, reference)], partial(_write, job.run.tables)
    job.engine.shuffle("attribute", tasks, steps, write, max(bucket.values()) + 1)


def _parts(panels: Sequence[Panel], cores: int, most: int) -> list[int]:
    """Into how many parts to split each panel's work: a lone novel's fills the cores, a paper's is one."""
    total = sum(panel.words for panel in panels)
    return [min(most, math.ceil(cores * panel.words / total)) for panel in panels]


def _choose(job: Job, method: ParagraphMethod, panels: Sequence[Panel]) -> list[Any]:
    """The result of the method's best variant for each panel, or None if it has no variants."""
    work, sizes = [], []
    split = _parts(panels, job.engine.partitions, len(method.grid))
    for number, (panel, parts) in enumerate(zip(panels, split, strict=True)):
        work += [(number, panel, method.grid[part::parts]) for part in range(parts)]
        sizes += [panel.words / parts for _ in range(parts)]
    tasks, results = batches_of(work, sizes, WORDS_A_TASK, job.engine.partitions), defaultdict(list)
    for found in job.engine.map(f"tune {method.name}", partial(_try, method, job.settings.paragraphs), tasks):
        for number, result in found:
            results[number].append(result)
    return [min(results[number], default=None) for number in range(len(panels))]


def _try(
    method: ParagraphMethod, settings: ParagraphSettings, task: list[tuple[int, Panel, Sequence[Any]]]
) -> list[tuple[int, Any]]:
    return [(number, _best(method, panel.training(settings), variants)) for number, panel, variants in task]


def _best(method: ParagraphMethod, solo: Solo, variants: Sequence[Any]) -> Any:
    return min(map(partial(method.try_variant, solo), variants), default=None)


def _work(
    settings: ParagraphSettings, reference: Broadcast[StyleModel | None], task: list[_Work]
) -> Iterator[tuple[int, _Piece]]:
    for method, panel, chosen, fits, buckets in task:
        tagged = panel.load(panel.questioned)
        texts = [Paragraphs.of([text], settings.window) for text in tagged]
        solo = panel.training(settings)
        chosen = chosen or _best(method, solo, method.grid)
        opinions = method.opinions(solo, texts, Language(panel.english, reference.value), chosen, fits)
        for i, (document, bucket) in enumerate(zip(panel.questioned, buckets, strict=True)):
            about = panel.authors, tagged[i].spans(settings.window), texts[i].words
            yield bucket, _Piece(document.doc_id, method, *about, chosen, opinions[i])


def _write(tables: TableWriter, bucket: int, pieces: list[_Piece]) -> None:
    def question(piece: _Piece) -> tuple[str, str]:
        return piece.doc_id, piece.method.name

    rows = TextRows()
    for _, (piece, *others) in groupby(sorted(pieces, key=question), question):
        found = piece.method.combine([part.opinion for part in (piece, *others)], piece.words, piece.chosen)
        about = piece.method.name, piece.doc_id, piece.authors, piece.spans, piece.words
        rows.add_attribution(*about, found)
        rows.add_windows(*about, found)
    rows.write(tables, bucket)
