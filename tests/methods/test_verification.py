"""The measures of ratios against their definitions, and ratios in words."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score, roc_curve

from stylo_spark.methods.answers.measures import histogram, measures, tippett
from stylo_spark.methods.answers.wording import conclusion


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


@pytest.mark.parametrize(
    ("log10", "phrases"),
    [
        (0.2, ["supports neither"]),
        (1.4, ["about 30 times as likely if the known author wrote", "moderate support for the same author"]),
        (-np.log10(76), ["about 80 times as likely if another writer", "support for different authors"]),
    ],
)
def test_the_ratio_in_words(log10, phrases):
    said = conclusion(log10, "the 12 in letters")
    assert all(phrase in said for phrase in phrases) and "like the 12 in letters" in said.partition(".")[0]
