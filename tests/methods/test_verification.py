"""Ratios against a law that is known, and their measures against their definitions."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score, roc_curve
from stylo_spark.methods.verification.pairing import GROUPS, Pairing
from stylo_spark.methods.verification.ratios import Pairs, Ratios, beyond_impostors

from stylo_spark.markers.streams import Streams
from stylo_spark.methods.answers.measures import histogram, measures, tippett
from stylo_spark.methods.answers.wording import conclusion

NOISE = 0.05


def gap(words):
    return 0.03 * np.log(words / 100)


def test_the_ratio_is_that_of_the_two_densities_at_each_length_and_is_bounded():
    rng, n = np.random.default_rng(0), 40_000
    words, same = rng.choice([300, 1000, 3000], n), np.arange(n) % 4 == 0
    scores = rng.normal(gap(words) * same, NOISE)
    sizes = np.column_stack([words, np.full(n, 5000), np.ones(n)])
    pairs = Pairs(scores[:, None], sizes, same, np.arange(n) // 4 % 500, np.zeros(n))
    ratios, tried = Ratios.fit(pairs, ["words"], 500), np.array([0, 0.05, 0.1])
    for length in (300, 3000):
        true = (tried**2 - (tried - gap(length)) ** 2) / (2 * NOISE**2) / np.log(10)
        assert ratios.log10(tried, np.array([[length, 5000, 1]] * 3)) == pytest.approx(true, abs=0.15)
    assert ratios.log10(np.array([-1, 1]), sizes[:2]) == pytest.approx([-np.log10(500), np.log10(500)])
    longest, longer = ratios.log10(tried[[2, 2]], np.array([[3000, 5000, 1], [10**6, 10**6, 99]]))
    assert longest == longer
    assert Ratios.fit(pairs[same], ["words"], 500) is None


@given(st.integers(0, 9999))
def test_the_measures_are_what_their_definitions_give(seed):
    rng = np.random.default_rng(seed)
    same = np.arange(600) < 200
    logs = rng.normal(2.0 * same - 1, 0.9).round(2)
    accepted, hits, _ = roc_curve(same, logs)
    cllr = np.mean([np.log2(1 + 10 ** -logs[same]).mean(), np.log2(1 + 10 ** logs[~same]).mean()])
    eer = np.interp(0, accepted + hits - 1, accepted)
    counts = histogram(logs[:300], same[:300]) + histogram(logs[300:], same[300:])
    assert measures(counts) == pytest.approx(
        {"auc": roc_auc_score(same, logs), "eer": eer, "cllr": cllr}, abs=1e-3
    )
    assert tippett(counts)["same 0.5"] == pytest.approx((logs[same] >= 0.5).mean())


def test_a_score_is_taken_beyond_each_sides_nearest_fifth_of_the_writers():
    assert beyond_impostors(0.5, np.arange(10) / 20, np.zeros(10)) == pytest.approx(0.5 - 0.425 / 2)


def test_no_pair_has_one_work_on_both_sides_or_crosses_groups():
    works = np.repeat(np.arange(27), 3)
    # Every token of a passage is the number of its work.
    tokens = np.repeat(works, 1200).astype(np.int32)
    passages = Streams(
        pa.array(map(str, range(27))), tokens, np.zeros(len(tokens), np.uint8), np.full(81, 1200)
    )
    pairing = Pairing.of(passages, works, works // 3)
    opened = pairing.openings.tokens[np.cumsum(pairing.openings.lengths) - 1]
    work = np.rint(pairing.pieces @ np.append(works, opened)).astype(int)
    pair, piece = pairing.known.nonzero()
    asked = pairing.questioned[pair]
    assert (work[piece] != work[asked]).all() and (
        work[piece] // 3 % GROUPS == work[asked] // 3 % GROUPS
    ).all()
    assert (
        (work[piece] // 3 == work[asked] // 3) == pairing.same[pair]
    ).all() and pairing.same.mean() == 0.25


@pytest.mark.parametrize(
    ("log10", "phrases"),
    [
        (0.2, ["supports neither"]),
        (1.4, ["about 30 times as likely if the known author wrote", "moderate support for the same author"]),
        (-np.log10(76), ["at least 76 times as likely if another writer", "support for different authors"]),
    ],
)
def test_the_ratio_in_words(log10, phrases):
    assert all(phrase in conclusion(log10, 76) for phrase in phrases)
