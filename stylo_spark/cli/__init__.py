"""The stylo-spark command: arguments in, one call, results out.

A command imports heavy libraries only when it runs.
"""

import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, NoReturn

import typer

from stylo_spark import __version__
from stylo_spark.cli import attribute, check, demo, export, jobs, prune, query, report, text, verify
from stylo_spark.errors import Damaged, InputError, StyloError
from stylo_spark.progress import log, logging_to_stderr
from stylo_spark.shortages import shortages_explained

COMMANDS = (
    demo.demo, jobs.run, jobs.evaluate, jobs.coauthors, jobs.hands, attribute.attribute, verify.verify,
    query.query, report.report, export.export, text.text, check.check, prune.prune,
)  # fmt: skip


def _print_version(asked: bool) -> None:
    if asked:
        print(f"stylo-spark {__version__}")
        raise typer.Exit


def _about(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit."),
    ] = False,
) -> None:
    """Who wrote each text in an archive, how sure that is, and who wrote each paragraph."""


def main(arguments: Sequence[str] | None = None, submitted: bool = False) -> None:
    """Runs the command line. `submitted` says that spark-submit started the command."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_about)
    for command in COMMANDS:
        app.command()(command)
    given = sys.argv[1:] if arguments is None else arguments
    try:
        with logging_to_stderr(), _stopping_on_sigterm(), shortages_explained():
            status = app(
                args=given or ["--help"], prog_name="stylo-spark", standalone_mode=False, obj=submitted
            )
    except Damaged as error:
        _fail(f"{error}; `stylo-spark check` says what to do", error.exit_status)
    except StyloError as error:
        _fail(str(error), error.exit_status)
    except PermissionError as error:
        _fail(f"permission denied: {error.filename or error}", InputError.exit_status)
    except typer.TyperException as error:
        _fail(f"{error.format_message()} See --help.", error.exit_code)
    sys.exit(status if isinstance(status, int) else 0)


@contextmanager
def _stopping_on_sigterm() -> Iterator[None]:
    """A scheduler's SIGTERM unwinds a run as Ctrl-C does, so that it stops and removes its files."""

    def leave(number: int, _: object) -> None:
        log.info("Stopping on SIGTERM")
        sys.exit(128 + number)

    before = signal.signal(signal.SIGTERM, leave)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _fail(message: str, status: int) -> NoReturn:
    print(f"stylo-spark: {' '.join(message.splitlines())}", file=sys.stderr)
    sys.exit(status)
