"""Prints what `evaluate --paragraphs` stored, as the second paper's Tables 1 and 2."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from stylo_spark.cli.output import print_rows
from stylo_spark.cli.summary import after_commit
from stylo_spark.methods.paragraphs.registry import PARAGRAPH_METHODS
from stylo_spark.stages.paragraphs.evaluation import task_name
from stylo_spark.store.results import Result

Figures = dict[tuple[str, str, str | None], dict[str, float]]  # by task, method and author


@after_commit()
def print_contests(result: Result) -> None:
    """Prints the figures of `evaluate --paragraphs`."""
    figures: Figures = defaultdict(dict)
    for row in result.table("metrics").to_pylist():
        figures[row["task"], row["method"], row["author"]][row["metric"]] = row["value"]
    reference, *others = result.state["authors"]
    for paired, authors, title in (
        (False, [reference, *others], "Each author against the rest"),
        (True, others, f"Each author against A, who is {reference}"),
    ):
        for method in reversed(PARAGRAPH_METHODS):
            if (task_name(paired, True), method, None) in figures:
                rows = list(_rows(figures, paired, method, authors))
                neighbours = (
                    ", before neighbours are used" if PARAGRAPH_METHODS[method].uses_neighbours else ""
                )
                print_rows(
                    pa.Table.from_pylist(rows), title=f"{title}: {method}{neighbours}; ten folds by document"
                )
                print()


def _rows(figures: Figures, paired: bool, method: str, authors: Sequence[str]) -> Iterator[dict[str, Any]]:
    for author in (*authors, None):
        own = figures[task_name(paired, True), method, author]
        columns = {"F": "f", "precision": "precision", "recall": "recall"}
        if paired:
            columns |= {f"A's {title}": f"reference_{metric}" for title, metric in columns.items()}
        row = {"author": author or "(mean)"}
        row |= {title: f"{own[metric]:.3f}" if metric in own else "" for title, metric in columns.items()}
        row["F, random folds"] = f"{figures[task_name(paired, False), method, author]['f']:.3f}"
        if author and not paired:
            row["paragraphs"], row["words"] = f"{own['paragraphs']:,.0f}", f"{own['words']:,.0f}"
            row["words each"] = f"{own['words'] / own['paragraphs']:.0f}"
        elif not paired:
            row |= dict.fromkeys(("paragraphs", "words", "words each"), "")
        if PARAGRAPH_METHODS[method].grid:
            row["best transformation"] = "".join(name.partition("chosen: ")[2] for name in own)
        yield row
