"""Verdicts on short texts, other editions, other genres and few authors, with default settings.

python benchmarks/hard_cases.py DATA [pan19 editions genres federalist seneca few]
"""

import random
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from harness import ROOT, books, figure, main, query, read_csv, write_rows
from sklearn.metrics import f1_score

import stylo_spark
from stylo_spark.stages.references import BUILT_IN_AUTHORS

Row = dict[str, Any]
IN_REFERENCE = set((ROOT / "stylo_spark/methods" / BUILT_IN_AUTHORS).read_text().splitlines())
JOINT_ESSAYS = ("18.txt", "19.txt", "20.txt")
CORPORA, KNOWN_BOOKS, QUESTIONS, STRANGERS = 10, 4, 7, 3


def verdicts(corpus: Path, work: Path) -> list[Row]:
    result = stylo_spark.run(corpus, work / "out", methods="whitened", refit=True, force=True)
    return [row for row in result.table("verdicts").to_pylist() if row["known_author"] is None]


def answers(rows: Iterable[Mapping[str, str]], work: Path) -> list[Row]:
    """The verdicts on the rows without an author, each with its row's `true` author."""
    by_id = {row["id"]: row for row in rows}
    found = verdicts(write_rows(work / "rows.jsonl", by_id.values()), work)
    return [row | {"true": by_id[row["doc_id"]]["true"]} for row in found]


def pan19(data: Path, work: Path) -> None:
    accuracy, f1, sure = [], [], []
    for problem in sorted((data / "pan19").glob("*/")):
        truth = {row["doc_id"]: row["author"] for row in read_csv(problem / "truth.csv")}
        found = verdicts(problem / "texts", work)
        true, best = (
            np.array(each)
            for each in zip(*((truth[r["doc_id"]], r["best_author"]) for r in found), strict=True)
        )
        probability = np.array([row["probability"] for row in found])
        accuracy.append((true == best)[true != ""].mean())
        named, candidates = np.where(probability >= 0.4, best, ""), sorted(set(true) - {""})
        f1.append(f1_score(true, named, labels=candidates, average="macro", zero_division=0))
        sure += (true == best)[probability >= 0.9].tolist()
    figure("best author right, % of the candidates' texts", 100 * np.mean(accuracy), 84.1)
    figure("mean F1, naming from a probability of 0.4", np.mean(f1), 0.71)
    figure(f"right, % of the {len(sure)} verdicts at 0.9 or more", 100 * np.mean(sure), 94.9)


def _listed(data: Path, name: str) -> list[dict[str, str]]:
    listed = read_csv(data / "hard_cases" / name)
    assert not IN_REFERENCE & {row["author"] for row in listed}
    return [
        {
            "id": row["path"],
            "author": row["author"] * (row["role"] == "known"),
            "true": row["author"],
            "text": (data / "gutenberg/texts" / row["path"]).read_text(encoding="utf-8"),
        }
        for row in listed
    ]


def editions(data: Path, work: Path) -> None:
    found = answers(_listed(data, "editions.csv"), work)
    figure("plays whose best author is Shaw, of 2", sum(row["best_author"] == "Shaw" for row in found), 2)
    figure("of those, named", sum(row["author"] == "Shaw" for row in found), 2)


def genres(data: Path, work: Path) -> None:
    found = answers(_listed(data, "cross_genre.csv"), work)
    figure("best author right, of 19", sum(row["best_author"] == row["true"] for row in found), 14)
    figure("named rightly", sum(row["author"] == row["true"] for row in found))
    figure("named wrongly", sum(row["author"] not in (None, row["true"]) for row in found), ceiling=0)
    figure(
        "with a stranger probability of 0.9", sum(r["stranger_probability"] >= 0.9 for r in found), ceiling=0
    )


def federalist(data: Path, work: Path) -> None:
    essays = [
        {
            "id": row["path"],
            "author": row["author"],
            "true": row["author"] or "Madison",
            "text": (data / "federalist/texts" / row["path"]).read_text(encoding="utf-8"),
        }
        for row in read_csv(data / "federalist/labels.csv")
    ]
    found = [row for row in answers(essays, work) if row["doc_id"] not in JOINT_ESSAYS]
    his = [row for row in found if row["best_author"] == "Madison"]
    figure("disputed essays whose best author is Madison, of 12", len(his), 12)
    figure("with a closed probability of 0.9", sum(row["closed_probability"] >= 0.9 for row in his), 9)
    figure("named", sum(row["author"] == "Madison" for row in his), 9)
    found = answers((row | {"author": row["author"].replace("Madison", "")} for row in essays), work)
    named = sum(bool(row["author"]) for row in found if row["doc_id"] not in JOINT_ESSAYS)
    figure("without Madison's labels: his essays named as another's, of 26", named, ceiling=0)


def seneca(data: Path, work: Path) -> None:
    (octavia,) = (row for row in verdicts(data / "hard_cases/seneca", work) if "octavia" in row["doc_id"])
    figure("Octavia is named", bool(octavia["author"]), ceiling=0)
    figure("its probability for Seneca", octavia["probability"])


def few(data: Path, work: Path) -> None:
    """Each corpus has four books an author. Its strangers are the authors whom Cosine Delta finds nearest."""
    by_work = {(row["author"], row["work"]): row for row in books(data) if row["author"] not in IN_REFERENCE}
    stylo_spark.run(write_rows(work / "all.jsonl", by_work.values()), work / "all", methods="cosine-delta")
    sql = """SELECT d.author, c.author FROM candidates c JOIN documents d USING (doc_id)
             GROUP BY ALL ORDER BY sum(1 / rank) DESC, 2"""
    pairs = query(work / "all", sql)
    shelves: dict[str, list[Row]] = {}
    for (author, _), row in by_work.items():
        shelves.setdefault(author, []).append(row | {"true": author})
    prolific = sorted(name for name, shelf in shelves.items() if len(shelf) > KNOWN_BOOKS + 1)
    for size in (2, 3, 6):
        found: list[Row] = []
        for seed in range(CORPORA):
            draw = random.Random(f"{size} {seed}")
            names = draw.sample(prolific, size)
            mixed = {name: draw.sample(shelves[name], len(shelves[name])) for name in names}
            twins = [
                next(other for one, other in pairs if one == name and other not in names) for name in names
            ]
            asked = draw.sample(
                rest := [row for name in names for row in mixed[name][KNOWN_BOOKS:]],
                min(QUESTIONS, len(rest)),
            )
            strange = [
                draw.choice(shelves[twins[n % size]])
                for n in range(round(len(asked) * STRANGERS / QUESTIONS))
            ]
            rows = [row for name in names for row in mixed[name][:KNOWN_BOOKS]]
            for row in asked + strange:
                fragment = " ".join(row["text"].split()[:4000][-1000:])
                rows += [row | {"author": ""}, row | {"author": "", "id": row["id"] + "#", "text": fragment}]
            found += [row | {"stranger": row["true"] not in names} for row in answers(rows, work)]
        for length, short in (("books", False), ("1,000 words", True)):
            here = [row for row in found if row["doc_id"].endswith("#") == short]
            right = [row["author"] == row["true"] for row in here if row["author"]]
            figure(f"{size} authors, {length}: right, % of {len(right)} named", 100 * np.mean(right), 96)
            theirs = [row["author"] == row["true"] for row in here if not row["stranger"]]
            figure(f"    named rightly, % of the candidates' {len(theirs)} texts", 100 * np.mean(theirs))


PARTS = {part.__name__: part for part in (pan19, editions, genres, federalist, seneca, few)}

if __name__ == "__main__":
    main(PARTS)
