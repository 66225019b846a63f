"""Groups and hands, found with no labels. No tested author is in the reference that is used.

python benchmarks/unlabelled.py DATA [groups few_books passages gilded_age novels splices other_kinds]
"""

import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from archives import passages as random_passages
from hard_cases import IN_REFERENCE
from harness import books, figure, main, read_csv, write_rows
from measure import stylo
from paragraphs import paragraphs_of
from scipy.optimize import linear_sum_assignment

import stylo_spark
from stylo_spark.store.results import Result

NOVELISTS = (
    "Austen", "Collins", "Conrad", "Dickens", "Hardy", "Hawthorne", "James", "Kingsley", "Kipling", "London",
    "Scott", "Stevenson", "Tolstoy", "Twain", "Wells",
)  # fmt: skip
NOVEL_WORDS, SPLICES, RUNS_A_HAND, TRIALS = 50_000, 60, 4, 10

Shelves = Mapping[str, Sequence[Path]]
Spliced = list[tuple[int, str]]  # each paragraph, with its hand


def clusters(texts: Iterable[Mapping[str, str]], work: Path, reference: str | None = None) -> dict[str, int]:
    corpus = write_rows(work / "rows.jsonl", ({"id": row["id"], "text": row["text"]} for row in texts))
    out = tempfile.mkdtemp(dir=work)
    found = stylo_spark.run(corpus, out, methods="whitened", reference=reference).table("clusters")
    return dict(zip(found["doc_id"].to_pylist(), found["cluster"].to_pylist(), strict=True))


def b_cubed(
    name: str, found: Mapping[str, int], texts: Sequence[Mapping[str, str]], floor: float | None
) -> None:
    pairs = [(found[row["id"]], row["author"]) for row in texts]
    both, groups, authors = Counter(pairs), Counter(g for g, _ in pairs), Counter(a for _, a in pairs)
    precision, recall = np.mean([(both[g, a] / groups[g], both[g, a] / authors[a]) for g, a in pairs], axis=0)
    title = f"{name}: B-cubed F, % ({len(groups)} groups, {len(authors)} authors, precision {precision:.2f})"
    figure(title, 200 * precision * recall / (precision + recall), floor)


def groups(data: Path, work: Path) -> None:
    french = [
        {"id": path.name, "author": path.name.split("_")[0], "text": path.read_text(encoding="utf-8")}
        for path in sorted((data / "french/texts").iterdir())
    ]
    b_cubed("french", clusters(french, work), french, 96)
    b_cubed("gutenberg, by its own passages", clusters(rows := books(data), work, "none"), rows, 89)
    unseen = [row for row in rows if row["author"] not in IN_REFERENCE]
    b_cubed("gutenberg, by the reference", clusters(unseen, work), unseen, 95)
    for length, floor in ((3000, 58), (500, 21)):
        cut = [row | {"text": " ".join(row["text"].split()[1000 : 1000 + length])} for row in unseen]
        b_cubed(f"{length:,} words of each", clusters(cut, work), cut, floor)


def few_books(data: Path, work: Path) -> None:
    shelves, chance = defaultdict(list), random.Random(0)
    for row in {(row["author"], row["work"]): row for row in books(data)}.values():
        if row["author"] not in IN_REFERENCE:
            shelves[row["author"]].append(row)
    counts = {
        name: len(set(clusters(chance.sample(shelf, 10), work).values()))
        for name, shelf in shelves.items()
        if len(shelf) >= 10
    }
    split = {name: count for name, count in counts.items() if count > 1}
    figure(
        f"ten books give one group, of {len(counts)} authors; not for {split}", len(counts) - len(split), 13
    )
    drawn = ([chance.choice(shelves[a]) for a in chance.sample(sorted(shelves), 20)] for _ in range(TRIALS))
    found = [len(set(clusters(each, work).values())) for each in drawn]
    figure(f"fewest groups of twenty authors' books, in {TRIALS} draws", min(found), 18)


def passages(data: Path, work: Path) -> None:
    rows = list(random_passages(data, 50_000))
    corpus = write_rows(work / "rows.jsonl", ({"id": row["id"], "text": row["text"]} for row in rows))
    run = stylo("run", corpus, "--out", work / "out", "--reference", "none")
    run.show()
    own = sum(seconds for stage, seconds in run.stages.items() if "group" in stage)
    figure("the groups of 50,000 passages add, %", 100 * own / (run.seconds - own), ceiling=10)


def words_right(result: Result, truths: Mapping[str, Sequence[int]]) -> dict[str, float]:
    """With hands matched to authors as well as they can be. A truth of -1 is not scored."""
    cells: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((9, 9)))
    for row in result.table("paragraphs").to_pylist():
        if (truth := truths[row["doc_id"]][row["paragraph"]]) >= 0:
            cells[row["doc_id"]][truth, int(row["author"].split()[1])] += row["words"]
    return {name: each[linear_sum_assignment(-each)].sum() / each.sum() for name, each in cells.items()}


def gilded_age(data: Path, work: Path) -> None:
    book = data / "gilded_age/book.txt"
    truth = [
        {"Twain": 0, "Warner": 1}.get(row["author"], -1) for row in read_csv(data / "gilded_age/truth.csv")
    ]
    result = stylo_spark.hands(book, work / "two", hands=2)
    figure("words right with --hands 2, %", 100 * words_right(result, {"book.txt": truth})["book.txt"], 97.6)
    figure("from the command line, s", stylo("hands", book, "--out", work / "timed").seconds, ceiling=10)
    (row,) = stylo_spark.hands(book, work / "any").table("hands").to_pylist()
    figure(f"hands without the option, at a chance of {row['probability']:.2f}", row["hands"], 2, 2)


def _novels(data: Path) -> Shelves:
    shelves = defaultdict(list)
    for row in {
        (row["author"], row["work"]): row for row in read_csv(data / "gutenberg/labels.csv")
    }.values():
        if row["author"] in NOVELISTS and int(row["words"]) >= NOVEL_WORDS:
            shelves[row["author"]].append(data / "gutenberg/texts" / row["path"])
    return shelves


def _whole(
    name: str, paths: Iterable[Path], work: Path, floor: float | None, reference: Path | None = None
) -> None:
    corpus = Path(tempfile.mkdtemp(dir=work))
    for number, path in enumerate(paths):
        (corpus / f"{number}.txt").symlink_to(path.absolute())
    found = (
        stylo_spark.hands(corpus, tempfile.mkdtemp(dir=work), reference=reference)
        .table("hands")["hands"]
        .drop_null()
        .to_numpy()
    )
    figure(f"one hand, % of {len(found)} {name}", 100 * np.mean(found == 1), floor)


def novels(data: Path, work: Path) -> None:
    _whole("books by novelists", (path for shelf in _novels(data).values() for path in shelf), work, 96)


def _splice(sources: Sequence[Path], chance: random.Random) -> Spliced:
    """In runs of 1,500 to 6,000 words, each hand going on from where it stopped."""
    left, made, hand = [iter(paragraphs_of(path)) for path in sources], [], 0
    for turn in range(RUNS_A_HAND * len(sources)):
        hand = turn if turn < len(sources) else (hand + chance.randrange(1, len(sources))) % len(sources)
        wanted = chance.randint(1500, 6000)
        while wanted > 0 and (words := next(left[hand], "").split()):
            made.append((hand, " ".join(words)))
            wanted -= len(words)
    return made


def _spliced(
    name: str,
    shelves: Shelves,
    authors: int,
    work: Path,
    floors: Sequence[float | None],
    reference: Path | None = None,
) -> None:
    """One author's text is spliced from two books."""
    chance, names = random.Random(authors), sorted(name for name in shelves if len(shelves[name]) > 1)
    drawn = (chance.sample(names, authors) for _ in range(SPLICES))
    made = [
        _splice([p for a in each for p in chance.sample(shelves[a], 1 + (authors == 1))], chance)
        for each in drawn
    ]
    rows = ({"id": n, "text": "\n\n".join(text for _, text in each)} for n, each in enumerate(made))
    result = stylo_spark.hands(
        write_rows(work / "rows.jsonl", rows), tempfile.mkdtemp(dir=work), reference=reference
    )
    found = result.table("hands")["hands"].drop_null().to_numpy()
    figure(
        f"{name}, {authors} authors: that many hands, % of {len(found)}",
        100 * np.mean(found == authors),
        floors[0],
    )
    if authors > 1:
        right = words_right(result, {str(n): [hand for hand, _ in each] for n, each in enumerate(made)})
        figure("    words right, in all of them, %", 100 * np.mean(list(right.values())), floors[1])


def splices(data: Path, work: Path) -> None:
    for authors, floors in enumerate(((83, None), (83, 92), (83, 93), (70, 89)), 1):
        _spliced("English", _novels(data), authors, work, floors)


def _french(data: Path) -> Shelves:
    shelves = defaultdict(list)
    for path in sorted((data / "french/texts").iterdir()):
        if len(paragraphs_of(path)) > 200:  # Some have lost their line ends.
            shelves[path.name.split("_")[0]].append(path)
    return shelves


def _proposals(data: Path) -> Shelves:
    shelves = defaultdict(list)
    for row in read_csv(data / "peps/manifest.csv"):
        if ";" not in row["authors"]:
            shelves[row["authors"]].append(data / "peps/texts" / row["path"])
    return shelves


def other_kinds(data: Path, work: Path) -> None:
    """With no comparable reference, and with one made of every other author."""
    for name, shelves in (("French novels", _french(data)), ("proposals", _proposals(data))):
        names, lent = sorted(shelves), work / name
        rows = (
            {"author": author, "text": path.read_text(encoding="utf-8")}
            for author in names[::2]
            for path in shelves[author]
        )
        stylo_spark.run(write_rows(work / "lent.jsonl", rows), lent, methods="whitened")
        long = {a: [path for path in shelves[a] if path.stat().st_size > 16_000] for a in names[1::2]}
        for title, reference in ((name, None), (f"{name} with a reference", lent)):
            _whole(title, (path for shelf in long.values() for path in shelf), work, None, reference)
            for authors, floor in ((1, 70), (2, 80)):
                _spliced(title, long, authors, work, (floor if reference else None, None), reference)


PARTS = {
    part.__name__: part for part in (groups, few_books, passages, gilded_age, novels, splices, other_kinds)
}

if __name__ == "__main__":
    main(PARTS)
