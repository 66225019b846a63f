"""What reading mail costs, and what a job asks of S3. It needs SeaweedFS's `weed` on PATH.

python benchmarks/transfers.py DATA [mailbox objects nights] [--files]

--files lists the requests of each night by the kind of file.
"""

import math
import os
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from email.message import EmailMessage
from functools import partial
from html import escape
from pathlib import Path
from urllib.parse import unquote

import psutil
from archives import passages
from harness import ROOT, figure, main, read_rows, write_rows
from measure import stylo

from stylo_spark.corpus import Text, find_sources, read_sources
from stylo_spark.engines.choice import start_engine
from stylo_spark.settings import Input
from stylo_spark.stages.ingest.reading import source_tasks
from stylo_spark.store import files
from stylo_spark.store.threads import side_by_side

sys.path.append(str(ROOT))
from deploy.servers import seaweedfs, standalone
from tests.s3_proxy import FaultyProxy

OBJECTS, OBJECT_CHARACTERS, DELAY_SECONDS = 1000, 2000, 0.03
Row = dict[str, str]


def as_mail(row: Row) -> bytes:
    message = EmailMessage()
    message["From"], message["To"] = "writer@example.org", "list@example.org"
    message["Date"], message["Subject"] = "Mon, 2 Mar 2026 09:00:00 +0000", row["id"]
    message.set_content(row["text"])
    return bytes(message)


FORMATS: dict[str, Callable[[Row], bytes]] = {
    "txt": lambda row: row["text"].encode(),
    "eml": as_mail,
    "md": lambda row: row["text"].encode(),
    "html": lambda row: f"<html><body><p>{escape(row['text'])}</p></body></html>".encode(),
}


def _read(corpus: str, clock: Callable[[], float]) -> float:
    """Milliseconds a text for one task to list and read a corpus."""
    started, sources = clock(), find_sources(corpus, settings=Input())
    texts = sum(isinstance(each, Text) for _, found in read_sources(sources, Input()) for each in found)
    return 1000 * (clock() - started) / texts


def _processor_time() -> float:
    """With that of the process that reads documents."""
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


def mailbox(data: Path, work: Path) -> None:
    rows = read_rows(data / "modern/mail200.jsonl")
    messages = b"".join(b"From writer Mon Mar  2 09:00:00 2026\n" + as_mail(row) + b"\n" for row in rows)
    (box := work / "mail.mbox").write_bytes(messages)
    figure("a row, ms", row := _read(str(write_rows(work / "mail.jsonl", rows)), _processor_time))
    figure("a message of an mbox, ms", message := _read(str(box), _processor_time))
    figure("a message, as a multiple of a row", message / row, ceiling=20)
    box.write_bytes(messages * (2**28 // len(messages)))
    tasks = source_tasks(find_sources(str(box), settings=Input()), 8)
    figure("tasks that share an mbox of 256 MB, on 8 cores", len(tasks), 8)


@contextmanager
def _s3(work: Path) -> Iterator[FaultyProxy]:
    with (
        seaweedfs(work / "s3", "bucket") as variables,
        FaultyProxy(int(variables["AWS_ENDPOINT_URL"].rpartition(":")[2])) as proxy,
    ):
        os.environ.update(variables, AWS_ENDPOINT_URL=proxy.endpoint)
        yield proxy


def _upload(data: Path, kind: str) -> str:
    def put(row: Row) -> None:
        content = FORMATS[kind](row | {"text": row["text"][:OBJECT_CHARACTERS]})
        files.write(files.join(corpus, row["author"], f"{row['id']}.{kind}"), content)

    corpus = f"s3://bucket/{kind}"
    list(side_by_side(put, passages(data, OBJECTS)))
    return corpus


def objects(data: Path, work: Path) -> None:
    # In a worker, since the proxy would take turns with it in this process.
    with _s3(work) as proxy, start_engine(None, "") as engine:
        corpora = {kind: _upload(data, kind) for kind in FORMATS}
        proxy.delay = DELAY_SECONDS
        read, spent = partial(_read, clock=time.perf_counter), dict.fromkeys(corpora, math.inf)
        # The best of three turns, so that a busy machine slows all alike.
        for kind, corpus in [*corpora.items()] * 3:
            spent[kind] = min(spent[kind], *engine.map("read", read, [corpus]))
    figure("an object of .txt, with 30 ms a request, ms", plain := spent.pop("txt"), ceiling=6)
    for kind, each in spent.items():
        figure(f"an object of .{kind}, as a multiple of that", each / plain, ceiling=1.25)


def _list_files(proxy: FaultyProxy) -> None:
    requests, moved = Counter[str](), Counter[str]()
    for (method, path), count in proxy.requests.items():
        kind = method + " " + re.sub(r"\d{8}T[\w-]+|[0-9a-f]{12,}|\d+|(?<=/txt/).*", "*", unquote(path))
        requests[kind] += count
        moved[kind] += proxy.moved[method, path]
    for kind, count in sorted(requests.items()):
        print(f"    {count:>6}{moved[kind] / 1e6:>9.2f} MB  {kind}")


def nights(data: Path, work: Path) -> None:
    os.environ["PYSPARK_PYTHON"] = sys.executable
    with _s3(work) as proxy, standalone(work / "spark", os.environ) as master:
        corpus = _upload(data, "txt")
        for name, megabytes, requests in (("a first run", 400, None), ("a quiet night", 15, 100)):
            proxy.forget()
            stylo("run", corpus, "--out", "s3://bucket/out", "--master", master)
            figure(f"{name} on two executors, MB", proxy.moved.total() / 1e6, ceiling=megabytes)
            figure(f"{name}, requests", proxy.requests.total(), ceiling=requests)
            if "--files" in sys.argv:
                _list_files(proxy)


if __name__ == "__main__":
    main({part.__name__: part for part in (mailbox, objects, nights)})
