"""Accuracy, refusals and calibration on corpora with known answers.

python benchmarks/accuracy.py DATA [paper gutenberg strangers french peps jonson]
"""

import zlib
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from harness import ROOT, books, figure, main, query, read_csv, write_rows

import stylo_spark

VERDICTS_ONLY = {"methods": "whitened"}
KLD = ("kld-words", "kld-tags", "kld-pairs", "kld-mixed")
PAPER_TABLES = {
    "Table 1, %": """SELECT author, metric, round(100 * value, 1) FROM metrics WHERE task = 'usage'
        AND author IN ('Shakespeare', 'Marlowe') AND metric IN ('the', 'of', 'a', 'cc', 'in', 'jj')
        AND (method = 'kld-tags' OR metric <> 'in') ORDER BY ALL""",
    "Votes": """SELECT metric, round(value * n) FROM metrics
        WHERE task = 'votes' AND method = 'kld-words' AND author IS NULL""",
    "Tables 4 to 7, by author": """SELECT author, neighbour_author, count(*) FROM neighbours
        JOIN documents USING (doc_id) WHERE method = 'kld-words' AND rank <= 5
        AND author IN ('Shakespeare', 'Marlowe', 'Jonson', 'Fletcher') GROUP BY ALL ORDER BY 1, 3 DESC""",
}


def run(
    corpus: Path,
    out: Path,
    settings: dict[str, Any],
    job: Callable[..., object] = stylo_spark.run,
    **options: Any,
) -> Path:
    job(corpus, out, settings=settings, refit=True, force=True, **options)
    return out


def metrics(out: Path) -> dict[tuple[str, ...], float]:
    rows = query(out, "SELECT task, method, metric, 100 * value FROM metrics WHERE author IS NULL")
    return {row[:3]: row[3] for row in rows}


def paper(data: Path, work: Path) -> None:
    found = metrics(
        run(data / "gutenberg/texts", work, {}, stylo_spark.evaluate, config=ROOT / "conf/paper.toml")
    )
    for method, floor in zip(KLD, (74, 60, 64.5, 69), strict=True):
        figure(f"P@5, {method}", found["search", method, "p_at_5"], floor)
    figure("vote accuracy, kld-words", found["votes", "kld-words", "accuracy"], 74)
    for method, floor in zip(KLD, (85.6, 83.1, 83.3, 84.2), strict=True):
        figure(f"one-class hits, {method}", found["one-class", method, "hits"], floor)
    for method in KLD:
        figure(
            f"one-class rejections, {method}",
            found["one-class", method, "rejections"],
            92 if method == KLD[0] else None,
        )
    for length in (10_000, 1000):
        figure(
            f"one-class hits on {length:,} words, kld-words",
            found[f"one-class-{length}", "kld-words", "hits"],
        )
    for title, sql in PAPER_TABLES.items():
        print(title, *query(work, sql), sep="\n    ")
    found = metrics(run(data / "gutenberg/texts", work, {"methods": KLD[:1]}, stylo_spark.evaluate))
    figure("with default settings: hits on 10,000 words", found["one-class-10000", "kld-words", "hits"])
    figure("with default settings: hits on 1,000 words", found["one-class-1000", "kld-words", "hits"], 78)
    figure(
        "with default settings: rejections on 1,000 words", found["one-class-1000", "kld-words", "rejections"]
    )


def gutenberg(data: Path, work: Path) -> None:
    labels = str(data / "gutenberg/labels.csv")
    found = metrics(run(data / "gutenberg/texts", work, {}, stylo_spark.evaluate, labels=labels))
    for method in (*KLD, "burrows", "cosine-delta", "whitened"):
        floors = (98.2, 97.7, 95.6, 97.7) if method == "whitened" else (None,) * 4
        for end, floor in zip(("", "-10000", "-1000"), floors, strict=False):
            figure(
                f"right author, {method}, {end[1:] or 'all'} words",
                found[f"attribution{end}", method, "accuracy"],
                floor,
            )
        figure(f"P@5, {method}", found["search", method, "p_at_5"], floors[3])


def _with_fragments(rows: list[dict[str, str]]) -> list[dict[str, str]]:
    """Each book, and questioned fragments of it that belong to its work."""
    extended = []
    for row in rows:
        row = row | {"work": f"{row['author']}/{row['work']}", "true": row["author"], "length": "books"}
        words = row["text"].split()
        extended.append(row)
        for length in (10_000, 1000):
            if len(words) >= length:
                start = min(3000, len(words) - length)
                fragment = {"id": f"{row['id']}#{length}", "author": "", "length": f"{length:,} words"}
                extended.append(row | fragment | {"text": " ".join(words[start : start + length])})
    return extended


def _trials(
    rows: list[dict[str, str]], known: set[str], work: Path
) -> list[tuple[str, bool, bool, bool, float]]:
    """For each text: its length, whether a stranger wrote it, is named, is right, and the probability."""
    corpus = write_rows(
        work / "rows.jsonl", (row if row["true"] in known else row | {"author": ""} for row in rows)
    )
    verdicts = query(
        run(corpus, work / "out", VERDICTS_ONLY),
        "SELECT doc_id, best_author, author, probability FROM verdicts",
    )
    by_id, works = (
        {row["id"]: row for row in rows},
        Counter(true for true, _ in {(r["true"], r["work"]) for r in rows}),
    )
    return [
        (row["length"], row["true"] not in known, named is not None, best == row["true"], probability or 0)
        for doc_id, best, named, probability in verdicts
        if works[(row := by_id[doc_id])["true"]] > 1 or row["true"] not in known
    ]


def _refusals(trials: list[tuple[str, bool, bool, bool, float]]) -> None:
    for length, *floors in (("books", 97.9, 92.6), ("10,000 words", 97.3, 90.9), ("1,000 words", 92.6, 79.6)):
        stranger, named, right, probability = map(
            np.array, zip(*(t[1:] for t in trials if t[0] == length), strict=True)
        )
        label, sure = f"{length}: ", named & (probability >= 0.9)
        figure(label + "strangers declined", 100 * (~named)[stranger].mean(), floors[0])
        figure(label + "others named rightly", 100 * (named & right)[~stranger].mean(), floors[1])
        figure(label + "right, of verdicts at 0.9 or more", 100 * right[sure].mean(), 97.3)
        if length == "books":
            figure(
                label + "at 0.9 or more, of right verdicts",
                100 * sure[named & right].mean(),
                95,
            )


def strangers(data: Path, work: Path) -> None:
    rows = _with_fragments(books(data))
    authors = sorted({row["true"] for row in rows})
    trials = [
        trial for fifth in range(5) for trial in _trials(rows, set(authors) - set(authors[fifth::5]), work)
    ]
    _refusals(trials)


def french(data: Path, work: Path) -> None:
    out = run(data / "french/texts", work, {})
    ((best, named),) = query(
        out, "SELECT count_if(best_author = known_author), count_if(author = known_author) FROM verdicts"
    )
    figure("French novels with the right best author, of 75", best, 74)
    figure("of those, named", named, 69)


def peps(data: Path, work: Path) -> None:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    solo = [row for row in read_csv(data / "peps/manifest.csv") if ";" not in row["authors"]]
    totals: Counter[str] = Counter()
    for row in solo:
        totals[row["authors"]] += int(row["words"])
    pieces = [
        {
            "id": f"{row['path']}#{start}",
            "author": row["authors"],
            "work": row["path"],
            "text": " ".join(words[start : start + 500]),
        }
        for row in solo
        if row["authors"] in dict(totals.most_common(20))
        for words in [(data / "peps/texts" / row["path"]).read_text(encoding="utf-8").split()]
        for start in range(0, len(words) - 499, 500)
    ]
    texts, authors = (np.array([piece[column] for piece in pieces], object) for column in ("text", "author"))
    folds = np.array([zlib.crc32(piece["work"].encode()) % 5 for piece in pieces])
    right = 0
    for fold in range(5):
        grams = TfidfVectorizer(
            analyzer="char", ngram_range=(3, 4), sublinear_tf=True, min_df=2, lowercase=False
        )
        svm = make_pipeline(grams, LinearSVC(class_weight="balanced")).fit(
            texts[folds != fold], authors[folds != fold]
        )
        right += (svm.predict(texts[folds == fold]) == authors[folds == fold]).sum()
    out = run(write_rows(work / "pieces.jsonl", pieces), work / "out", VERDICTS_ONLY)
    ((ours,),) = query(out, "SELECT 100 * avg((best_author = known_author)::INT) FROM verdicts")
    figure(
        f"{len(pieces)} pieces of 500 words: linear SVM on character 3- and 4-grams",
        100 * right / len(pieces),
    )
    figure("the same: whitened", ours, 77.1)


def jonson(data: Path, work: Path) -> None:
    sql = (
        "SELECT doc_id, best_author, words FROM verdicts JOIN documents USING (doc_id) "
        "WHERE known_author = 'Jonson' ORDER BY 1"
    )
    rows = books(data)
    trimmed = query(run(write_rows(work / "rows.jsonl", rows), work / "out", VERDICTS_ONLY), sql)
    for row in rows:
        if row["author"] == "Jonson":
            row["text"] = (data / "gutenberg/untrimmed" / row["id"]).read_text(encoding="utf-8")
    whole = query(run(write_rows(work / "rows.jsonl", rows), work / "out", VERDICTS_ONLY), sql)
    pairs = list(zip(trimmed, whole, strict=True))
    figure("untrimmed plays with the trimmed ones' best author, of 7", sum(a[1] == b[1] for a, b in pairs), 7)
    figure(
        "largest difference in words counted, %",
        max(100 * abs(b[2] / a[2] - 1) for a, b in pairs),
        ceiling=10,
    )


PARTS = {part.__name__: part for part in (paper, gutenberg, strangers, french, peps, jonson)}

if __name__ == "__main__":
    main(PARTS)
