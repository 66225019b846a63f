"""Scores the readers against the notes that come with real files.

    python benchmarks/readers.py DATA

DATA holds everyday_files/, modern_files/, formats/ and raw_pg/, each with its notes.csv.
With gutenberg/texts or modern/, reading is also timed.
"""

import argparse
import csv
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from stylo_spark.corpus import Reject, find_sources, read_source, read_texts
from stylo_spark.corpus.formats import latex
from stylo_spark.corpus.gutenberg import strip_notes
from stylo_spark.settings import Input

Notes = dict[str, str]

# How many texts each author has in modern_files/authors, which its SOURCE.txt says in words.
AUTHORS: dict[str, dict[str | None, int]] = {
    "2025-March.txt": {"chris@north.example.org": 1, "chris@south.example.org": 1},
    "blackboard.zip": {"imarsh": 1, "treed": 1},
    "moodle.zip": {"Ida Marsh": 2, "Tom Reed": 1},
    "canvas.zip": {"marshida": 1, "reedtom": 1},
    "reddit.jsonl": {None: 2},
}


def format_faults(text: str, notes: Notes) -> Iterator[str]:
    if " ".join(notes["must_survive"].split()) not in text:
        yield f"lost {notes['must_survive']!r}"
    if " ".join(notes["must_not_survive"].split()) in text:
        yield f"kept {notes['must_not_survive']!r}"


def everyday_faults(text: str, notes: Notes) -> Iterator[str]:
    if notes["keep"] not in text:
        yield f"lost {notes['keep']!r}"
    if notes["drop"] and notes["drop"] in text:
        yield f"kept {notes['drop']!r}"


def gutenberg_faults(text: str, notes: Notes) -> Iterator[str]:
    # The notes quote the file, where a book may open with a picture's marker.
    openings = (strip_notes(notes[name]).strip() for name in ("first_8_words_after_credit", "first_8_words"))
    if not text.startswith(tuple(filter(None, openings))):
        yield f"starts with {text[:80]!r}"
    if not text.endswith(notes["last_8_words"]):
        yield f"ends with {text[-80:]!r}"


def score(folder: Path, faults_of: Callable[[str, Notes], Iterator[str]]) -> bool:
    with open(folder / "notes.csv", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    right = 0
    for notes in rows:
        items = list(read_texts(str(folder / notes["file"]), Input()))
        text = " ".join(word for item in items if not isinstance(item, Reject) for word in item.text.split())
        refusals = [item.detail for item in items if isinstance(item, Reject)]
        # A refusal is right where there is nothing to keep, and for Word 97, which has no sound reader.
        refusable = notes.get("keep") == "" or notes["file"].endswith(".doc")
        if not text and refusals and (refusable or "a refusal is right" in notes.get("fault", "")):
            faults = []
        else:
            # A row with only another's words, such as a retweet, is rightly rejected as empty.
            faults = [
                *(item.detail for item in items if isinstance(item, Reject) and item.reason != "empty"),
                *faults_of(text, notes),
                *(["not refused"] if notes.get("keep") == "" else []),
            ]
        right += not faults
        for fault in faults:
            print(f"  {notes['file']}: {fault}")
    print(f"{folder.name}: {right} of {len(rows)} files right")
    return right == len(rows)


def score_authors(folder: Path) -> bool:
    """Checks who is taken for the author of each text."""
    settings, right = Input(sender_as_author=True), 0
    for name, expected in AUTHORS.items():
        sources = find_sources(str(folder / name), settings=settings)
        items = (item for source in sources for item in read_source(source, settings))
        found = Counter(item.author for item in items if not isinstance(item, Reject))
        right += found == expected
        if found != expected:
            print(f"  {name}: texts by {dict(found)}")
    print(f"{folder.parent.name}/{folder.name}: {right} of {len(AUTHORS)} files right")
    return right == len(AUTHORS)


def time_reading(folder: Path) -> None:
    settings, started = Input(), time.process_time()
    sources = find_sources(str(folder), settings=settings)
    rejects = sum(isinstance(item, Reject) for source in sources for item in read_source(source, settings))
    seconds, megabytes = time.process_time() - started, sum(source.size for source in sources) / 1e6
    print(f"{folder.name}: {len(sources)} files, {megabytes:.0f} MB, {rejects} rejects, {seconds:.1f} CPU s")


def time_latex(path: Path) -> None:
    """In this process, since the time of the one that reads documents is not ours to measure."""
    data, started = path.read_bytes(), time.process_time()
    latex.read(data, Input())
    print(f"{path.name}: {(time.process_time() - started) / len(data) * 1e6:.1f} CPU seconds a megabyte")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    sets = {
        "everyday_files": everyday_faults,
        "modern_files": everyday_faults,
        "formats": format_faults,
        "raw_pg": gutenberg_faults,
    }
    passed = [score(data / name, faults_of) for name, faults_of in sets.items()]
    passed.append(score_authors(data / "modern_files" / "authors"))
    for path in sorted((data / "formats").glob("*.tex")):
        time_latex(path)
    if (books := data / "gutenberg" / "texts").is_dir():
        time_reading(books)
    if (rows := data / "modern").is_dir():
        time_reading(rows / "blogs50.jsonl")
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
