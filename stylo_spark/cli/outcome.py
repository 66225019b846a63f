"""--summary: how a job ended, as JSON for a scheduler."""

import json
import logging
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from stylo_spark.errors import InputError, StyloError
from stylo_spark.progress import log

if TYPE_CHECKING:
    from stylo_spark.store.results import Result

FORMAT_VERSION = 1


class _StageTimes(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.seconds: dict[str, float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        for name, seconds in getattr(record, "stage_seconds", {}).items():
            self.seconds[name] = round(self.seconds.get(name, 0) + seconds, 3)


def recorded(path: str | None, job: "Callable[[], Result]") -> "Result":
    """Runs the job and, given a path, writes there how it ended, as JSON."""
    if path is None:
        return job()
    from stylo_spark.store import files

    url, started, stages = files.absolute(path), time.monotonic(), _StageTimes()

    def write(about: dict[str, Any]) -> None:
        times = {"seconds": round(time.monotonic() - started, 3), "stages": stages.seconds}
        files.write(url, json.dumps({"format_version": FORMAT_VERSION, **about, **times}, indent=1).encode())

    # A job that is killed must not leave last night's outcome in place.
    write(outcome := {"outcome": "running"})
    log.addHandler(stages)
    try:
        result = job()
        outcome = {"outcome": "committed"}
        outcome |= _figures(result)
        return result
    except BaseException as error:
        if outcome["outcome"] == "running":
            outcome = _failure(error)
        raise
    finally:
        log.removeHandler(stages)
        try:
            write(outcome)
        except (StyloError, OSError) as error:
            log.warning(f"There is no summary: {error}")


def _failure(error: BaseException) -> dict[str, Any]:
    if not isinstance(error, Exception):
        return {"outcome": "stopped"}
    refused = isinstance(error, InputError | PermissionError)
    # Another library's message might quote keys.
    message = str(error) if isinstance(error, StyloError | PermissionError) else type(error).__name__
    return {"outcome": "refused" if refused else "failed", "error": message}


def _figures(result: "Result") -> dict[str, Any]:
    def tally(table: str, column: str) -> dict[str, int]:
        counts = result.table(table, [column])[column].value_counts().to_pylist()
        return {each["values"]: each["counts"] for each in counts}

    return {
        "command": result.command,
        "run_id": result.run_id,
        "texts": result.texts,
        "texts_counted": result.table("runs", ["texts_counted"])["texts_counted"][-1].as_py(),
        "rejects": tally("rejects", "reason"),
        "changes": tally("changes", "change"),
    }
