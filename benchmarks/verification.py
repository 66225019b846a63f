"""How well `verify` separates, how well its ratios are calibrated, and how fast it is.

python benchmarks/verification.py DATA [pan14 books unlike speed]
"""

import random
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from hard_cases import IN_REFERENCE
from harness import books as gutenberg
from harness import figure, main, read_csv, read_rows, write_rows
from measure import stylo
from sklearn.metrics import roc_auc_score, roc_curve

import stylo_spark
from stylo_spark.saved.verifier import Verification

Pair = tuple[str, str, bool]
PAIRS = 1000


def report(name: str, found: Sequence[Verification], truth: Sequence[bool], **limits: float | None) -> None:
    """A declined case counts as a ratio of 1."""
    same, scores = np.array(truth), [each.score for each in found]
    ratios = 10 ** np.array([each.log10_lr or 0 for each in found])
    accepted, hits, _ = roc_curve(same, scores)
    figure(f"{name}: AUC", roc_auc_score(same, scores), limits.get("auc"))
    figure(
        f"{name}: equal error rate, %",
        100 * np.interp(0, accepted + hits - 1, accepted),
        ceiling=limits.get("eer"),
    )
    cllr = (np.log2(1 + 1 / ratios[same]).mean() + np.log2(1 + ratios[~same]).mean()) / 2
    figure(f"{name}: Cllr", cllr, ceiling=limits.get("cllr"))
    figure(f"{name}: declined, % of {len(found)}", 100 * np.mean([each.log10_lr is None for each in found]))


def mail_cases(
    data: Path, name: str, tenfold: float | None, cllr: float | None = None, **against: Any
) -> None:
    cases = data / f"modern/verification/{name}.jsonl"
    same = {row["id"]: row["same"] for row in read_rows(cases)}
    found = stylo_spark.verify(cases=cases, **against)
    report(name, found, [same[each.case] for each in found], cllr=cllr)
    strangers = [(each.log10_lr or 0) >= 1 for each in found if not same[each.case]]
    figure(f"{name}: strangers at a ratio of 10, %", 100 * np.mean(strangers), ceiling=tenfold)


def pan_cases(data: Path, name: str, **against: Any) -> tuple[list[Verification], list[bool]]:
    truth = {
        row["case"]: row["same_author"] == "true" for row in read_csv(data / "pan14" / name / "truth.csv")
    }
    found = stylo_spark.verify(cases=data / "pan14" / name / "cases", **against)
    return found, [truth[each.case] for each in found]


def pan14(data: Path, work: Path) -> None:
    for name, auc, cllr in (
        ("du_essays", 0.96, 0.44),
        ("en_essays", 0.92, 0.54),
        ("sp_articles", 0.93, 0.68),
    ):
        stylo_spark.run(data / "pan14" / name / "reference", work / name, methods="whitened")
        report(name, *pan_cases(data, name, reference=work / name), auc=auc, cllr=cllr)


def _pairs(shelves: Mapping[str, list[str]]) -> list[Pair]:
    """As many of each kind, with every author as likely as any other."""
    draw, names, pairs = random.Random(0), sorted(name for name in shelves if len(shelves[name]) > 1), []
    for _ in range(PAIRS // 2):
        one, other = draw.sample(names, 2)
        known, questioned = draw.sample(shelves[one], 2)
        pairs += [(known, questioned, True), (known, draw.choice(shelves[other]), False)]
    return pairs


def _judged(pairs: Iterable[Pair]) -> tuple[list[Verification], list[bool]]:
    verifier, distinct = stylo_spark.Verifier(), list(dict.fromkeys(pairs))
    return [verifier.verify(questioned, known) for known, questioned, _ in distinct], [
        same for *_, same in distinct
    ]


def _excerpts(data: Path, length: int) -> dict[str, list[str]]:
    """From the middle of one book of each work, by the authors who are not in the built-in reference."""
    shelves: dict[str, list[str]] = {}
    for row in {(row["author"], row["work"]): row for row in gutenberg(data)}.values():
        if row["author"] not in IN_REFERENCE and len(words := row["text"].split()) >= length:
            start = (len(words) - length) // 2
            shelves.setdefault(row["author"], []).append(" ".join(words[start : start + length]))
    return shelves


def books(data: Path, work: Path) -> None:
    report("10,000 words a side", *_judged(_pairs(_excerpts(data, 10_000))), eer=6.6, cllr=0.29)
    report("1,000 words a side", *_judged(_pairs(_excerpts(data, 1000))), eer=27.5, cllr=0.82)


def unlike(data: Path, work: Path) -> None:
    report("en_essays", *pan_cases(data, "en_essays"), cllr=1.03)
    shelves: dict[str, list[str]] = {}
    for row in read_csv(data / "peps/manifest.csv"):
        if ";" not in row["authors"]:
            text = (data / "peps/texts" / row["path"]).read_text(encoding="utf-8")
            shelves.setdefault(row["authors"], []).append(text)
    report("peps", *_judged(_pairs(shelves)), cllr=1.03)


def speed(data: Path, work: Path) -> None:
    rows = [{"id": n, "pair": pair[:2]} for n, pair in enumerate(_pairs(_excerpts(data, 1000)))]
    for count, ceiling in ((1, 3), (PAIRS, 30)):
        cases = write_rows(work / "cases.jsonl", islice(rows, count))
        # The first start may compile.
        times = [stylo("verify", "--cases", cases).seconds for _ in range(3 if count == 1 else 1)]
        figure(f"{count:,} of 1,000 words a side, from the command line, s", min(times), ceiling=ceiling)
    mail = data / "modern/verification"
    for count in (1, 60, 600):
        cases = write_rows(work / "cases.jsonl", read_rows(mail / "other_thread_12.jsonl")[:count])
        seconds = stylo("verify", "--cases", cases, "--others", mail / "mail_others.jsonl").seconds
        figure(f"{count:,} of mail with 15 others, s", seconds)


PARTS = {part.__name__: part for part in (pan14, books, unlike, speed)}

if __name__ == "__main__":
    main(PARTS)
