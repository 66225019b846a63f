"""The schema of every table that users query. docs/tables.md describes each column."""

from collections.abc import Sequence

import pyarrow as pa

TEXT, INT, REAL, FLAG = pa.string(), pa.int64(), pa.float64(), pa.bool_()
TIME = pa.timestamp("us", tz="UTC")
DATAFRAME = "DataFrame"  # stands where a path would, for a corpus that has none


def table_of(rows: Sequence[Sequence[object]], schema: pa.Schema) -> pa.Table:
    """Makes a table from rows that have the schema's columns, in order."""
    return pa.table(list(zip(*rows, strict=True)), schema=schema) if rows else schema.empty_table()


def _table(**columns: pa.DataType) -> pa.Schema:
    return pa.schema(columns.items())


_VERDICT = {
    "doc_id": TEXT, "known_author": TEXT, "best_author": TEXT, "probability": REAL, "author": TEXT,
    "reason": TEXT, "runner_up": TEXT, "runner_up_probability": REAL, "stranger_probability": REAL,
    "label_suspect": FLAG, "closed_probability": REAL, "lacking": pa.list_(TEXT),
}  # fmt: skip

SCHEMAS: dict[str, pa.Schema] = {
    "documents": _table(
        doc_id=TEXT, author=TEXT, work=TEXT, words=INT, sha256=TEXT, duplicate_of=TEXT,
        shared_words=INT, source=TEXT, encoding=TEXT, metadata=TEXT, language=TEXT, pool=TEXT,
    ),
    "rejects": _table(source=TEXT, reason=TEXT, detail=TEXT),
    "notices": _table(kind=TEXT, subject=TEXT, detail=TEXT),
    "markers": _table(doc_id=TEXT, family=TEXT, marker=TEXT, count=INT),
    "background": _table(family=TEXT, marker=TEXT, probability=REAL),
    "neighbours": _table(
        method=TEXT, doc_id=TEXT, rank=INT, neighbour_id=TEXT, neighbour_author=TEXT, distance=REAL
    ),
    "votes": _table(method=TEXT, doc_id=TEXT, author=TEXT, confidence=TEXT),
    "candidates": _table(method=TEXT, doc_id=TEXT, rank=INT, author=TEXT, distance=REAL),
    "verifications": _table(
        method=TEXT, doc_id=TEXT, author=TEXT, score=REAL, accepted=FLAG, log10_lr=REAL, false_alarm=REAL
    ),
    "links": _table(author=TEXT, other_author=TEXT, rank=INT, log10_lr=REAL, probability=REAL),
    "verdicts": _table(**_VERDICT),
    # doc_id is the first of the work's texts.
    "work_verdicts": _table(work=TEXT, texts=INT, words=INT, **_VERDICT),
    # Rates are per 1,000 words; weight is the marker's part of the best author's lead.
    "evidence": _table(
        doc_id=TEXT, rank=INT, marker=TEXT, best_author=TEXT, runner_up=TEXT, weight=REAL,
        text_rate=REAL, best_rate=REAL, runner_up_rate=REAL, view=TEXT, subject=FLAG,
    ),
    # change is added, removed or changed.
    "changes": _table(
        doc_id=TEXT, change=TEXT, previous_best_author=TEXT, best_author=TEXT,
        previous_author=TEXT, author=TEXT, previous_probability=REAL, probability=REAL,
    ),
    # A sample of texts on the principal axes of their style, strongest axis first.
    # spread is the sum of the squared coordinates on all axes, those that are not stored included.
    "styles": _table(doc_id=TEXT, coordinates=pa.list_(REAL), spread=REAL),
    # A questioned text's nearest author under one setting, and that setting's accuracy on labelled texts.
    "robustness": _table(method=TEXT, words=INT, culling=REAL, accuracy=REAL, doc_id=TEXT, author=TEXT),
    # A tree's nodes, each after its children. A leaf has a doc_id, and a fork has a support.
    "consensus": _table(node=INT, parent=INT, doc_id=TEXT, support=REAL),
    "false_matches": _table(method=TEXT, claimed_author=TEXT, true_author=TEXT, accepted=INT, n=INT),
    "paragraphs": _table(
        method=TEXT, doc_id=TEXT, paragraph=INT, start_char=INT, end_char=INT, words=INT,
        author=TEXT, probability=REAL,
    ),
    "paragraph_probabilities": _table(
        method=TEXT, doc_id=TEXT, paragraph=INT, author=TEXT, probability=REAL
    ),
    "shares": _table(method=TEXT, doc_id=TEXT, author=TEXT, share=REAL, low=REAL, high=REAL),
    # Each stretch judged alone. score is the natural log of the odds for the author against the best rival.
    "windows": _table(
        method=TEXT, doc_id=TEXT, stretch=INT, start_char=INT, end_char=INT, words=INT,
        author=TEXT, score=REAL,
    ),
    "hands": _table(doc_id=TEXT, hands=INT, probability=REAL, reason=TEXT),
    "clusters": _table(doc_id=TEXT, cluster=INT, size=INT, support=REAL),
    # The extracted text of each co-authored document, into which the paragraphs' offsets point.
    "texts": _table(doc_id=TEXT, text=TEXT),
    "metrics": _table(task=TEXT, method=TEXT, author=TEXT, metric=TEXT, value=REAL, n=INT),
    "runs": _table(
        run_id=TEXT, started_at=TIME, finished_at=TIME, version=TEXT, settings=TEXT, texts=INT,
        texts_counted=INT, command=TEXT, corpus=TEXT, labels=TEXT, questioned=pa.list_(TEXT),
        environment=TEXT,
    ),
}  # fmt: skip

# The format version that added each column. In a table of an earlier one, it reads as NULL.
ADDED_IN = {
    ("verdicts", "closed_probability"): 2,
    ("evidence", "view"): 2,
    ("verifications", "log10_lr"): 2,
    ("styles", "spread"): 2,
    ("documents", "language"): 4,
    ("evidence", "subject"): 4,
    ("documents", "pool"): 5,
    ("verifications", "false_alarm"): 5,
    ("verdicts", "lacking"): 5,
    ("work_verdicts", "lacking"): 5,
}


def schema_in(name: str, format_version: int) -> pa.Schema:
    """Gives the columns that a table had in a format."""
    return pa.schema(
        field for field in SCHEMAS[name] if ADDED_IN.get((name, field.name), 1) <= format_version
    )
