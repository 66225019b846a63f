"""Time and memory on large archives, beside bare float32 products timed in the same run.

    python benchmarks/scale.py DATA FOLDER [small words half_million questioned authors workers skew]

FOLDER keeps the archives between runs, and needs 10 GB.
"""

import os
import shutil
import sys
import tempfile
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
from archives import ROW_GROUP, as_files, as_parquet, passages, write_parquet
from harness import ROOT, figure, finish
from measure import Measured, bare_products, start_up, stylo

from stylo_spark.methods.distances.kld import KldOptions
from stylo_spark.store.sql import connect

WORDS = ("--method", "kld-words")
FUNCTION_WORDS = 363


def run(title: str, corpus: Path, out: Path, *options: str) -> Measured:
    start_up()
    print(f"  {title}")
    found = stylo("run", corpus, "--out", out, *options)
    found.show()
    return found


def largest_process(found: Measured) -> float:
    return max(size for role, size in found.memory.items() if role != "all")


def brute_force(out: Path, sample: int = 200) -> None:
    """Works a sample of rows in float64 from `markers` and `background`, against every text."""
    with connect(str(out)) as connection:
        connection.execute(
            "CREATE TABLE d AS SELECT doc_id, work, row_number() OVER (ORDER BY doc_id) - "
            "1 AS i FROM documents"
        )
        connection.execute(
            "CREATE TABLE b AS SELECT *, row_number() OVER (ORDER BY marker) - 1 AS j FROM background"
        )
        ids, works = connection.sql("SELECT doc_id, work FROM d ORDER BY i").fetchnumpy().values()
        (background,) = connection.sql("SELECT probability FROM b ORDER BY j").fetchnumpy().values()
        i, j, count = (
            connection.sql("SELECT i, j, count FROM markers JOIN d USING (doc_id) JOIN b USING (marker)")
            .fetchnumpy()
            .values()
        )
        chosen = np.random.default_rng(0).choice(len(ids), sample, replace=False)
        stored = connection.execute(
            "SELECT doc_id, list(neighbour_id ORDER BY rank), list(distance ORDER BY rank) FROM neighbours "
            "WHERE doc_id IN (SELECT unnest(?)) GROUP BY 1", [ids[chosen].tolist()]
        ).fetchall()  # fmt: skip
        ((rows,),) = connection.sql("SELECT count(*) FROM neighbours").fetchall()
    models = np.zeros((len(ids), len(background)))
    models[i, j] = count
    rates = models[chosen] / models[chosen].sum(axis=1, keepdims=True)
    models += KldOptions().mu * background
    models /= models.sum(axis=1, keepdims=True)
    distances = (rates * np.log2(rates.clip(1e-300))).sum(axis=1, keepdims=True) - rates @ np.log2(
        models, out=models
    ).T

    same, error, lists = 0, 0.0, {row[0]: row[1:] for row in stored}
    for text, row in zip(chosen, distances, strict=True):
        row[works == works[text]] = np.inf
        nearest = np.argsort(row, kind="stable")[:10]
        same += ids[nearest].tolist() == lists[ids[text]][0]
        error = max(error, np.abs(row[nearest] - lists[ids[text]][1]).max())
    figure("neighbours a text", rows / len(ids), 10)
    figure(f"of {sample} sampled lists, equal to brute force", same, sample)
    figure("largest error, in 1e-12 bits", error * 1e12, ceiling=1e6)


def small(data: Path, folder: Path, work: Path) -> None:
    run("5,000 passages as Parquet", as_parquet(data, folder, 5000), work / "rows")
    run("5,000 passages as files", as_files(data, folder, 5000), work / "files")


def words(data: Path, folder: Path, work: Path) -> None:
    found = run("100,000 passages, kld-words", as_parquet(data, folder, 100_000), work, *WORDS)
    figure("bare products, s", bare := bare_products(100_000, 100_000, FUNCTION_WORDS))
    figure(
        "the run, start-up aside, as a multiple of them",
        (found.seconds - start_up()) / bare,
        ceiling=2.5,
    )
    brute_force(work)


def half_million(data: Path, folder: Path, work: Path) -> None:
    tenth = run("50,000 passages, kld-words", as_parquet(data, folder, 50_000), work / "tenth", *WORDS)
    found = run("500,000 passages, kld-words", as_parquet(data, folder, 500_000), work / "all", *WORDS)
    figure("bare products, s", bare := bare_products(500_000, 500_000, FUNCTION_WORDS))
    figure("the run, as a multiple of them", found.seconds / bare, ceiling=1.7)
    figure("largest process, GB", largest_process(found), ceiling=4)
    figure("growth of counting time", found.stages["count"] / tenth.stages["count"], ceiling=11)
    figure("growth of driver memory", found.memory["driver"] / tenth.memory["driver"], ceiling=2)
    brute_force(work / "all")


def questioned(data: Path, folder: Path, work: Path) -> None:
    drivers = []
    for n in (50_000, 500_000):
        rows = pq.read_table(as_parquet(data, folder, n))
        known = pc.if_else(np.arange(n) % 100 > 0, rows["author"], None)
        pq.write_table(rows.set_column(1, "author", known), corpus := work / f"{n}.parquet", ROW_GROUP)
        del rows
        title = f"{n:,} passages, every method, searching for the {n // 100:,} questioned"
        found = run(title, corpus, work / str(n), "--set", "search.queries=questioned")
        drivers.append(found.memory["driver"])
    figure("the driver's memory for each further text, kB", (drivers[1] - drivers[0]) / 0.45, ceiling=1)
    figure("minutes", found.seconds / 60, ceiling=15)
    figure("largest process, GB", largest_process(found), ceiling=3)


def authors(data: Path, folder: Path, work: Path) -> None:
    """The names are dealt out in turn, so the archives differ in nothing but their number of authors."""
    rows, n, found = pq.read_table(as_parquet(data, folder, 200_000)), np.arange(200_000), {}
    for count in (55, 2000, 20_000):
        names = pc.if_else(n % 100 > 0, pc.cast(np.cumsum(n % 100 > 0) % count, "string"), None)
        pq.write_table(rows.set_column(1, "author", names), corpus := work / "rows.parquet", ROW_GROUP)
        title = f"200,000 passages by {count:,} authors, every method, searching for the 2,000 questioned"
        found[count] = run(title, corpus, work / "out", "--set", "search.queries=questioned")
        shutil.rmtree(work / "out")
        figure("the driver, GB", found[count].memory["driver"])
        figure("largest process, GB", largest_process(found[count]), ceiling=3)
    figure("by 20,000 authors, as a multiple of by 55", found[20_000].seconds / found[55].seconds, ceiling=2)


def workers(data: Path, folder: Path, work: Path) -> None:
    sys.path.append(str(ROOT))
    from deploy.servers import standalone

    for count in (1, 2):
        (home := work / str(count)).mkdir()
        with standalone(home / "spark", dict(os.environ), count) as master:
            title = f"50,000 passages, kld-words, on a standalone cluster of {count} one-core workers"
            run(title, as_parquet(data, folder, 50_000), home / "out", *WORDS, "--master", master)


def skew(data: Path, folder: Path, work: Path) -> None:
    n = 20_000
    huge = {
        "id": "huge",
        "author": "Huge",
        "text": " ".join(row["text"] for row in passages(data, 37_000, seed=2)),
    }
    cases = {
        f"one {len(huge['text']) / 1e6:.0f} MB text": chain([huge], passages(data, n)),
        "one author with half": (
            row | {"author": "Half"} if i % 2 else row for i, row in enumerate(passages(data, n))
        ),
    }
    for number, (name, rows) in enumerate(cases.items()):
        found = run(
            f"{n:,} passages, every method, {name}",
            write_parquet(work / f"{number}.parquet", rows),
            work / str(number),
        )
        figure("largest process, GB", largest_process(found), ceiling=4)


PARTS = {part.__name__: part for part in (small, words, half_million, questioned, authors, workers, skew)}

if __name__ == "__main__":
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    figure("start-up, s", start_up())
    for name in sys.argv[3:] or PARTS:
        print(f"\n{name}")
        with tempfile.TemporaryDirectory(dir=sys.argv[2]) as scratch:
            PARTS[name](Path(sys.argv[1]), Path(sys.argv[2]), Path(scratch))
    finish()
