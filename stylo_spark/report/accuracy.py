"""How often the labelled texts were got right, each with its whole work held out."""

import math
import re

from stylo_spark.report.reader import Json, Reader, literal

MEASUREMENTS, AUTHORS, MIX_UPS = 1000, 1000, 500
# A larger matrix cannot be read, so it gives way to a small one of the authors most often mistaken.
WHOLE_MATRIX, PART_OF_MATRIX = 60, 30
BINS, FEWEST_IN_A_BIN = 10, 10
# Measurements of one co-authored text are shown with that text.
OVERALL = "metrics WHERE author IS NULL AND isfinite(value) AND NOT starts_with(task, 'coauthors: ')"


def accuracy(reader: Reader, method: str | None) -> Json | None:
    """Gathers the section on accuracy, or None if there are no metrics."""
    overall = reader.rows(f"SELECT task, method, metric, value, n FROM {OVERALL} ORDER BY ALL")
    if not overall:
        return None
    # The job scores just those authors who can be got right: candidates with more than one work.
    reader.keep(
        "tested",
        "SELECT author, value, n FROM metrics WHERE task = 'attribution' AND metric = 'accuracy' "
        f"AND method = {literal(method or '')} AND author IS NOT NULL",
    )
    by_length = []
    for task, name, metric, value, n in overall:
        if metric == "accuracy" and (match := re.fullmatch(r"attribution(?:-(\d+))?", task)):
            by_length.append({"method": name, "words": int(match[1] or 0), **_estimate(value, n)})
    counts = {metric: round(value * (n or 0)) for task, _, metric, value, n in overall if task == "verdicts"}
    wrong = counts.get("named_wrongly", 0)
    return {
        "methods": by_length,
        "tested": int(reader.rows("SELECT coalesce(sum(n), 0) FROM tested")[0][0]),
        "right": next((m["value"] for m in by_length if m["method"] == method and not m["words"]), None),
        "names": {"given": counts.get("named_rightly", 0) + wrong, "wrong": wrong} if counts else None,
        "confusion": _confusion(reader),
        "calibration": _calibration(reader),
        "with_strangers": [
            {"stated": (float(match[1]) + float(match[2])) / 2, **_estimate(value, n)}
            for task, _, metric, value, n in overall
            if task == "calibration" and (match := re.fullmatch(r"([\d.]+)-([\d.]+)", metric))
        ],
        "ratios": {metric: value for task, _, metric, value, _ in overall if task == "verification"},
        "tippett": sorted(
            (metric.split()[0], float(metric.split()[1]), round(value, 4))
            for task, _, metric, value, _ in overall
            if task == "tippett"
        ),
        "authors": reader.listing(
            "SELECT author, n, round(value, 4) FROM tested",
            "value, n DESC, author",
            AUTHORS,
            "Authors' accuracies",
            "the lowest",
        ),
        "paragraphs": reader.listing(
            "SELECT author, method, "
            + "".join(
                f"round(max(value) FILTER (metric = '{name}'), 3), " for name in ("precision", "recall", "f")
            )
            + "max(n) FROM metrics WHERE task = 'paragraphs-one-against-rest' "
            "AND author IS NOT NULL GROUP BY 1, 2",
            "ALL",
            AUTHORS,
            "Authors' paragraph scores",
        ),
        "measurements": reader.listing(
            f"SELECT task, method, metric, round(value, 4), n FROM {OVERALL} "
            "AND task NOT LIKE 'tippett%' AND task != 'robustness'",
            "ALL",
            MEASUREMENTS,
            "Measurements",
        ),
    }


def _estimate(share: float, n: int) -> Json:
    """With Wilson's 95% interval."""
    z, trials = 1.96, max(n or 0, 1)
    centre = share + z * z / (2 * trials)
    reach = z * math.sqrt(share * (1 - share) / trials + (z / (2 * trials)) ** 2)
    low, high = (round((centre + side * reach) / (1 + z * z / trials), 4) for side in (-1, 1))
    return {"value": round(share, 4), "n": n, "low": low, "high": high}


def _confusion(reader: Reader) -> Json | None:
    reader.keep(
        "confusion",
        "SELECT known_author AS truth, best_author AS guess, count(*) AS n FROM answers "
        "WHERE best_author IS NOT NULL AND known_author IN (SELECT author FROM tested) GROUP BY ALL",
    )
    total = reader.count("(SELECT DISTINCT truth FROM confusion)")
    if not total:
        return None
    most = reader.limit(WHOLE_MATRIX if total <= WHOLE_MATRIX else PART_OF_MATRIX)
    reader.keep(
        "shown",
        "SELECT truth FROM confusion GROUP BY 1 "
        f"ORDER BY sum(n) FILTER (truth != guess) DESC NULLS LAST, sum(n) DESC, 1 LIMIT {most}",
    )
    authors = [author for (author,) in reader.rows("FROM shown ORDER BY lower(truth), truth")]
    return {
        "authors": authors,
        # A NULL guess stands for all the authors who have no row.
        "cells": reader.rows(
            "SELECT truth, if(guess IN (FROM shown), guess, NULL), sum(n) FROM confusion "
            "WHERE truth IN (FROM shown) GROUP BY 1, 2 ORDER BY 1, 2"
        ),
        "note": reader.omit(
            len(authors), total, "Authors in the confusion matrix", "the most often mistaken"
        ),
        "mix_ups": reader.listing(
            "FROM confusion WHERE truth != guess", "n DESC, truth, guess", MIX_UPS, "Mix-ups", "the commonest"
        ),
    }


def _calibration(reader: Reader) -> list[Json]:
    """A labelled text whose author cannot be got right stays in, as a stranger's would be met.

    A tenth with few texts is pooled with its neighbours, or the curve would show only noise.
    """
    pools: list[tuple[float, int, int]] = []
    for stated, right, n in reader.rows(
        "SELECT sum(probability), count(*) FILTER (best_author = known_author), count(*) FROM answers "
        "WHERE known_author IS NOT NULL AND best_author IS NOT NULL AND isfinite(probability) "
        f"GROUP BY least(floor(probability * {BINS}), {BINS - 1}) ORDER BY min(probability)"
    ):
        before = pools.pop() if pools and pools[-1][2] < FEWEST_IN_A_BIN else (0, 0, 0)
        pools.append((before[0] + stated, before[1] + right, before[2] + n))
    return [{"stated": round(stated / n, 4), **_estimate(right / n, n)} for stated, right, n in pools]
