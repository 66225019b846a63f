"""Verdicts on blogs, mail, commits and articles with default settings, beside a linear SVM.

python benchmarks/modern.py DATA [blogs50 blogs200 blogs2000 mail200 commits articles] [--no-svm]
"""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from harness import QUICK, figure, main, read_rows
from measure import stylo

import stylo_spark

FLOORS = {"blogs50": 81, "blogs200": 66, "blogs2000": 43, "mail200": 33, "commits": 38, "articles": 65}
NO_SVM = "--no-svm"


def svm_accuracy(rows: list[dict[str, str]]) -> float:
    """Of what a data engineer would write, on the same known and questioned texts."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.svm import LinearSVC

    known, asked = [row for row in rows if row["author"]], [row for row in rows if not row["author"]]
    grams = partial(TfidfVectorizer, sublinear_tf=True)
    characters = grams(analyzer="char", ngram_range=(2, 4), lowercase=False, max_features=60_000)
    svm = make_pipeline(make_union(characters, grams(ngram_range=(1, 2), max_features=30_000)), LinearSVC())
    svm.fit([row["text"] for row in known], [row["author"] for row in known])
    return float(
        np.mean(svm.predict([row["text"] for row in asked]) == [row["true_author"] for row in asked])
    )


def attribution(name: str, data: Path, work: Path) -> None:
    corpus = data / f"modern/{name}.jsonl"
    rows, started = read_rows(corpus), time.perf_counter()
    result = stylo_spark.run(corpus, work / "python", **QUICK)
    seconds, verdicts = time.perf_counter() - started, result.table("verdicts").to_pylist()
    by_id = {row["doc_id"]: row for row in verdicts}
    # A text that was rejected counts as wrong.
    asked = [(by_id.get(row["id"], {}), row["true_author"]) for row in rows if not row["author"]]
    right = np.array([row.get("best_author") == true for row, true in asked])
    named = np.array([bool(row.get("author")) for row, _ in asked])
    figure(f"best author right, % of {len(asked):,}, in {seconds:.0f} s", 100 * right.mean(), FLOORS[name])
    figure("named rightly, %", 100 * (named & right).mean(), 100 / 3 if name == "blogs200" else None)
    figure("right, % of those named", 100 * right[named].mean(), 90)
    edition = np.mean([(row["reason"] or "").startswith("depends on the edition") for row in verdicts])
    figure("declined for their edition, % of all texts", 100 * edition, ceiling=0.5)
    if name != "blogs2000" and NO_SVM not in sys.argv:
        started, accuracy = time.perf_counter(), svm_accuracy(rows)
        figure(f"the linear SVM, in {(theirs := time.perf_counter() - started):.0f} s", 100 * accuracy)
        options = "--method", "whitened", "--set", "search.queries=questioned"
        command = stylo("run", corpus, "--out", work / "command", *options).seconds
        for door, ours in (("Python", seconds), ("the command", command)):
            title = f"our {ours:.1f} s from {door}, as a share of its"
            figure(title, ours / theirs, ceiling=0.5 if "blogs" in name else None)


PARTS = {name: partial(attribution, name) for name in FLOORS}

if __name__ == "__main__":
    main(PARTS)
