"""Checks that every engine gives the same tables: python benchmarks/engines.py DATA"""

import math
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness import ROOT, figure, finish, query
from measure import stylo

from stylo_spark.store.tables import SCHEMAS


def run(out: Path, *arguments: object) -> None:
    shutil.rmtree(out, ignore_errors=True)
    stylo(*arguments, "--out", out)


def commands(data: Path) -> dict[str, list[object]]:
    essays = [data / "federalist/texts", "--labels", data / "federalist/labels.csv"]
    novel = [data / "gilded_age/solo", "--questioned", data / "gilded_age/book.txt"]
    return {
        "run on federalist": ["run", *essays],
        "evaluate on federalist": ["evaluate", *essays],
        "run on gilded_age": ["run", *novel],
        "coauthors on gilded_age": ["coauthors", *novel],
        "hands on gilded_age": ["hands", novel[-1]],
    }


def difference(one: Any, other: Any) -> float:
    """The largest difference between two numbers in the same place; infinite for any other."""
    if isinstance(one, float) and isinstance(other, float):
        return 0 if one == other else abs(one - other)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple) and len(one) == len(other):
        return max(map(difference, one, other), default=0)
    return 0 if one == other else math.inf


def contents(out: Path) -> list[Any]:
    return [query(out, f"FROM {name} ORDER BY ALL") for name in SCHEMAS if name != "runs"]


@contextmanager
def masters(work: Path) -> Iterator[dict[str, str]]:
    sys.path.append(str(ROOT))
    from deploy.servers import connect_server, standalone

    os.environ["PYSPARK_PYTHON"] = sys.executable
    with standalone(work / "standalone", os.environ) as cluster, connect_server(work / "connect") as server:
        yield {"local Spark": "local[*]", "the standalone cluster": cluster, "Spark Connect": server}


def tables(data: Path, work: Path) -> None:
    out = work / "out"
    with masters(work) as engines:
        for name, command in commands(data).items():
            run(out, *command)
            ours = contents(out)
            for engine, master in engines.items():
                run(out, *command, "--master", master)
                figure(f"{name}: on {engine}, in 1e-6", 1e6 * difference(ours, contents(out)), ceiling=0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        tables(Path(sys.argv[1]).resolve(), Path(folder))
    finish()
