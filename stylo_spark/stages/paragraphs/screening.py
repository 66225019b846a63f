"""Sets aside the texts that cannot be attributed, and gives a panel to each that needs its own model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from stylo_spark.methods.paragraphs.method import ParagraphMethod
from stylo_spark.methods.paragraphs.rows import Array, Paragraphs, Solo
from stylo_spark.methods.paragraphs.training import rows_within, solo_rows
from stylo_spark.settings import ParagraphSettings
from stylo_spark.stages.ingest.documents import Notice
from stylo_spark.stages.job import Job
from stylo_spark.stages.paragraphs.candidates import NOT_ATTRIBUTED, too_little
from stylo_spark.stages.paragraphs.panels import WORDS_A_TASK, Panel
from stylo_spark.stages.tasks import batches_of

LITTLE_SOLO_WORDS = 5000
LONG_PARAGRAPHS = 1000


def screen(
    job: Job, planned: Sequence[Panel], methods: Sequence[ParagraphMethod]
) -> tuple[list[Panel], list[Notice]]:
    """Checks each panel's questioned texts, and gives the panels to run and the notices."""
    tasks = batches_of(planned, [panel.words for panel in planned], WORDS_A_TASK, job.engine.partitions)
    panels, notices = [], []
    for screened in job.engine.map("check", partial(_screen_all, job.settings.paragraphs), tasks):
        for found, said in screened:
            notices += said
            for panel in found:
                usable, why = for_language(methods, panel.english)
                kind = "not-english" if usable else NOT_ATTRIBUTED
                notices += [Notice(kind, text.doc_id, why) for text in panel.questioned if why]
                if usable:
                    panels.append(panel)
    return panels, notices


def for_language(methods: Sequence[ParagraphMethod], english: bool) -> tuple[list[ParagraphMethod], str]:
    """The methods that know the texts' language, and what to say of the others."""
    usable = [method for method in methods if english or not method.english_only]
    skipped = [method.name for method in methods if method not in usable]
    return usable, "; ".join(f"{name} needs English, so it is skipped" for name in skipped)


def _screen_all(settings: ParagraphSettings, panels: list[Panel]) -> list[tuple[list[Panel], list[Notice]]]:
    return [_screen(panel, settings) for panel in panels]


def _screen(panel: Panel, settings: ParagraphSettings) -> tuple[list[Panel], list[Notice]]:
    tagged, (authors, works) = panel.load(panel.solo), panel.numbers()
    solo = solo_rows(tagged, authors, works, settings.window)
    panels, ordinary, notices = [], [], []
    for document, text in zip(panel.questioned, panel.load(panel.questioned), strict=True):
        shared = rows_within(solo.passages, panel.repeats[document.doc_id])
        # A short text's language may be unknown.
        writers = {each.author for each in panel.solo if document.language in (each.language, None)}
        foreign = [name for name in panel.authors if name not in writers]
        said = list(_remarks(panel, solo, shared, foreign, Paragraphs.of([text], settings.window), settings))
        notices += [Notice(kind, document.doc_id, detail) for kind, detail in said]
        if any(kind == NOT_ATTRIBUTED for kind, _ in said):
            continue
        if shared.any():
            panels.append(replace(panel, questioned=[document], left_out=shared))
        else:
            ordinary.append(document)
    if ordinary:
        panels.append(replace(panel, questioned=ordinary))
    return panels, notices


def _remarks(
    panel: Panel,
    solo: Solo,
    shared: Array,
    foreign: Sequence[str],
    text: Paragraphs,
    settings: ParagraphSettings,
) -> Iterator[tuple[str, str]]:
    count = len(panel.authors)
    if len(foreign) == count:
        yield NOT_ATTRIBUTED, "it is not in the language of its candidates' solo texts"
        return
    author, kept = solo.author[~shared], ~shared
    totals = np.bincount(author, solo.passages.words[kept], count).astype(int)
    words = dict(zip(panel.authors, totals, strict=True))
    repeated = [panel.solo[number].doc_id for number in np.unique(solo.passages.text[shared])]
    repeated_in = ", ".join(repeated[:3]) + (f" and {len(repeated) - 3} more" if len(repeated) > 3 else "")
    few_rows = [panel.authors[number] for number in np.flatnonzero(np.bincount(author, minlength=count) < 3)]
    if obstacle := too_little(words) or (few_rows and f"too few paragraphs written alone by {few_rows[0]}"):
        yield NOT_ATTRIBUTED, f"without what it shares with {repeated_in}, there is {obstacle}"
        return
    if repeated:
        held = f"{solo.passages.words[shared].sum():,} words of {repeated_in}"
        yield "held-out", f"{held} are the same text or work, and do not train its model"
    if foreign:
        yield "other-language", f"the solo texts of {', '.join(foreign)} seem to be in another language"
    works = [len(np.unique(solo.work[kept][author == number])) for number in range(count)]
    thin = [
        f"{name} ({words[name]:,} words{' in one work' if own == 1 else ''})"
        for name, own in zip(panel.authors, works, strict=True)
        if words[name] < LITTLE_SOLO_WORDS or own == 1
    ]
    if thin:
        yield "little-solo-text", f"the answer is rough: there is little to go on for {', '.join(thin)}"
    if not settings.window and text.words.mean() > LONG_PARAGRAPHS:
        yield "long-paragraphs", f"its paragraphs average {text.words.mean():,.0f} words; try --window 100"
