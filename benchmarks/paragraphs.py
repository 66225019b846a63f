"""Measures `coauthors` and `evaluate --paragraphs` where the truth is known.

    python benchmarks/paragraphs.py DATA [gilded_age henry_viii splices outsiders peps coauthored_peps]

DATA is the folder of unpacked corpora. Each part runs the command as a user would.
"""

import argparse
import csv
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from harness import figure, finish, read_csv

import stylo_spark
from stylo_spark.cli.paragraph_experiments import print_contests
from stylo_spark.corpus import Text, read_texts
from stylo_spark.markers.paragraphs import find_paragraphs
from stylo_spark.settings import Input
from stylo_spark.store.results import Result, committed

Row = dict[str, Any]

# Like in period and genre, and none of them in the built-in reference.
PAIRS = (
    ("Austen", "Scott"), ("Kipling", "Stevenson"), ("Collins", "Hardy"), ("Conrad", "London"),
    ("Dickens", "Kingsley"), ("James", "Hawthorne"), ("Twain", "Holmes"), ("Wells", "Tolstoy"),
)  # fmt: skip
NOVELISTS = {author for pair in PAIRS for author in pair}
SPLICE_FLOORS = {
    "runs of 3 to 10": 94.9,
    "runs of 20 to 60": 96.7,
    "one author, 200 paragraphs": 98,
    "one author, whole book": 97.8,
}
UNSEEN_WORKS, RUNS, SPLICES_A_PAIR = 2, 30, 8
OUTSIDER, OUTSIDER_WORDS = "with 3,000 words by a third novelist", 3000


def coauthors(out: Path, *arguments: object) -> Result:
    started = time.monotonic()
    command = [sys.executable, "-m", "stylo_spark", "coauthors", "--out", str(out), *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    print(f"  the command took {time.monotonic() - started:.0f} s")
    result = committed(str(out), "coauthors")
    assert result
    return result


def by_method_and_text(result: Result, table: str) -> dict[tuple[str, str], list[Row]]:
    groups = defaultdict(list)
    for row in result.table(table).to_pylist():
        groups[row["method"], row["doc_id"]].append(row)
    return groups


def gilded_age(data: Path, scratch: Path, options: argparse.Namespace) -> None:
    folder = data / "gilded_age"
    result = coauthors(scratch / "out", folder / "solo", "--questioned", folder / "book.txt")
    truth = [row["author"] for row in read_csv(folder / "truth.csv")]
    for (method, _), rows in by_method_and_text(result, "paragraphs").items():
        known = [
            (row, author) for row, author in zip(rows, truth, strict=True) if author in ("Twain", "Warner")
        ]
        right = np.array([row["author"] == author for row, author in known])
        sure = np.array([row["probability"] >= 0.9 for row, _ in known])
        words = [row["words"] for row, _ in known]
        given = np.average([row["author"] == "Twain" for row, _ in known], weights=words)
        true = np.average([author == "Twain" for _, author in known], weights=words)
        figure(f"{method}: paragraphs right, %", 100 * right.mean(), 94.5 if method == "chain" else 71.9)
        print(
            f"  {right[sure].mean():.1%} of the "
            f"{sure.mean():.0%} given 0.9 or more; Twain's share {given:.1%}, truly {true:.1%}"
        )


def henry_viii(data: Path, scratch: Path, options: argparse.Namespace) -> None:
    folder = data / "hard_cases/henry_viii"
    result = coauthors(scratch / "out", folder / "solo", "--questioned", folder / "play.txt")
    scenes, shares = read_csv(folder / "truth.csv"), by_method_and_text(result, "shares")
    for key, rows in by_method_and_text(result, "paragraphs").items():
        places = np.searchsorted(
            [int(s["start_char"]) for s in scenes], [r["start_char"] for r in rows], "right"
        )
        right = [
            row["author"] == scenes[place - 1]["author"] for row, place in zip(rows, places, strict=True)
        ]
        share, words = shares[key][0], 100 * np.average(right, weights=[row["words"] for row in rows])
        figure(f"{key[0]}: words as Spedding has them, %", words, 89.2 if key[0] == "chain" else None)
        print(f"  {share['author']} {share['share']:.0%} ({share['low']:.0%} to {share['high']:.0%})")


def paragraphs_of(path: Path) -> list[str]:
    """Without the first and last twentieths, where editors' matter is."""
    [read] = read_texts(str(path), Input())
    assert isinstance(read, Text)
    paragraphs = [read.text[start:end] for start, end in find_paragraphs(read.text)]
    return paragraphs[len(paragraphs) // 20 : -len(paragraphs) // 20]


def splice(
    books: dict[str, list[str]], lengths: list[int], chance: random.Random
) -> Iterator[tuple[str, str]]:
    """The authors take turns, each going on from where they stopped."""
    turns = chance.sample(list(books), len(books))
    at = {author: chance.randrange(max(len(book) - sum(lengths), 1)) for author, book in books.items()}
    for turn, length in enumerate(lengths):
        author = turns[turn % len(turns)]
        yield from ((author, paragraph) for paragraph in books[author][at[author] : at[author] + length])
        at[author] += length


def with_outsider(made: list[tuple[str, str]], book: list[str], chance: random.Random) -> list[Any]:
    """Puts a run by someone else among the paragraphs. Its author is None."""
    run = book[chance.randrange(len(book) // 2) :]
    run = run[: 1 + np.searchsorted(np.cumsum([len(each.split()) for each in run]), OUTSIDER_WORDS)]
    place = chance.randrange(len(made))
    return [*made[:place], *((None, paragraph) for paragraph in run), *made[place:]]


def made_texts(unseen: dict[str, list[list[str]]], chance: random.Random) -> Iterator[tuple[str, Any]]:
    for _ in range(SPLICES_A_PAIR):
        books = {author: chance.choice(works) for author, works in unseen.items()}
        yield "runs of 3 to 10", splice(books, [chance.randint(3, 10) for _ in range(RUNS)], chance)
        yield "runs of 20 to 60", splice(books, [chance.randint(20, 60) for _ in range(6)], chance)
    for author, works in unseen.items():
        for book in works:
            yield "one author, 200 paragraphs", splice({author: book}, [200], chance)
            yield "one author, whole book", splice({author: book}, [len(book)], chance)


def outsiders(data: Path, scratch: Path, options: argparse.Namespace) -> None:
    """Books by neither of the Gilded Age's authors, as if they were the candidates."""
    listed = [row for row in read_csv(data / "gutenberg/labels.csv") if int(row["words"]) > 50_000]
    books = {row["author"]: row["path"] for row in listed if row["author"] in NOVELISTS - {"Twain"}}
    asked = [each for path in books.values() for each in ("--questioned", data / "gutenberg/texts" / path)]
    result = coauthors(scratch / "out", data / "gilded_age/solo", *asked, "--method", "chain")
    rows = result.table("paragraphs").to_pylist()
    taken = [bool(row["author"]) and row["probability"] >= 0.9 for row in rows]
    figure(
        f"paragraphs of {len(books)} outsiders' books that go to a candidate at 0.9, %", 100 * np.mean(taken)
    )


def splices(data: Path, scratch: Path, options: argparse.Namespace) -> None:
    texts, chance, draw = data / "gutenberg" / "texts", random.Random(0), random.Random(1)
    catalogue = read_csv(data / "gutenberg" / "labels.csv")
    corpus, labels = scratch / "corpus", [("path", "authors")]
    corpus.mkdir()
    truths: dict[str, tuple[str, list[str]]] = {}
    for pair in PAIRS:
        unseen = {}
        for author in pair:
            works = {
                r["work"]: r["path"] for r in catalogue if r["author"] == author and int(r["words"]) > 20_000
            }
            paths = chance.sample(sorted(works.values()), len(works))
            unseen[author] = [paragraphs_of(texts / path) for path in paths[:UNSEEN_WORKS]]
            for path in paths[UNSEEN_WORKS : UNSEEN_WORKS + options.works]:
                (corpus / path.replace("/", "_")).write_bytes((texts / path).read_bytes())
                labels.append((path.replace("/", "_"), author))
        made_up = [(kind, list(made)) for kind, made in made_texts(unseen, chance)]
        others = [
            row["path"]
            for row in catalogue
            if row["author"] in NOVELISTS - set(pair) and int(row["words"]) > 50_000
        ]
        for _, made in made_up[:SPLICES_A_PAIR]:
            made_up.append((OUTSIDER, with_outsider(made, paragraphs_of(texts / draw.choice(others)), draw)))
        for kind, made in made_up:
            name, (authors, paragraphs) = f"{len(truths)}.txt", zip(*made, strict=True)
            (corpus / name).write_text("\n\n".join(" ".join(one.split()) for one in paragraphs), "utf-8")
            labels.append((name, ";".join(pair)))
            truths[name] = kind, list(authors)
    with (scratch / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows(labels)

    result = coauthors(scratch / "out", corpus, "--labels", scratch / "labels.csv", "--method", "chain")
    shares, scores, theirs = by_method_and_text(result, "shares"), defaultdict(list), list[Row]()
    for key, rows in by_method_and_text(result, "paragraphs").items():
        theirs += [row for row, author in zip(rows, truths[key[1]][1], strict=True) if not author]
        (kind, truth), share, words = truths[key[1]], shares[key][0], [row["words"] for row in rows]
        right = np.array([row["author"] == author for row, author in zip(rows, truth, strict=True)])
        sure = np.array([row["probability"] >= 0.9 for row in rows])
        true = np.average([author == share["author"] for author in truth], weights=words)
        covered = share["low"] - 1e-9 <= true <= share["high"] + 1e-9
        scores[kind].append(
            (np.average(right, weights=words), covered, right[sure].sum(), sure.sum(), len(rows))
        )
    for kind, found in sorted(scores.items()):
        accuracy, covered, sure_right, sure, total = np.transpose(found)
        floor = SPLICE_FLOORS.get(kind) if options.works >= 5 else None
        figure(f"{kind}: words right, % in {len(found)} texts", 100 * accuracy.mean(), floor)
        print(
            "  95% or more in "
            f"{(accuracy >= 0.95).sum()}, worst {accuracy.min():.0%}; {sure_right.sum() / sure.sum():.1%} "
            f"of the {sure.sum() / total.sum():.0%} given 0.9 or more; "
            f"share in its interval {covered.mean():.0%}"
        )
    words = [row["words"] for row in theirs]
    taken = [bool(row["author"]) and row["probability"] >= 0.9 for row in theirs]
    figure(
        "the third novelist's words that go to a candidate at 0.9, %",
        100 * np.average(taken, weights=words),
        ceiling=25,
    )
    figure("and to none of them, %", 100 * np.average([not row["author"] for row in theirs], weights=words))


def peps(data: Path, scratch: Path, options: argparse.Namespace) -> None:
    words: Counter[str] = Counter()
    for row in read_csv(data / "peps" / "manifest.csv"):
        words[row["authors"]] += int(row["words"]) * (";" not in row["authors"])
    authors = [name for name, _ in words.most_common(4)]
    texts, labels = data / "peps/texts", data / "peps/manifest.csv"
    print_contests(
        stylo_spark.evaluate(texts, scratch / "out", labels=labels, authors=authors, paragraphs=True)
    )


def coauthored_peps(data: Path, scratch: Path, options: argparse.Namespace) -> None:
    result = coauthors(scratch / "out", data / "peps" / "texts", "--labels", data / "peps" / "manifest.csv")
    given = by_method_and_text(result, "paragraphs")
    papers = [text for method, text in given if method == "chain"]
    pairs = [
        pair for text in papers for pair in zip(given["chain", text], given["tagword-svm", text], strict=True)
    ]
    whole = sum(len({row["author"] for row in given["chain", text]}) == 1 for text in papers)
    refused = result.table("notices")["kind"].to_pylist().count("not-attributed")
    agreement = np.mean([one["author"] == other["author"] for one, other in pairs])
    print(
        f"  {len(papers)} papers attributed, {refused} reported; chain gives {whole} to one author; "
        f"the methods agree on {agreement:.0%} of {len(pairs):,} paragraphs"
    )


def main() -> None:
    parts = {
        part.__name__: part for part in (gilded_age, henry_viii, splices, outsiders, peps, coauthored_peps)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--works", type=int, default=5, help="solo works for each author of the splices")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()!r}")
    for name in options.parts or parts:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](options.data, Path(scratch), options)
    finish()


if __name__ == "__main__":
    main()
