"""The report's size, time and memory on made-up tables of a large archive.

python benchmarks/report_size.py [--texts 500000] [--authors 10000] [--methods 7] [--keep OUT]
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stylo_spark.configuration import read_settings
from stylo_spark.methods.distances.registry import METHODS
from stylo_spark.store.parquet import TableWriter
from stylo_spark.store.runs import begin_run

TABLES = (
    "documents",
    "verdicts",
    "candidates",
    "neighbours",
    "votes",
    "evidence",
    "styles",
    "metrics",
    "rejects",
)
TOP, TEXTS_A_FILE, MAPPED, AXES = 10, 25_000, 1000, 50


class Archive:
    """A tenth of the texts are questioned, and the best author is the wrong one for a fifth of the rest."""

    def __init__(self, texts: int, authors: int, methods: int) -> None:
        self.random = random = np.random.default_rng(0)
        self.methods = list(METHODS)[:methods]
        self.ids = pa.array([f"letters/box-{n // 500:04}/{random.bytes(6).hex()}.txt" for n in range(texts)])
        self.names = pa.array([f"Correspondent {n:05}" for n in range(authors)])
        self.markers = pa.array([f"word{n}" for n in range(3000)])
        self.truth = random.permutation(texts) % authors
        self.labels = self.names.take(pa.array(self.truth, mask=random.random(texts) < 0.1))

    def any_of(self, values: pa.Array, n: int) -> pa.Array:
        return values.take(self.random.integers(len(values), size=n))

    def write_texts(self, tables: TableWriter, part: int, texts: np.ndarray) -> None:
        random, n = self.random, len(texts)
        ids, labels, nothing = self.ids.take(texts), self.labels.take(texts), pa.nulls(n)
        best = pc.if_else(
            random.random(n) < 0.8, self.names.take(self.truth[texts]), self.any_of(self.names, n)
        )
        probability = random.beta(3, 1, n)
        named = probability >= 0.8
        documents = {
            "doc_id": ids, "author": labels, "work": ids, "words": random.integers(300, 900, n),
            "sha256": nothing, "source": ids, "encoding": nothing, "metadata": nothing,
            "language": nothing, "pool": nothing,
            "duplicate_of": pc.if_else(random.random(n) < 0.01, self.any_of(self.ids, n), None),
            "shared_words": 250 * (random.random(n) < 0.01),
        }  # fmt: skip
        verdicts = {
            "doc_id": ids, "known_author": labels, "best_author": best, "probability": probability,
            "author": pc.if_else(named, best, None),
            "reason": pc.if_else(named, None, "too close to call: more than one candidate fits"),
            "runner_up": self.any_of(self.names, n), "runner_up_probability": (1 - probability) / 2,
            "stranger_probability": (1 - probability) / 3, "closed_probability": probability,
            "label_suspect": pc.and_(named, pc.not_equal(best, labels).fill_null(False)),
            "lacking": nothing,
        }  # fmt: skip
        ranked = {"doc_id": self.ids.take(texts.repeat(TOP)), "rank": np.tile(np.arange(1, TOP + 1), n)}
        evidence = ranked | {"marker": self.any_of(self.markers, n * TOP)}
        evidence |= {name: pa.nulls(n * TOP) for name in ("best_author", "runner_up", "view", "subject")}
        evidence |= {
            name: random.random(n * TOP) for name in ("weight", "text_rate", "best_rate", "runner_up_rate")
        }
        for name, columns in (("documents", documents), ("verdicts", verdicts), ("evidence", evidence)):
            tables.write(name, part, columns)
        for number, method in enumerate(self.methods, part * len(self.methods)):
            rows = ranked | {
                "method": pa.repeat(method, n * TOP),
                "distance": np.sort(random.random((n, TOP))).ravel(),
            }
            others = random.integers(len(self.ids), size=n * TOP)
            tables.write("candidates", number, rows | {"author": self.any_of(self.names, n * TOP)})
            nearest = {"neighbour_id": self.ids.take(others), "neighbour_author": self.labels.take(others)}
            tables.write("neighbours", number, rows | nearest)
            vote = {"method": pa.repeat(method, n), "confidence": pa.repeat("high", n)}
            tables.write("votes", number, vote | {"doc_id": ids, "author": best})

    def write_summaries(self, tables: TableWriter) -> None:
        mapped = self.ids.take(self.random.permutation(len(self.ids))[:MAPPED])
        coordinates = self.random.normal(size=(len(mapped), AXES)).tolist()
        tables.write(
            "styles", 0, {"doc_id": mapped, "coordinates": coordinates, "spread": [AXES] * len(mapped)}
        )
        counts = pc.value_counts(self.labels.drop_null()).to_pylist()
        sizes = [(None, len(self.labels.drop_null())), *((each["values"], each["counts"]) for each in counts)]
        metrics = [
            {
                "task": "attribution",
                "method": method,
                "author": author,
                "metric": "accuracy",
                "value": 0.8,
                "n": n,
            }
            for method in self.methods
            for author, n in sizes
        ]
        tables.write("metrics", 0, pa.Table.from_pylist(metrics))
        reject = {"reason": "scanned", "detail": "it has pictures of pages but no text; run OCR on it first"}
        rejects = [reject | {"source": f"scans/{n}.pdf"} for n in range(len(self.ids) // 100 + 1)]
        tables.write("rejects", 0, pa.Table.from_pylist(rejects))


def build(out: str, texts: int, authors: int, methods: int) -> None:
    archive = Archive(texts, authors, methods)
    with begin_run(out, "run", corpus="s3://archive/letters", settings=read_settings()) as run:
        for part, start in enumerate(range(0, texts, TEXTS_A_FILE)):
            archive.write_texts(run.tables, part, np.arange(start, min(texts, start + TEXTS_A_FILE)))
        archive.write_summaries(run.tables)
        run.commit(tables=TABLES, texts=texts, texts_counted=texts)


def measure(out: str) -> None:
    started = time.monotonic()
    command = subprocess.Popen(
        [sys.executable, "-m", "stylo_spark", "report", out], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(command.pid, 0)
    if status:
        sys.exit("the report failed")
    seconds, page = time.monotonic() - started, Path(out, "report.html").read_bytes()
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        f"{len(page) / 1e6:.1f} MB in {seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU), "
        f"peak memory {peak / 1e6:.0f} MB"
    )
    (data,) = re.findall(rb'<script type="application/json" id="data">(.*?)</script>', page)
    for sentence in json.loads(data)["omissions"]:
        print(" ", sentence)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", type=int, default=500_000)
    parser.add_argument("--authors", type=int, default=10_000)
    parser.add_argument("--methods", type=int, default=7, choices=range(1, 8))
    parser.add_argument("--keep", metavar="OUT", help="write the tables and the page here, and keep them")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        out = given.keep or temporary
        # In another process, because a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(build, out, given.texts, given.authors, given.methods).result()
        measure(out)


if __name__ == "__main__":
    main()
