"""Plays nights of random edits and troubles on a real S3 server, and compares each commit with a fresh run.

After each night, deltalake reads the tables at their fixed addresses, with no code of ours.

python -m benchmarks.soak [NIGHTS] [SEED]      from the project's root; it needs SeaweedFS's `weed`
"""

import json
import logging
import os
import random
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import stylo_spark
from benchmarks.harness import figure
from deploy.servers import seaweedfs
from stylo_spark.pipelines.run import TABLES
from stylo_spark.store import files
from stylo_spark.store.damage import check
from stylo_spark.store.manifest import read_manifest
from stylo_spark.store.pruning import prune
from stylo_spark.store.tables import SCHEMAS
from tests.corpora import SMALL, SMALL_SETTINGS, library, prose, rows, tables
from tests.delta_reader import delta_rows, delta_tables, versions
from tests.s3_proxy import FaultyProxy

CORPUS, OUT, ROWS, MAIL = "s3://soak/corpus", "s3://soak/out", "letters.jsonl", "Ames/sent.mbox"
OTHERS, REFERENCE = "s3://soak/others", "s3://soak/reference"
AUTHORS = ("Ames", "Brook", "Cole", "Dunn")
METHODS = ["whitened", "burrows", "kld-words", "kld-mixed"]
EDITS = (
    "add", "add", "edit", "remove", "rename", "relabel", "copy", "quote", "spoil", "add row", "drop row",
    "add message", "drop message",
)  # fmt: skip
TROUBLES = ("none", "overwrite", "kill", "kill among the logs", "S3 errors", "damage")
WORDS = 500
MESSAGE = "From ames Sun Mar  1 10:00:00 2020\nFrom: ames@example.org\nMessage-ID: <{key}@ames>\n\n{text}\n"

# docs/nightly.md promises these on every night, and all the others after --refit.
ALWAYS = ["documents", "rejects", "notices", "markers", "background"] + [
    f"(FROM {name} WHERE method LIKE 'kld-%')"
    for name in ("neighbours", "votes", "candidates", "verifications", "metrics")
]
AFTER_REFIT = [name for name in TABLES if name != "changes"]
SHOWN = [name for name in SCHEMAS if name != "runs"]


class Soak:
    def __init__(self, proxy: FaultyProxy, endpoint: str, seed: int) -> None:
        self.proxy, self.endpoint, self.random = proxy, endpoint, random.Random(seed)
        self.texts: dict[str, str] = library(AUTHORS, 6, WORDS)
        self.rows = {f"row {n}": (name, prose(name, f"row {n}", WORDS)) for n, name in enumerate(AUTHORS)}
        self.mail = {f"first-{n}": prose("Ames", f"message {n}", WORDS) for n in range(3)}
        self.others = library([f"Other {n}" for n in range(8)], 2, 800)
        self.vocabulary = 0  # the reference's
        self.uploaded: dict[str, str] = {}
        # As of the last commit: the reference's settings and texts, and the mail.
        self.used_reference: tuple[int, int] | None = None
        self.used_mail: dict[str, str] = {}
        self.changes: dict[str, list] = {}  # of each commit that has not been pruned
        self.lately: dict[str, list] = {}  # each table's rows at every commit that its log may still show
        self.tally: Counter[str] = Counter()

    def edit(self, label: str) -> None:
        texts, choose = self.texts, self.random.choice
        name, author, folder = choose(sorted(texts)), choose(AUTHORS), choose([*AUTHORS, "questioned"])
        fresh, new = prose(author, label, WORDS), f"{choose([author, 'questioned'])}/{label}.txt"
        match choose(EDITS) if len(texts) < 50 else "remove":
            case "add":
                texts[new] = fresh
            case "edit":
                texts[name] = fresh
            case "remove" if len(texts) > 20:
                del texts[name]
            case "rename":
                texts[f"{name.partition('/')[0]}/{label}.txt"] = texts.pop(name)
            case "relabel":
                texts[f"{folder}/{label}.txt"] = texts.pop(name)
            case "copy":
                texts[new] = texts[name]
            case "quote":
                texts[new] = fresh + texts[name][:2000]
            case "spoil":
                texts[name] = ""
            case "add row":
                self.rows[label] = author, fresh
            case "drop row" if len(self.rows) > 1:
                del self.rows[choose(sorted(self.rows))]
            case "add message":
                self.mail[label] = prose("Ames", label, WORDS)
            case "drop message" if len(self.mail) > 2:
                del self.mail[choose(sorted(self.mail))]

    def change_reference(self, label: str) -> None:
        """Runs it again, with other settings or with two more texts."""
        if not self.vocabulary or self.random.random() < 0.5:
            self.vocabulary += 5
        else:
            self.others |= {f"{label}/{n}.txt": prose(label, n, 800) for n in range(2)}
        for name, text in self.others.items():
            files.write(f"{OTHERS}/{name}", text.encode())
        settings = {"models.vocabulary": 100 + self.vocabulary}
        stylo_spark.run(OTHERS, REFERENCE, methods="whitened", settings=settings, refit=True)
        prune(REFERENCE, keep=1, grace_days=0)

    def spoil_a_message(self) -> None:
        """A run without `force` must refuse that loss."""
        name = self.random.choice([name for name, text in self.mail.items() if text])
        self.mail[name] = ""
        self.upload()
        try:
            self.job(OUT)
        except stylo_spark.InputError as error:
            self.tally["unguarded"] += "no longer be read" not in str(error)
        else:
            self.tally["unguarded"] += 1
        self.tally["spoilt mail: tried without --force"] += 1

    def upload(self) -> None:
        lines = (json.dumps({"id": key, "author": by, "text": text}) for key, (by, text) in self.rows.items())
        mail = (MESSAGE.format(key=key, text=text) for key, text in self.mail.items())
        wanted = self.texts | {ROWS: "\n".join(lines), MAIL: "".join(mail)}
        files.remove([f"{CORPUS}/{name}" for name in self.uploaded.keys() - wanted.keys()])
        for name, text in wanted.items() - self.uploaded.items():
            files.write(f"{CORPUS}/{name}", text.encode())
        self.uploaded = wanted

    def night(self, number: int) -> None:
        if self.mail == self.used_mail and any(self.mail.values()) and self.random.random() < 0.15:
            self.spoil_a_message()
        if not number or self.random.random() < 0.15:
            self.change_reference(f"night {number}")
        for change in range(self.random.randrange(4)):
            self.edit(f"{number}-{change}")
        self.upload()
        trouble, refit = self.random.choice(TROUBLES) if number else "none", self.random.random() < 0.25
        before = read_manifest(OUT).run_id
        shown = tables(OUT, AFTER_REFIT) if before else {}
        try:
            self.run(trouble, refit)
        except stylo_spark.StyloError:
            if trouble != "overwrite":
                raise
        finally:
            self.proxy.script, self.proxy.rate = None, 0
        self.upload()
        if (run_id := read_manifest(OUT).run_id) == before:
            self.tally[f"{trouble}: kept the previous result"] += 1
            self.tally["wrong"] += tables(OUT, AFTER_REFIT) != shown
        else:
            self.tally[f"{trouble}: committed"] += 1
            # Another reference means new models, as --refit does.
            reference = self.vocabulary, len(self.others)
            self.compare(AFTER_REFIT if refit or reference != self.used_reference else ALWAYS)
            self.used_reference = reference
            self.used_mail = dict(self.mail)
            self.changes[str(run_id)] = tables(OUT, ["changes"])["changes"]
        self.read_as_delta(killed=trouble.startswith("kill"))
        if self.random.random() < 0.2:
            prune(OUT, keep=(keep := self.random.choice([1, 3])), grace_days=0)
            self.changes = dict(list(self.changes.items())[-keep:])
            self.read_as_delta(killed=False)

    def read_as_delta(self, killed: bool) -> None:
        """Only a kill may leave a table behind, whole, and then `check` must name it."""
        with patch.dict(os.environ, AWS_ENDPOINT_URL=self.endpoint):
            shown, current = delta_tables(OUT, SHOWN), tables(OUT, SHOWN)
            wrong = [name for name in SHOWN if shown[name] != current[name]]
            if lags := killed and bool(read_manifest(OUT).unlogged):
                self.tally["Delta tables: left behind by a kill"] += bool(wrong)
                named = {fault.file for fault in check(OUT)[1]}
                wrong = [
                    name
                    for name in wrong
                    if f"tables/{name}/_delta_log" not in named or shown[name] not in self.lately[name]
                ]
            else:
                numbers = versions(OUT, "changes")
                wrong += [
                    f"changes of {run_id}"
                    for run_id, changes in self.changes.items()
                    if run_id not in numbers or delta_rows(OUT, "changes", numbers[run_id]) != changes
                ]
                if delta_rows(OUT, "runs", columns="run_id") != rows(
                    OUT, "SELECT run_id FROM runs ORDER BY 1"
                ):
                    wrong.append("runs")
        if wrong:
            print("Differs for a Delta reader:", *wrong, flush=True)
        self.tally["misread"] += bool(wrong)
        self.lately = {name: [*(self.lately[name] if lags else []), current[name]] for name in SHOWN}

    def job(self, out: str, refit: bool = False, force: bool = False) -> None:
        stylo_spark.run(
            CORPUS,
            out,
            methods=METHODS,
            settings=SMALL_SETTINGS,
            reference=REFERENCE,
            refit=refit,
            force=force,
        )

    def run(self, trouble: str, refit: bool) -> None:
        """With `force`, since the edits spoil texts on purpose."""
        if trouble.startswith("kill"):
            return self.kill(refit, among_logs=trouble != "kill")
        if trouble == "overwrite":
            self.proxy.script = self.overwrite
        elif trouble == "S3 errors":
            self.proxy.rate = 0.03
        elif trouble == "damage":
            self.damage()
        self.job(OUT, refit, force=True)

    def overwrite(self, method: str, path: str, _: Mapping[str, str]) -> None:
        """Just before it is read. The next upload restores it, and with it its ETag."""
        if method == "GET" and (name := path.removeprefix("/soak/corpus/")) in self.uploaded:
            self.proxy.script, self.uploaded[name] = None, prose("Intruder", name, WORDS)
            files.write(f"{CORPUS}/{name}", self.uploaded[name].encode())

    def kill(self, refit: bool, among_logs: bool) -> None:
        command = [sys.executable, "-m", "stylo_spark", "run", CORPUS, "--out", OUT, "--force", *SMALL]
        command += [f"--method={name}" for name in METHODS] + ["--reference", REFERENCE] + ["--refit"] * refit
        writes = iter(range(self.random.randrange(1, 15 if among_logs else 90), -1, -1))

        def countdown(method: str, path: str, *_: object) -> None:
            if method == "PUT" and (not among_logs or "/_delta_log/" in path) and not next(writes, 0):
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

        self.proxy.script = countdown
        process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, process_group=0
        )
        if process.wait() not in (0, -signal.SIGKILL):
            raise subprocess.CalledProcessError(process.returncode, command)

    def damage(self) -> None:
        for entry in self.random.sample(sorted(files.walk(f"{OUT}/cache")), 3):
            data, place = bytearray(files.read(entry.url)), self.random.randrange(max(1, entry.size))
            if (kind := self.random.choice(["flip", "cut", "delete"])) == "delete" or not data:
                files.remove([entry.url])
            else:
                data[place] ^= 1 << self.random.randrange(8)
                files.write(entry.url, bytes(data[:place] if kind == "cut" else data))

    def compare(self, names: list[str]) -> None:
        with tempfile.TemporaryDirectory() as fresh:
            self.job(fresh)
            expected = tables(fresh, names)
        if wrong := [name for name, found in tables(OUT, names).items() if found != expected[name]]:
            print("Differs from a fresh run:", *wrong, flush=True)
        self.tally["wrong"] += bool(wrong)
        sources = rows(OUT, "SELECT source FROM documents UNION ALL SELECT source FROM rejects")
        inputs = Counter(
            f"{CORPUS}/{name}" for name in [*self.texts, *[ROWS] * len(self.rows), *[MAIL] * len(self.mail)]
        )
        found = Counter(source.partition(", message")[0] for (source,) in sources)
        self.tally["unaccounted"] += found != inputs


def main(nights: int = 200, seed: int = 0) -> None:
    logging.getLogger("stylo_spark").setLevel(logging.ERROR)
    with (
        tempfile.TemporaryDirectory() as folder,
        seaweedfs(Path(folder, "s3"), "soak") as variables,
        FaultyProxy(int(variables["AWS_ENDPOINT_URL"].rpartition(":")[2]), seed) as proxy,
    ):
        os.environ.update(variables, AWS_ENDPOINT_URL=proxy.endpoint)
        soak = Soak(proxy, variables["AWS_ENDPOINT_URL"], seed)
        for number in range(nights):
            soak.night(number)
            print(f"night {number + 1}", end="\r", file=sys.stderr)
    for outcome in sorted(name for name in soak.tally if ":" in name):
        figure(outcome, soak.tally[outcome])
    figure("nights that showed a wrong table", soak.tally["wrong"], ceiling=0)
    figure("times that a Delta reader saw wrong rows", soak.tally["misread"], ceiling=0)
    figure("losses of mail that were not refused", soak.tally["unguarded"], ceiling=0)
    figure("commits that did not account for every input", soak.tally["unaccounted"], ceiling=0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
