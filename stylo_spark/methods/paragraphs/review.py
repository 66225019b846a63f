"""A second opinion on `chain`'s answer, from the model of style on words alone.

An edition or a subject can make a whole text lean toward one author, who then absorbs the others. No such
lean can change how the text's own parts differ. So this divides the text as `hands` does, and asks whether
the parts differ as two of the candidates do.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array
from scipy.special import expit

from stylo_spark.markers.languages import languages_of
from stylo_spark.markers.ragged import equal_parts, starts_of, turns
from stylo_spark.markers.streams import Streams
from stylo_spark.markers.tokens import Tokenizer
from stylo_spark.markers.views import WORDS
from stylo_spark.methods.features.grams import Grams
from stylo_spark.methods.features.tally import Features, sum_by
from stylo_spark.methods.paragraphs.hands.count import FEWEST_WINDOWS, gap
from stylo_spark.methods.paragraphs.hands.division import divide
from stylo_spark.methods.paragraphs.hands.windows import by_paragraph, overlap_of, whitened_windows
from stylo_spark.methods.paragraphs.markov import Segmentation
from stylo_spark.methods.paragraphs.outsiders import outside_parts, outside_runs, with_outsider
from stylo_spark.methods.paragraphs.rows import Array, Paragraphs, Solo
from stylo_spark.methods.style.constants import HIDDEN_HAND_ODDS, NEARLY_ALL, SECOND_OPINION, WIDEST_LEAN
from stylo_spark.methods.style.loans import is_familiar
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.methods.style.space import FOLDS
from stylo_spark.methods.style.training import Sample, Training
from stylo_spark.methods.style.trials import fit_model
from stylo_spark.settings import ModelSettings

WINDOW_TOKENS, MOST_WINDOWS = 300, 4000


def streams_of(passages: Paragraphs) -> Streams:
    """Cuts the tagger's tokens again as the views' are. Their capitals and spaces are lost."""
    words = pa.array([word for word, _ in passages.types], pa.string()).take(passages.tokens)
    offsets = np.searchsorted(passages.rows, np.arange(len(passages) + 1))
    joined = pc.binary_join(pa.LargeListArray.from_arrays(offsets, words), " ")
    return Tokenizer().streams(pc.replace_substring_regex(joined, r" (n't|'\pL)", r"\1").to_pylist())


@dataclass(frozen=True)
class Review:
    """The candidates, under a model that sees no punctuation."""

    model: StyleModel
    authors: Features

    @classmethod
    def fit(cls, solo: Solo, reference: StyleModel | None) -> "Review | None":
        """Takes a comparable reference, or else fits a model. Gives None if an author has too little text."""
        rows, n_authors, settings = streams_of(solo.passages), solo.author.max() + 1, ModelSettings()
        if np.bincount(solo.author, rows.lengths).min() < 2 * FEWEST_WINDOWS * WINDOW_TOKENS:
            return None
        works, author = rows.joined_by(solo.work), solo.author[np.unique(solo.work, return_index=True)[1]]
        if not reference or not is_familiar(model := reference, works):
            sample = Sample(
                works, np.arange(len(author)), author, turns(author) % FOLDS, n_authors, languages_of(works)
            )
            grams = Grams.choose(works, [WORDS], settings.vocabulary, (), False, sample.languages)
            model = fit_model(Training(sample, grams, None, 0), settings.shrinkage)
        return cls(model, sum_by(model.profile(works), author, n_authors))

    def revised(self, found: Segmentation, text: Paragraphs, random: np.random.Generator) -> Segmentation:
        """Mixes the chain's answer with this one, and gives an outsider what fits no candidate."""
        rows = streams_of(text)
        total = rows.lengths.sum(keepdims=True)
        windows = rows._replace(
            lengths=np.diff(equal_parts(total, (total // WINDOW_TOKENS).clip(1, MOST_WINDOWS)))
        )
        if len(windows.lengths) < 2 * FEWEST_WINDOWS:
            return found
        overlap = overlap_of(rows.lengths, starts_of(windows.lengths))
        found = self._mixed(found, text.words, windows, overlap, random)
        given = overlap.T @ found.probabilities / overlap.sum(axis=0)[:, None]
        runs = by_paragraph(overlap, outside_runs(self.model, windows, self.authors, given)[:, None])[:, 0]
        parts = outside_parts(self.model, rows, self.authors, found.probabilities)
        return with_outsider(found, np.maximum(runs, parts), text.words)

    def _mixed(
        self,
        found: Segmentation,
        words: Array,
        windows: Streams,
        overlap: csr_array,
        random: np.random.Generator,
    ) -> Segmentation:
        shares = words @ found.probabilities / words.sum()
        chief, candidates = int(shares.argmax()), np.arange(len(shares))

        # If the chain gives one author nearly all, and the ratios favour another, it may be wholly theirs.
        (leans,) = np.where(candidates == chief, -np.inf, self._leans(windows.whole(), chief))
        doubt = SECOND_OPINION * expit(leans.max()) * max(0, shares[chief] - NEARLY_ALL) / (1 - NEARLY_ALL)
        doubted = found.mixed(Segmentation.sole(int(leans.argmax()), found), doubt)

        division = divide(vectors := whitened_windows(windows, self.model), 2)
        hand = division.members.argmax(axis=1)
        fewest = np.bincount(hand, minlength=2).min()
        if fewest < FEWEST_WINDOWS or gap(vectors, division.members) <= 0:
            return doubted
        # A lean grows with length, so the parts are compared at one length.
        even = np.flatnonzero(turns(hand) * fewest % np.bincount(hand)[hand] < fewest)
        # Half of this is the log ratio of the two parts' being those authors', if the text's lean is unknown.
        (contrasts,) = np.diff(self._leans(windows.take(even).joined_by(hand[even]), chief), axis=0)
        if (other := int(np.abs(contrasts).argmax())) == chief:
            return doubted
        named, sizes = (
            np.eye(len(shares))[[chief, other] if contrasts[other] > 0 else [other, chief]],
            overlap.sum(axis=0),
        )
        logs = (overlap / sizes) @ division.scores.log_likelihoods(division.hmm.means)
        divided = Segmentation(
            by_paragraph(overlap, division.members) @ named,
            division.plausible_shares(sizes, random) @ named,
            division.hmm.changes,
            np.where(named.any(axis=0), logs @ named, logs.min(axis=1, keepdims=True)),
        )
        # Where the chain has found that author itself, its paragraphs are finer than these windows.
        absorbed = max(0, 1 - shares[other] / divided.plausible_shares[:, other].mean().clip(1e-9))
        evidence = abs(contrasts[other]) / 2 / max(1, -leans[other] / WIDEST_LEAN)
        return doubted.mixed(divided, absorbed * expit(evidence + np.log(HIDDEN_HAND_ODDS)))

    def _leans(self, texts: Streams, chief: int) -> Array:
        """For each text, each author's log ratio less the chief one's."""
        scores = self.model.compare(self.model.profile(texts), self.authors).scores
        return (scores - scores[:, [chief]]) / self.model.calibration.scores(np.ones(1))
