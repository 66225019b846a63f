"""The settings and versions needed to repeat each job whose results are shown."""

import json
import re
import shlex
from collections.abc import Iterator

from stylo_spark.report.reader import Json, Reader
from stylo_spark.store.view import PRECEDENCE

PATHS = (
    *(("markers", name) for name in ("function_words", "background", "exclude")),
    ("models", "reference"),
)


def jobs(reader: Reader) -> list[Json]:
    """Each command's latest run, starting with the one whose tables take precedence."""
    latest = {
        row["command"]: row
        for row in reader.records(
            """SELECT run_id, command, corpus, labels, questioned, version, texts, settings, environment,
                strftime(finished_at::TIMESTAMP, '%-d %B %Y, %H:%M UTC') AS finished,
                command IN ('run', 'evaluate')
                    AND count(*) FILTER (command IN ('run', 'evaluate')) OVER () > 1 AS followed
            FROM runs ORDER BY finished_at"""
        )
    }
    for command, job in latest.items():
        job["settings"], job["environment"] = json.loads(job["settings"]), json.loads(job["environment"])
        job["name"] = _name(command)
        job["toml"] = "".join(_toml(job["settings"]))
        job["relative"] = _relative_paths(job["settings"])
        job["line"] = command_line(job, ["--config", f"{command}.toml"])
    return sorted(latest.values(), key=lambda job: (*PRECEDENCE, job["command"]).index(job["command"]))


def command_line(job: Json, options: list[str]) -> str:
    """Writes the command that repeats a row of `runs`, given the options that carry its settings."""
    words = ["stylo-spark", *_name(job["command"]).split(), job["corpus"]]
    words += ["--labels", job["labels"]] if job["labels"] else []
    words += [word for path in job["questioned"] for word in ("--questioned", path)]
    return shlex.join([*words, *options, "--out", "OUT"])


def _name(command: str) -> str:
    return "evaluate --paragraphs" if command == "evaluate-paragraphs" else command


def _relative_paths(settings: Json) -> list[str]:
    """Unlike the corpus, files in the settings are stored as they were typed."""
    paths = (settings.get(section, {}).get(name) for section, name in PATHS)
    return [path for path in paths if path and not re.match(r"(?i)[/~]|\w+:/|none$", path)]


def _toml(settings: Json, prefix: str = "") -> Iterator[str]:
    """TOML spells these values as JSON does. It has no null, which is every such setting's default."""
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _toml(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key} = {json.dumps(value, ensure_ascii=False)}\n"
