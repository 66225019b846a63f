"""Finds the hands of every text, and writes what `hands` gives."""

from functools import partial

import numpy as np
import pyarrow as pa

from stylo_spark.engines.engine import Broadcast
from stylo_spark.methods.paragraphs.hands import HANDS
from stylo_spark.methods.paragraphs.hands.answer import HandFinder, obstacle
from stylo_spark.stages.ingest.corpus import Corpus
from stylo_spark.stages.ingest.reading import Found, read_again
from stylo_spark.stages.job import Job
from stylo_spark.stages.paragraphs.tables import PARAGRAPH_TABLES, TextRows
from stylo_spark.store.parquet import TableWriter
from stylo_spark.store.tables import SCHEMAS, table_of

HANDS_TABLES = ("hands", "texts", *PARAGRAPH_TABLES)
TASK_BYTES = 4 * 2**20


def find_hands(job: Job, corpus: Corpus) -> None:
    """Divides each text among its hands. Each is tested alone, so their languages may differ."""
    ids, hands = corpus.catalog.ids, job.settings.paragraphs.hands
    reasons = [obstacle(words, hands) for words in corpus.catalog.words.tolist()]
    declined = [(ids[number].as_py(), None, None, reason) for number, reason in enumerate(reasons) if reason]
    job.run.tables.write("hands", 0, table_of(declined, SCHEMAS["hands"]))
    numbers = np.flatnonzero([not reason for reason in reasons])
    wanted = corpus.wanted(numbers, number=pa.array(numbers), doc_id=ids.take(numbers))
    excluded, reference = job.lexicon.excluded, job.reference
    model = reference.model.restricted(job.settings.markers.punctuation, excluded) if reference else None
    finder = job.engine.broadcast(HandFinder(model, job.settings, excluded))
    read_again(job, "find hands", wanted, partial(_find, finder, job.run.tables), TASK_BYTES)


def _find(finder: Broadcast[HandFinder], tables: TableWriter, found: Found) -> None:
    find, rows, numbers = finder.value.find, TextRows(), []
    for _, text, copies in found:
        answer = find(text)
        names, spans = [f"Hand {n + 1}" for n in range(answer.hands)], answer.word_spans
        count = {"hands": [answer.hands], "probability": [answer.chance], "reason": answer.caveat}
        for copy in copies:
            numbers.append(copy["number"])
            doc_id = copy["doc_id"]
            rows.append("texts", 1, doc_id=doc_id, text=text)
            rows.append("hands", 1, doc_id=doc_id, **count)
            rows.add_attribution(HANDS, doc_id, names, answer.paragraphs, answer.words, answer.attribution)
            rows.add_windows(HANDS, doc_id, names, spans, np.ones(len(spans), int), answer.attribution)
    rows.write(tables, 1 + min(numbers))
