"""Whole jobs with default settings, beside release 0.2.0 in the same run.

    python benchmarks/release.py DATA FOLDER [essays books passages paragraphs posts] [--no-spark]

Run it in a git checkout, from which it takes the release. That needs its own dependencies. FOLDER keeps the
archives between runs.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from archives import as_parquet, write_parquet
from archives import passages as random_passages
from harness import ROOT, figure, finish
from measure import BIN, Measured, measure, start_up

RELEASE, NO_SPARK = "de0637b", "--no-spark"
EMPTY_SPARK_JOB = "from pyspark import SparkContext; SparkContext().parallelize(range(2)).map(abs).collect()"


def job(checkout: Path, out: Path, *arguments: object, submit: bool = False, afresh: bool = True) -> Measured:
    if afresh:
        shutil.rmtree(out, ignore_errors=True)
    start = (
        [BIN / "spark-submit", checkout / f"jobs/{arguments[0]}.py"]
        if submit
        else [sys.executable, "-P", "-m", "stylo_spark", arguments[0]]
    )
    return measure("env", f"PYTHONPATH={checkout}", *start, *arguments[1:], "--out", out)


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def compare(work: Path, *arguments: object) -> Measured:
    """Leaves the result of this machine's engine in work/out."""
    released = job(work / "release", work / "out", *arguments).seconds
    size, sparks = megabytes(work / "out"), {}
    if NO_SPARK not in sys.argv:
        sparks["spark-submit"] = job(ROOT, work / "out", *arguments, submit=True).seconds
        sparks["--master local"] = job(ROOT, work / "out", *arguments, "--master", "local[*]").seconds
    (ours := job(ROOT, work / "out", *arguments)).show()
    figure(f"as a share of 0.2.0's {released:.1f} s", ours.seconds / released, ceiling=1)
    ours_size = megabytes(work / "out")
    figure(f"OUT's {ours_size:.0f} MB, as a share of 0.2.0's {size:.0f} MB", ours_size / size, ceiling=1)
    for way, seconds in sparks.items():
        figure(f"what Spark adds, in {way}'s {seconds:.1f} s", seconds - ours.seconds, ceiling=12)
    return ours


def _essays(data: Path) -> list[object]:
    return ["run", data / "federalist/texts", "--labels", data / "federalist/labels.csv"]


def essays(data: Path, folder: Path, work: Path) -> None:
    compare(work, *_essays(data))


def books(data: Path, folder: Path, work: Path) -> None:
    compare(work, "run", data / "gutenberg/texts")


def passages(data: Path, folder: Path, work: Path) -> None:
    (corpus := work / "corpus").mkdir()
    shutil.copy(as_parquet(data, folder, 50_000), corpus)
    first = compare(work, "run", corpus).seconds - start_up()
    for title, ceiling in (("nothing new", 3), ("1% more", 10)):
        (night := job(ROOT, work / "out", "run", corpus, afresh=False)).show()
        share = 100 * (night.seconds - start_up()) / first
        figure(f"a night with {title}, % of the first run, start-up aside", share, ceiling=ceiling)
        write_parquet(corpus / "more.parquet", random_passages(data, 500, seed=1))


def paragraphs(data: Path, folder: Path, work: Path) -> None:
    compare(work, "coauthors", data / "gilded_age/solo", "--questioned", data / "gilded_age/book.txt")


def posts(data: Path, folder: Path, work: Path) -> None:
    compare(work, "run", data / "modern/blogs2000.jsonl")


PARTS = {part.__name__: part for part in (essays, books, passages, paragraphs, posts)}

if __name__ == "__main__":
    data, folder = (Path(path).resolve() for path in sys.argv[1:3])
    with tempfile.TemporaryDirectory() as scratch:
        (release := Path(scratch, "release")).mkdir()
        archive = subprocess.run(
            ["git", "archive", RELEASE], cwd=ROOT, check=True, capture_output=True
        ).stdout
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        # Between them, these compile all the kernels.
        for checkout in (ROOT, release):
            for corpus in (data / "gilded_age/solo", as_parquet(data, folder, 5000)):
                job(checkout, Path(scratch, "out"), "run", corpus)
            job(checkout, Path(scratch, "out"), *_essays(data))
        (empty := Path(scratch, "empty.py")).write_text(EMPTY_SPARK_JOB)
        figure("spark-submit with a job that does nothing, s", measure(BIN / "spark-submit", empty).seconds)
        for name in [each for each in sys.argv[3:] if each != NO_SPARK] or PARTS:
            print(f"\n{name}")
            PARTS[name](data, folder, Path(scratch))
    finish()
