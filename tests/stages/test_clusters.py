"""Grouping in rounds, when the texts do not fit one block."""

import numpy as np
import pytest

from stylo_spark.engines.inline import InlineEngine
from stylo_spark.stages.explore.clusters import group_texts
from stylo_spark.stages.explore.neighbours import Links
from tests.models import population_model


def grouped(staged, partitions=1):
    """The questioned texts, their writers, and the groups. One writer's texts are each other's nearest."""
    texts = staged.catalog.everything[staged.catalog.author < 0]
    writer = np.array([staged.ids[text].partition("-")[0] for text in texts])
    one, other = np.nonzero(~np.eye(len(texts), dtype=bool))
    links = Links(texts[one], texts[other], 1.0 + (writer[one] != writer[other]))
    engine = InlineEngine(str(staged.folder), partitions)
    return (
        texts,
        writer,
        group_texts(
            engine,
            staged.shared,
            engine.broadcast(population_model()),
            texts,
            links,
            np.full(len(staged.catalog), -1),
        ),
    )


@pytest.mark.parametrize("block", [800, 2])
def test_each_writers_texts_make_one_group_whatever_the_size_of_a_block(staged, monkeypatch, block):
    monkeypatch.setattr("stylo_spark.stages.explore.clusters.BLOCK", block)
    texts, writer, (group, support) = grouped(staged)
    np.testing.assert_array_equal(group[texts], texts[np.equal.outer(writer, writer).argmax(axis=1)])
    np.testing.assert_array_equal(support, support[group])
    assert 0.5 < support[texts].min() <= support[texts].max() <= 1
    labelled = staged.catalog.labelled
    np.testing.assert_array_equal(group[labelled], labelled)


def test_partitioning_changes_not_one_bit(staged):
    np.testing.assert_array_equal(grouped(staged, 3)[2], grouped(staged)[2])
