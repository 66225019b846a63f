"""Every command on a small input and on one ten times as large, which no stage was tuned on.

python benchmarks/commands.py DATA
"""

import shutil
from pathlib import Path

from harness import figure, main, read_rows, write_rows
from measure import start_up, stylo

WRITERS, CASES, NOVELS = 20, 60, 1  # in the small input


def _commands(data: Path, work: Path, times: int) -> dict[str, list[object]]:
    """Mail, and for paragraphs French novels. `run` comes first, since others read its result."""
    mail, out = data / "modern/verification", work / "out"
    rows = read_rows(mail / "mail_writers.jsonl")
    writers = sorted({row["author"] for row in rows} - {None, ""})[: times * WRITERS]
    corpus = write_rows(work / "mail.jsonl", (row for row in rows if row["true_author"] in writers))
    cases = write_rows(work / "cases.jsonl", read_rows(mail / "other_thread_5.jsonl")[: times * CASES])
    novels, solo, asked = sorted(data.glob("french/texts/*.txt")), work / "solo", work / "asked"
    for folder, chosen in ((solo, novels[:6]), (asked, novels[6:][: times * NOVELS])):
        folder.mkdir()
        for novel in chosen:
            shutil.copy(novel, folder)
    return {
        "run": ["run", corpus, "--out", out],
        "a quiet night": ["run", corpus, "--out", out],
        "attribute": ["attribute", corpus, "--from", out],
        "verify": ["verify", "--cases", cases, "--reference", out],
        "verify --others": ["verify", "--cases", cases, "--others", mail / "mail_others.jsonl"],
        "query, for links": ["query", out, "FROM links ORDER BY probability DESC"],
        "report": ["report", out],
        "export distances": ["export", out, "distances", "--to", work / "distances.csv"],
        "check": ["check", out],
        "evaluate": ["evaluate", corpus, "--out", out],
        "prune": ["prune", out, "--keep", 1],
        "coauthors": ["coauthors", solo, "--questioned", asked, "--out", work / "coauthors"],
        "hands": ["hands", asked, "--out", work / "hands"],
        "text": ["text", novels[6]] if times == 1 else ["text", _joined(asked, work / "joined.txt")],
    }


def _joined(folder: Path, path: Path) -> Path:
    path.write_bytes(b"\n".join(file.read_bytes() for file in sorted(folder.iterdir())))
    return path


def commands(data: Path, work: Path) -> None:
    start_up()
    seconds = []
    for times in (1, 10):
        (folder := work / str(times)).mkdir()
        seconds.append({name: stylo(*each).seconds for name, each in _commands(data, folder, times).items()})
    for name, small in seconds[0].items():
        large = seconds[1][name]
        figure(f"{name}: {small:.1f} s and {large:.1f} s, so times as long", large / small, ceiling=10)


if __name__ == "__main__":
    main({"commands": commands})
