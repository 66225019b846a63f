"""Parts of speech: each word's commonest tag in the Brown corpus."""

from functools import cached_property
from typing import ClassVar

from scipy.sparse import csr_array

from stylo_spark.kernels.bags import bags
from stylo_spark.markers.families.family import Family, TokenStream, TokenTable
from stylo_spark.markers.lexicon import UNKNOWN_TAG, tag_table, tags
from stylo_spark.settings import MarkerSettings


class Tags(Family):
    name = "tags"
    in_paper: ClassVar[tuple[str, ...]] = ("cc", "in", "jj")

    @property
    def markers(self) -> tuple[str, ...]:
        return tags()

    def count(self, tokens: TokenStream, words: TokenStream) -> csr_array:
        return bags(self.tagged(words), words.offsets, len(tags()))

    @classmethod
    def english_only(cls, settings: MarkerSettings) -> bool:
        return True

    @cached_property
    def tagged(self) -> TokenTable:
        """The table from each word to the column of its tag."""
        column, tag_of = {tag: i for i, tag in enumerate(tags())}, tag_table()
        return TokenTable(lambda word: column[tag_of.get(word, UNKNOWN_TAG)])
