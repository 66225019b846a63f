"""Arrays of results as rows of the users' tables."""

import numpy as np
import pyarrow as pa

from stylo_spark.kernels.compiled import NOBODY, Rows
from stylo_spark.methods.answers.evidence import Evidence
from stylo_spark.methods.answers.verdicts import NAMED, REASONS, Verdicts

Columns = dict[str, np.ndarray]  # text columns hold numbers, to be looked up when the rows are written


def ranked(valid: np.ndarray, **columns: np.ndarray) -> Columns:
    """One row for each True of `valid` (n, top). A column has a value for each text, or each of its ranks."""
    text, place = np.nonzero(valid)
    return {"rank": place + 1} | {
        name: values[text] if values.ndim == 1 else values[text, place] for name, values in columns.items()
    }


def verdict_rows(texts: Rows, known: Rows, verdicts: Verdicts, unfit: np.ndarray | bool = False) -> Columns:
    """Lays out verdicts as the columns of `verdicts`. `unfit` marks the texts that do not fit their label."""
    return {
        "doc_id": texts,
        "known_author": known,
        "best_author": verdicts.best,
        "probability": verdicts.probability,
        "closed_probability": verdicts.closed_probability,
        "author": verdicts.named,
        "reason": verdicts.reason,
        "runner_up": verdicts.runner_up,
        "runner_up_probability": verdicts.runner_up_probability,
        "stranger_probability": verdicts.stranger_probability,
        "label_suspect": unfit | ((known != NOBODY) & (verdicts.reason == NAMED) & (verdicts.best != known)),
        "lacking": verdicts.lacking,
    }


def evidence_rows(texts: Rows, verdicts: Verdicts, found: Evidence) -> Columns:
    """Lays out each text's strongest markers as the columns of `evidence`."""
    text, best, runner_up = np.moveaxis(found.rates, 2, 0)
    rates = {"text_rate": text, "best_rate": best, "runner_up_rate": runner_up}
    sides = {"best_author": verdicts.best, "runner_up": verdicts.runner_up}
    markers = {"marker": found.markers, "view": found.markers, "subject": found.markers}
    return ranked(found.markers != NOBODY, doc_id=texts, weight=found.weights, **markers, **sides, **rates)


def spelled_out(parts: list[Columns], ids: pa.Array, authors: pa.Array, **others: pa.Array) -> pa.Table:
    """The rows with names for numbers, and NULL for NaN."""
    names = {"doc_id": ids, "neighbour_id": ids, "reason": pa.array(REASONS), **others}
    columns = {}
    for column in parts[0]:
        values = np.concatenate([part[column] for part in parts])
        if column.endswith("author") or column == "runner_up":
            columns[column] = looked_up(authors, values)
        elif column == "lacking":
            sizes = (values != NOBODY).sum(axis=1)
            bounds, listed = np.append(0, np.cumsum(sizes)), authors.take(values[values != NOBODY])
            columns[column] = pa.ListArray.from_arrays(bounds, listed, mask=pa.array(sizes == 0))
        elif column in names:
            columns[column] = looked_up(names[column], values)
        else:
            columns[column] = pa.array(values, from_pandas=True)
    return pa.table(columns)


def looked_up(values: pa.Array, numbers: Rows) -> pa.DictionaryArray:
    """Gives values[numbers], with NULL for NOBODY, without copying a string for every row."""
    numbers = numbers.ravel().astype(np.int32)
    if len(values) > 1000 and len(numbers):
        # Parquet writes the whole dictionary into every file.
        used = np.zeros(len(values), bool)
        used[numbers] = True
        values = values.filter(used)
        numbers = np.where(numbers == NOBODY, NOBODY, np.cumsum(used, dtype=np.int32)[numbers] - 1)
    return pa.DictionaryArray.from_arrays(pa.array(numbers, mask=numbers == NOBODY), values, safe=False)


def constant(value: str, n: int) -> pa.DictionaryArray:
    """Makes a column that has one string `n` times."""
    return looked_up(pa.array([value]), np.zeros(n, np.int32))
