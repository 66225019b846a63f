"""The one tokenizer: a compiled scan of UTF-8 that turns texts into token numbers.

The scan only finds token boundaries and recognises spellings it has met before. Normalisation then
runs once for each new spelling, not once for each token.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stylo_spark.kernels.tokens import END_OF_TEXT, U, look_up, rehash, scan
from stylo_spark.markers.characters import (
    canonical,
    capitals,
    character_classes,
)
from stylo_spark.markers.ragged import places_within
from stylo_spark.markers.streams import Streams


class Tokenizer:
    """Numbers tokens as it first meets them; `vocabulary[number]` is the token."""

    def __init__(self) -> None:
        self.vocabulary: list[str] = []
        self._numbers: dict[str, int] = {}
        self._table = np.zeros((1 << 12, 2), U)  # open addressing: a spelling's hash, and its index
        self._number_of_spelling = np.zeros(0, np.int32)

    def encode(self, texts: Sequence[str]) -> tuple[NDArray[np.int32], NDArray[np.uint8], NDArray[np.int64]]:
        """The texts' token numbers end to end, their forms, and the offsets (n_texts + 1) of each text's."""
        encoded = [text.replace("…", "...").encode("utf-8", "replace") for text in texts]
        data = np.frombuffer(bytes([END_OF_TEXT]).join([*encoded, bytes(8)]), np.uint8)
        del encoded
        eights = np.ndarray(len(data) - 8, "<u8", data, strides=1)  # the eight bytes from each place
        spellings, forms = np.empty(len(data), np.int32), np.empty(len(data), np.uint8)
        offsets = np.zeros(len(texts) + 1, np.int64)
        state = np.zeros(4, U)
        while state[0] < len(eights):
            known = len(self._number_of_spelling)
            if known * 5 > 2 * len(self._table):
                small, self._table = self._table, np.zeros((2 * len(self._table), 2), U)
                rehash(small, self._table)
            spans = np.empty((len(self._table) // 2 - known, 2), np.int64)
            found = scan(
                data,
                eights,
                character_classes(),
                capitals(),
                self._table,
                known,
                state,
                spellings,
                forms,
                offsets,
                spans,
            )
            self._learn(data, spans[:found])
        return look_up(self._number_of_spelling, spellings[: offsets[-1]]), forms[: offsets[-1]], offsets

    def streams(self, texts: Sequence[str]) -> Streams:
        """Tokenizes the texts."""
        tokens, forms, offsets = self.encode(texts)
        return Streams(pa.array(self.vocabulary, pa.string()), tokens, forms, np.diff(offsets))

    def _learn(self, data: NDArray[np.uint8], spans: NDArray[np.int64]) -> None:
        sizes = spans[:, 1] - spans[:, 0] + 1
        lines = data[np.repeat(spans[:, 0], sizes) + places_within(sizes)]
        lines[np.cumsum(sizes) - 1] = ord("\n")
        known = self._numbers
        numbers = [known.setdefault(token, len(known)) for token in canonical(lines.tobytes().decode())]
        self.vocabulary += list(islice(reversed(known), len(known) - len(self.vocabulary)))[::-1]
        self._number_of_spelling = np.append(self._number_of_spelling, np.array(numbers, np.int32))


def tokenize(text: str) -> list[str]:
    """Case-folded NFC words, punctuation with quotes and dashes folded, and numbers as "0"."""
    tokenizer = Tokenizer()
    numbers = tokenizer.encode([text])[0]
    return [tokenizer.vocabulary[number] for number in numbers.tolist()]
