"""Sure and wrong answers on modern texts: a shared subject, a lone genre or language, a disguise, a group.

python benchmarks/confounds.py DATA [threads unlike six_bloggers groups crowds lone disguise]
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from math import comb
from pathlib import Path

import numpy as np
from harness import QUICK, figure, main, query, read_rows, write_rows
from verification import mail_cases

import stylo_spark


def threads(data: Path, work: Path) -> None:
    stylo_spark.run(data / "modern/verification/mail_writers.jsonl", work, **QUICK)
    mail_cases(data, "same_thread_5", 5, reference=work, cllr=0.9)
    mail_cases(data, "same_thread_1", 5, reference=work, cllr=1.1)
    mail_cases(data, "other_thread_5", None, reference=work, cllr=0.75)
    mail_cases(data, "other_thread_12", None, reference=work, cllr=0.5)


def unlike(data: Path, work: Path) -> None:
    stylo_spark.run(data / "modern/blogs200.jsonl", work, **QUICK)
    mail_cases(data, "enron", 35, reference=work)


def six_bloggers(data: Path, work: Path) -> None:
    """Other bloggers are a fair reference for them."""
    rows = read_rows(data / "modern/blogs200.jsonl")
    names = sorted({row["true_author"] for row in rows})
    six, others = ([row for row in rows if row["true_author"] in each] for each in (names[:6], names[6:100]))
    lent = stylo_spark.run(write_rows(work / "others.jsonl", others), work / "others", **QUICK).out
    result = stylo_spark.run(write_rows(work / "six.jsonl", six), work / "six", reference=lent, **QUICK)
    figure("94 bloggers are taken as a reference for six others", result.state["borrowed"], 1)


def _wrong_names(names: Sequence[str], data: Path, work: Path) -> None:
    for name in names:
        corpus = data / f"modern/{name}.jsonl"
        verdicts = stylo_spark.run(corpus, work / name, **QUICK).table("verdicts").to_pylist()
        true = {row["id"]: row["true_author"] for row in read_rows(corpus) if not row["author"]}
        asked = [row for row in verdicts if row["doc_id"] in true]
        wrong = sum(row["author"] not in (None, true[row["doc_id"]]) for row in asked)
        figure(f"{name}: wrong names, of {len(asked)} texts", wrong, ceiling=3)
        rightly = [row["author"] == row["known_author"] for row in verdicts if row["known_author"]]
        figure(f"{name}: labelled texts named rightly, %", 100 * np.mean(rightly))


def _grouped_pairs(corpus: Path, out: Path) -> tuple[int, int]:
    """Counts the pairs of texts that share a group: those by one author, and the others."""
    stylo_spark.run(corpus, out, methods="whitened")
    author = {row["id"]: row["true_author"] for row in read_rows(corpus)}
    members = query(out, "SELECT cluster, doc_id FROM clusters")
    true = sum(comb(n, 2) for n in Counter((group, author[text]) for group, text in members).values())
    return true, sum(comb(n, 2) for n in Counter(group for group, _ in members).values()) - true


def crowds(data: Path, work: Path) -> None:
    """Many writers of one kind, with their labels removed."""
    for name in ("swapped", "articles"):
        rows = read_rows(data / f"modern/{name}.jsonl")
        corpus = write_rows(work / "rows.jsonl", (row | {"author": None} for row in rows))
        true, false = _grouped_pairs(corpus, work / name)
        figure(f"{name}: grouped pairs that share an author, %", 100 * true / (true + false))
        author = {row["id"]: row["true_author"] for row in rows}
        sure = query(work / name, "SELECT list(doc_id) FROM clusters WHERE support >= 0.9 GROUP BY cluster")
        pure = sum(len({author[text] for text in texts}) == 1 for (texts,) in sure)
        figure(f"{name}: groups by one author, of {len(sure)} with a support of 0.9", pure)


def groups(data: Path, work: Path) -> None:
    true, false = _grouped_pairs(data / "modern/long_posts.jsonl", work / "posts")
    figure("long_posts: true pairs found, of 600", true, 120)
    figure("long_posts: grouped pairs that share an author, %", 100 * true / max(1, true + false), 93)
    _, false = _grouped_pairs(data / "modern/strangers.jsonl", work / "mail")
    figure("strangers: false pairs", false, ceiling=12)


PARTS = {part.__name__: part for part in (threads, unlike, six_bloggers, groups, crowds)} | {
    "lone": partial(_wrong_names, ("lone_genre", "lone_language")),
    "disguise": partial(_wrong_names, ("disguise",)),
}

if __name__ == "__main__":
    main(PARTS)
