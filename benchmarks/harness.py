"""What the benchmarks share."""

import csv
import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from stylo_spark.store.sql import connect

os.environ.update(
    SPARK_LOCAL_IP="127.0.0.1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="benchmark",
    AWS_SECRET_ACCESS_KEY="benchmark",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
)

ROOT = Path(__file__).parent.parent
QUICK: dict[str, Any] = {"methods": "whitened", "settings": {"search.queries": "questioned"}}


_missed: list[str] = []


def figure(name: str, value: float, floor: float | None = None, ceiling: float | None = None) -> None:
    """Prints a figure. One that misses its floor or its ceiling, or is NaN, makes `finish` fail."""
    target = (
        f"at least {floor:g}" if floor is not None else f"at most {ceiling:g}" if ceiling is not None else ""
    )
    met = (floor is None or value >= floor) and (ceiling is None or value <= ceiling)
    _missed.extend([] if met else [name])
    print(f"{name:<72}{value:>10.2f}  {target}{'' if met else '  MISSED'}", flush=True)


def finish() -> None:
    """Exits with status 1 if any figure was missed."""
    if _missed:
        sys.exit(f"\nMissed: {'; '.join(_missed)}")


def main(parts: Mapping[str, Callable[[Path, Path], None]]) -> None:
    """Runs the parts that the command line names after DATA, or else all, each with an empty folder."""
    data, *names = (argument for argument in sys.argv[1:] if not argument.startswith("--"))
    for name in names or parts:
        print(f"\n{name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(data), Path(folder))
    finish()


def query(out: Path, sql: str) -> list[tuple[Any, ...]]:
    with connect(str(out)) as connection:
        return connection.sql(sql).fetchall()


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_rows(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as file:
        return list(map(json.loads, file))


def write_rows(path: Path, rows: Iterable[Mapping[str, object]]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def books(data: Path) -> list[dict[str, str]]:
    """The gutenberg set as rows, without Project Gutenberg's headers and licences."""
    from stylo_spark.corpus import Text, read_texts
    from stylo_spark.settings import Input

    return [
        {"id": row["path"], "author": row["author"], "work": row["work"], "text": found.text}
        for row in read_csv(data / "gutenberg/labels.csv")
        for found in read_texts(str(data / "gutenberg/texts" / row["path"]), Input())
        if isinstance(found, Text)
    ]
