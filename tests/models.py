"""Small models of style, fitted to the synthetic authors."""

from functools import cache

import numpy as np
import pyarrow as pa

from stylo_spark.markers.tokens import Tokenizer
from stylo_spark.markers.views import BLOCKS
from stylo_spark.methods.features.grams import Grams
from stylo_spark.methods.features.products import Quantised
from stylo_spark.methods.features.tally import sum_by
from stylo_spark.methods.style.space import FOLDS
from stylo_spark.methods.style.training import Sample, Training
from stylo_spark.methods.style.trials import fit_model
from stylo_spark.methods.style.whitening import Whitening
from tests.corpora import prose

SHRINKAGE = 0.3


def streams(texts):
    return Tokenizer().streams(list(texts))


def whitening_of(centre, deviations):
    """The whitening of some deviations (d, k), once they are rounded, and their covariance."""
    axes = Quantised.of(deviations.astype(np.float32))
    rounded = axes.dense().astype(float)
    return Whitening.of(centre, axes, rounded.T @ rounded), rounded @ rounded.T


def training_of(works, words):
    """Writer n has works[n] works, of one text each."""
    writer = np.repeat(np.arange(len(works)), works)
    texts, work = (
        streams(prose(f"Writer {n}", i, words) for i, n in enumerate(writer)),
        np.arange(len(writer)),
    )
    grams = Grams.choose(texts, list(BLOCKS), 200, (), True)
    return Training(
        Sample(texts, work, writer, work % FOLDS, len(works), pa.nulls(len(work))), grams, None, 0
    )


@cache
def population_model():
    """Twelve writers, with five works each."""
    return fit_model(training_of([5] * 12, 1000), SHRINKAGE)


def sides_of(model, *sides):
    """Each side is a list of texts."""
    side = np.repeat(np.arange(len(sides)), [len(texts) for texts in sides])
    profile = model.profile(streams(text for texts in sides for text in texts))
    return sum_by(profile, side, len(sides))
