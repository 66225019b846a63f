"""Verdicts on new texts from a run's stored models, with no engine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import cast

import numpy as np

from stylo_spark.corpus import Reject, read_texts
from stylo_spark.errors import InputError
from stylo_spark.markers.counting import Counter
from stylo_spark.markers.lexicon import Lexicon
from stylo_spark.methods.distances.method import Comparison, VerdictMethod
from stylo_spark.methods.distances.registry import METHODS
from stylo_spark.methods.features.tally import unpack
from stylo_spark.methods.models import MODEL_VERSION, Models
from stylo_spark.methods.search.pairs import NOBODY
from stylo_spark.methods.verdicts.decision import candidates_among
from stylo_spark.methods.verdicts.judge import Judge
from stylo_spark.methods.verdicts.kinds import Kinds
from stylo_spark.methods.verdicts.verdict import NAMED, REASONS
from stylo_spark.saved.newcomers import StoredCorpus, Ties
from stylo_spark.settings import Input, Settings, VerdictSettings
from stylo_spark.stages.nights.state import AUTHORS_FILE, RunState
from stylo_spark.store import files
from stylo_spark.store.arrays import load_arrays
from stylo_spark.store.results import committed

TEXTS_AT_ONCE = 1000  # for which the corpus's shingles are read once


@dataclass(frozen=True)
class Verdict:
    """The columns of the `verdicts` table that apply to a text from outside the corpus."""

    doc_id: str
    words: int
    best_author: str | None
    probability: float | None
    author: str | None
    reason: str | None
    runner_up: str | None
    runner_up_probability: float | None
    stranger_probability: float | None
    closed_probability: float | None


class Attributor:
    """The models that `stylo-spark run` left in `out`. Load them once, then attribute any number of texts."""

    def __init__(self, out: str) -> None:
        result = committed(str(out), "run") or committed(str(out), "evaluate")
        if not result:
            raise InputError(f"{out} holds no models: give the --out of a `run` that has finished")
        state = RunState(**result.state)
        if not state.calibration:
            raise InputError(
                f"{out} has no author models for verdicts: run it with labelled texts, and no --method"
            )
        if state.model_version not in range(1, MODEL_VERSION + 1):
            raise InputError(
                f"the models in {out} are of version {state.model_version}, and this stylo-spark reads "
                f"up to {MODEL_VERSION}: use the release that made them, or run the job again"
            )
        self._settings, self._fitted = Settings(**result.settings), state.fitted(result.cache)
        kind = next(METHODS[name] for name in state.versions if issubclass(METHODS[name], VerdictMethod))
        self._method = cast(VerdictMethod, kind(self._settings, Models({}, self._fitted, {})))
        arrays = load_arrays(files.join(result.folder, AUTHORS_FILE))
        self._sums = unpack(arrays)
        self._judge = Judge([state.calibration], Kinds.unpack(arrays) if "kinds.roots" in arrays else None)
        self.authors: list[str] = arrays["names"].to_pylist()
        self._corpus = StoredCorpus(result, self._fitted, self._settings.leaks)

    def attribute(
        self,
        text: str,
        *,
        doc_id: str = "text",
        authors: Sequence[str] | None = None,
        closed: bool | None = None,
    ) -> Verdict:
        """`authors` narrows the candidates, and `closed` says that one of them wrote the text.

        Each is the stored run's own, unless given.
        """
        return self._attribute([(doc_id, text)], authors, closed)[0]

    def attribute_file(
        self, path: str, *, authors: Sequence[str] | None = None, closed: bool | None = None
    ) -> list[Verdict]:
        """One verdict for a document in any format, or one for each row of a file of rows."""
        verdicts, texts = [], _texts(str(path), self._settings.input)
        while batch := list(islice(texts, TEXTS_AT_ONCE)):
            verdicts += self._attribute(batch, authors, closed)
        return verdicts

    def _attribute(
        self, texts: list[tuple[str, str]], authors: Sequence[str] | None, closed: bool | None
    ) -> list[Verdict]:
        settings = self._settings.verdicts
        if closed is not None:
            settings = settings.model_copy(update={"closed": closed})
        allowed = candidates_among(self.authors, settings.authors if authors is None else authors)
        ties = self._corpus.ties(Counter(Lexicon(())).count([text for _, text in texts]))
        return [self._verdict(*text, tie, allowed, settings) for text, tie in zip(texts, ties, strict=True)]

    def _verdict(
        self, doc_id: str, text: str, ties: Ties, allowed: np.ndarray, settings: VerdictSettings
    ) -> Verdict:
        counter = Counter(Lexicon(()))
        counts = counter.count([text], [ties.cuts])
        features = self._fitted.profile(counter.streams([counts]))
        given = Comparison(features, self._sums, self._corpus.held_out(ties.texts, self._sums), ties.fold)
        case = self._judge.hear(self._method, given, np.array([ties.work])).case
        found = self._judge.decide(case, np.array([NOBODY]), ties.fold, allowed, settings)

        def name(numbers: np.ndarray) -> str | None:
            return None if numbers[0] == NOBODY else self.authors[numbers[0]]

        def chance(values: np.ndarray) -> float | None:
            return None if np.isnan(values[0]) else float(values[0])

        return Verdict(
            doc_id=doc_id,
            words=int(counts.words[0]),
            best_author=name(found.best),
            probability=chance(found.probability),
            author=name(found.named),
            reason=None if found.reason[0] == NAMED else REASONS[found.reason[0]],
            runner_up=name(found.runner_up),
            runner_up_probability=chance(found.runner_up_probability),
            stranger_probability=chance(found.stranger_probability),
            closed_probability=chance(found.closed_probability),
        )


def _texts(path: str, reading: Input) -> Iterator[tuple[str, str]]:
    for found in read_texts(path, reading):
        if isinstance(found, Reject):
            raise InputError(f"{found.source}: {found.reason}: {found.detail}")
        yield found.doc_id, found.text
