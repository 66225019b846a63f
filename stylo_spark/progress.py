"""The package's log, and each stage's progress: a bar at a terminal, plain lines under a scheduler."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

LINE_EVERY_SECONDS = 30

log = logging.getLogger("stylo_spark")

Advance = Callable[[int], None]  # takes how many more tasks have finished


@contextmanager
def logging_to_stderr() -> Iterator[None]:
    """Shows progress on stderr, for programs. In Python, the caller's logging settings decide."""
    handler, level = logging.StreamHandler(), log.level
    if not sys.stderr.isatty():
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%dT%H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def plural(count: int, noun: str) -> str:
    """Writes a count with its noun, as in "1 text" and "2,000 texts"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def stage(name: str, tasks: int | None) -> Iterator[Advance]:
    """Yields a function to call as tasks finish. Their number may be unknown."""
    started = last_line = time.monotonic()
    done = 0

    def advance(more: int) -> None:
        nonlocal done, last_line
        done += more
        bar.update(task, completed=done)
        if not shown and time.monotonic() - last_line >= LINE_EVERY_SECONDS:
            last_line = time.monotonic()
            log.info(f"{name}: {done} of {tasks or 'the'} tasks after {last_line - started:.0f} s")

    shown = sys.stderr.isatty() and log.isEnabledFor(logging.INFO)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, disable=not shown)
    task = bar.add_task(name, total=tasks)
    with bar if shown else nullcontext():
        yield advance
    seconds = time.monotonic() - started
    log.info(
        f"{name}: {plural(tasks or done, 'task')} in {seconds:.1f} s",
        extra={"stage_seconds": {name: seconds}},
    )


def duration(seconds: float) -> str:
    """Writes a time roughly, in seconds, minutes or hours."""
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} hours"
