"""An archive's owner's questions: one suspect among a few others, wrong labels, second accounts and pools.

python benchmarks/questions.py DATA [others wrong_others labels book_labels accounts no_twins pools]
"""

from pathlib import Path

import numpy as np
from harness import QUICK, figure, main, query, read_rows, write_rows
from verification import mail_cases, pan_cases, report

import stylo_spark
from stylo_spark.methods.style.constants import UNFIT


def _others(data: Path, name: str) -> Path:
    return data / f"modern/verification/{name}_others.jsonl"


def others(data: Path, work: Path) -> None:
    mail_cases(data, "enron", 6, others=_others(data, "enron"), cllr=0.6)
    mail_cases(data, "other_thread_12", 6, others=_others(data, "mail"), cllr=0.72)
    mail_cases(data, "same_thread_5", None, others=_others(data, "mail"))
    for name, count, cllr in (("en_essays", 20, 1.0), ("du_essays", 10, None), ("sp_articles", 10, None)):
        writers = sorted((data / "pan14" / name / "reference").iterdir())[:count]
        rows = ({"text": min(folder.iterdir()).read_text(encoding="utf-8")} for folder in writers)
        report(name, *pan_cases(data, name, others=write_rows(work / "others.jsonl", rows)), cllr=cllr)


def wrong_others(data: Path, work: Path) -> None:
    """What a user gets who gives the wrong kind."""
    posts = {row["true_author"]: row for row in read_rows(data / "modern/long_posts.jsonl")}
    mail_cases(data, "enron", None, others=write_rows(work / "posts.jsonl", list(posts.values())[:12]))


def _suspects(corpus: Path, out: Path, labels: Path | None = None) -> tuple[set[str], int]:
    """Gives the flagged texts, and how many labels were tested."""
    stylo_spark.run(corpus, out, labels=labels, **QUICK)
    ((tested,),) = query(out, "SELECT n FROM metrics WHERE task = 'labels' AND author IS NULL")
    return {text for (text,) in query(out, "SELECT doc_id FROM verdicts WHERE label_suspect")}, tested


def labels(data: Path, work: Path) -> None:
    flagged, tested = _suspects(corpus := data / "modern/swapped.jsonl", work / "swapped")
    outsiders = {row["id"] for row in read_rows(corpus) if row["author"] != row["true_author"]}
    figure("swapped: outsiders flagged, of 45", len(flagged & outsiders), 30)
    figure(
        f"swapped: true texts flagged, of 900; chance gives {UNFIT * tested:.0f}",
        len(flagged - outsiders),
        ceiling=14,
    )
    for name in ("blogs200", "mail200", "commits", "articles"):
        flagged, tested = _suspects(data / f"modern/{name}.jsonl", work / name)
        figure(f"{name}: true labels flagged, % of {tested:,}", 100 * len(flagged) / tested)


def book_labels(data: Path, work: Path) -> None:
    flagged, tested = _suspects(data / "gutenberg/texts", work, labels=data / "gutenberg/labels.csv")
    figure(f"gutenberg: true labels flagged, % of {tested}", 100 * len(flagged) / tested, ceiling=1)


def accounts(data: Path, work: Path) -> None:
    stylo_spark.run(corpus := data / "modern/accounts.jsonl", work, **QUICK)
    person = {row["author"]: row["true_author"] for row in read_rows(corpus)}
    rows = query(work, "SELECT author, other_author, rank, probability FROM links")
    true = np.array([person[one] == person[other] for one, other, *_ in rows])
    rank, probability = np.array([row[2:] for row in rows]).T
    figure("the twin is first, % of 120 accounts", 100 * true[rank == 1].sum() / 120, 60)
    for name, chosen, floor in (
        ("0.8 or more", probability >= 0.8, 80),
        ("0.1 to 0.8", (probability >= 0.1) & (probability < 0.8), None),
    ):
        figure(f"true, % of {chosen.sum() // 2} pairs at {name}", 100 * true[chosen].mean(), floor)


def no_twins(data: Path, work: Path) -> None:
    for name in ("blogs200", "mail200", "commits", "blogs2000"):
        stylo_spark.run(data / f"modern/{name}.jsonl", work / name, **QUICK)
        ((pairs,),) = query(work / name, "SELECT count(*) // 2 FROM links WHERE probability >= 0.8")
        figure(f"{name}: pairs at 0.8 or more", pairs)


def pools(data: Path, work: Path) -> None:
    rows = read_rows(data / "modern/blogs200.jsonl")
    pool = {name: n % 10 for n, name in enumerate(sorted({row["true_author"] for row in rows}))}
    corpus = write_rows(work / "pools.jsonl", (row | {"pool": pool[row["true_author"]]} for row in rows))
    verdicts = stylo_spark.run(corpus, work / "out", **QUICK).table("verdicts").to_pylist()
    true = {row["id"]: row["true_author"] for row in rows}
    inside = [pool[row["best_author"]] == pool[true[row["doc_id"]]] for row in verdicts]
    figure("best authors who are in the text's pool, %", 100 * np.mean(inside), 100)
    asked = [row for row in verdicts if not row["known_author"]]
    right, named = np.array(
        [(row["best_author"] == true[row["doc_id"]], bool(row["author"])) for row in asked]
    ).T
    figure("best author right, %", 100 * right.mean(), 80)
    figure(f"right, % of the {named.sum()} named", 100 * right[named].mean())


PARTS = {
    part.__name__: part for part in (others, wrong_others, labels, book_labels, accounts, no_twins, pools)
}

if __name__ == "__main__":
    main(PARTS)
