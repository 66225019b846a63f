"""Methods that compare a list of the commonest words, and so can be tried with other lists."""

from abc import abstractmethod
from typing import Self

import numpy as np

from stylo_spark.kernels.compiled import Rows
from stylo_spark.methods.distances.method import Method

# They span the settings that stylometric studies commonly report.
WORDS = (100, 200, 300, 500, 1000, 2000)
CULLING = (0.0, 0.4, 0.8)
FEWEST_WORDS = 20  # a list that culling has cut below this says nothing


class WordListMethod(Method):
    columns: Rows  # its words' places in the vocabulary
    culling: float = 0  # the share of the texts that a word must be in

    @abstractmethod
    def with_words(self, most: int, culling: float) -> Self:
        """The same method on the commonest words that survive the culling."""

    def variants(self) -> list[Self]:
        """Gives the method with its own word list and with others. Equal lists count once."""
        lists: dict[bytes, Self] = {}
        for culling in CULLING:
            for most in np.union1d(WORDS, [len(self.columns)]):
                variant = self.with_words(most, culling)
                if not culling or len(variant.columns) >= FEWEST_WORDS:
                    lists.setdefault(variant.columns.tobytes(), variant)
        return list(lists.values())
