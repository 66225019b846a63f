"""Options that several commands share."""

import atexit
import gc
from enum import StrEnum
from typing import Annotated

from typer import Argument, Context, Option

from stylo_spark.engines.pool import fork_pool
from stylo_spark.engines.worker import import_for_good
from stylo_spark.errors import InputError


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


Corpus = Annotated[
    str, Argument(metavar="CORPUS", help="A folder of texts or a file of rows; local or s3://.")
]
Out = Annotated[str, Option("--out", metavar="OUT", help="Where the tables go; local or s3://.")]
StoredOut = Annotated[str, Argument(metavar="OUT", help="The --out of an earlier run.")]
Labels = Annotated[
    str | None, Option("--labels", metavar="FILE", help="A table of path, author, and perhaps work and pool.")
]
Questioned = Annotated[
    list[str] | None,
    Option("--questioned", metavar="PATH", help="A file or folder of texts to attribute. Repeatable."),
]
Methods = Annotated[
    list[str] | None, Option("--method", metavar="NAME", help="Compute only these methods. Repeatable.")
]
Authors = Annotated[str | None, Option("--authors", metavar="A,B", help="Consider only these candidates.")]
Closed = Annotated[bool, Option("--closed", help="The author is known to be among the candidates.")]
Reference = Annotated[
    str | None, Option("--reference", metavar="OUT", help="The result of a run on comparable writers.")
]
Config = Annotated[str | None, Option("--config", metavar="FILE", help="Settings in TOML.")]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override one setting. Repeatable.")
]
Master = Annotated[
    str | None,
    Option("--master", metavar="URL", help="Run on this Spark. Default: this machine's cores, with no Java."),
]
OutputFormat = Annotated[Format, Option("--format", case_sensitive=False, help="How to print the result.")]
Refit = Annotated[
    bool, Option("--refit", help="Fit the models and search afresh, however little has changed.")
]
Summary = Annotated[str | None, Option("--summary", metavar="FILE", help="Write how the job ended, as JSON.")]
Force = Annotated[bool, Option("--force", help="Go on although texts or labels have been lost.")]

MAIN_JOB = "stylo_spark.pipelines.run"  # importing it loads what the tasks of any job need


def overrides_of(overrides: list[str] | None) -> dict[str, str]:
    """Splits each --set KEY=VALUE into a key and a value."""
    for override in overrides or ():
        if "=" not in override:
            raise InputError(f"--set takes KEY=VALUE, not {override!r}")
    return dict(override.split("=", 1) for override in overrides or ())


def spark_of(context: Context, master: str | None) -> str | bool:
    """Gives the master, or else whether spark-submit started the job. It also starts loading the job."""
    if master is not None and not master.strip():
        raise InputError("--master is empty: give a URL such as local[*], or leave it out")
    atexit.register(gc.freeze)  # or Python's last act would be to look through everything for garbage
    # The scripts in jobs/ say that they were submitted, and then Spark's own settings name the master.
    if master or context.obj:
        import_for_good(MAIN_JOB, "stylo_spark.engines.classic")
    else:
        fork_pool(MAIN_JOB)
    return master or bool(context.obj)
