"""A second opinion on `chain`'s answer, from the letters alone, in whitened windows.

An edition or a subject can make a whole text lean toward one author, who then absorbs the others. No such
lean can change how the text's own parts differ. So this divides the text as `hands` does, and asks whether
the parts differ as two of the candidates do.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from stylo_spark.markers.ragged import equal_parts, spans, starts_of
from stylo_spark.markers.streams import Streams
from stylo_spark.markers.tokens import Tokenizer
from stylo_spark.markers.views import LETTER_VIEWS
from stylo_spark.methods.features.vocabulary import root_rates
from stylo_spark.methods.hands.count import FEWEST_WINDOWS
from stylo_spark.methods.hands.division import Products, divide
from stylo_spark.methods.hands.windows import Windows, by_paragraph, overlap_of
from stylo_spark.methods.paragraphs.markov import Segmentation
from stylo_spark.methods.paragraphs.rows import Array, Paragraphs, Solo
from stylo_spark.methods.verification.sides import Whitenings
from stylo_spark.methods.view_models import ViewModels
from stylo_spark.settings import ModelSettings

WINDOW_TOKENS, MOST_WINDOWS = 300, 4000
SOLO_PASSAGES = 800  # that a whitening is fitted to, if there is no reference
# The cosine between the parts' difference and the authors'. In one novelist's book it stays under 0.2.
ALIGNED, ALIGNED_SPREAD = 0.24, 0.025
# A text's place on the line between two authors, who stand at -0.5 and 0.5, is this uncertain.
PLACE_SPREAD = 0.05
MOST_DOUBT = 0.6  # Where the two opinions name different authors, neither is much the better.


def streams_of(passages: Paragraphs) -> Streams:
    """The tagger's tokens, cut again as the views' are."""
    types = Tokenizer().streams([word for word, _ in passages.types])
    chosen = spans(types.lengths, passages.tokens)
    lengths = np.bincount(passages.rows, types.lengths[passages.tokens], len(passages)).astype(np.int64)
    return Streams(types.vocabulary, types.tokens[chosen], types.forms[chosen], lengths)


def _cut(rows: Streams, tokens: int) -> tuple[Streams, Array]:
    """Into equal pieces, with the row in the middle of each."""
    total = rows.lengths.sum(keepdims=True)
    bounds = equal_parts(total, (total // tokens).clip(1, MOST_WINDOWS))
    middles = np.searchsorted(starts_of(rows.lengths), (bounds[1:] + bounds[:-1]) // 2, "right") - 1
    return rows._replace(lengths=np.diff(bounds)), middles


@dataclass(frozen=True)
class Review:
    models: ViewModels
    authors: Array  # (n_authors, d) their whitened means

    @classmethod
    def fit(cls, solo: Solo, reference: Whitenings | None) -> "Review | None":
        """None if an author has too little text."""
        rows = streams_of(solo.passages)
        windows, row = _cut(rows, WINDOW_TOKENS)
        author, work, n_authors = solo.author[row], solo.work[row], solo.author.max() + 1
        if np.bincount(author, minlength=n_authors).min() < 2 * FEWEST_WINDOWS:
            return None
        if reference and reference.strangeness(rows.whole()) < 1:
            models = ViewModels.lent(reference.reference, LETTER_VIEWS, ())
        else:
            passages, row = _cut(rows, 4 * WINDOW_TOKENS)
            few = np.arange(0, len(row), -(-len(row) // SOLO_PASSAGES))
            sample = passages.take(few), solo.work[row[few]], solo.author[row[few]]
            models = ViewModels.fitted(*sample, LETTER_VIEWS, (), ModelSettings())
        # A work counts as the root of its length.
        shares = (author == np.arange(n_authors)[:, None]) / np.sqrt(np.bincount(work)[work])
        shares /= shares.sum(axis=1, keepdims=True)
        means = [
            model.whitened(shares @ root_rates(models.grams.count(view, windows)))
            for view, model in models.directions.items()
        ]
        return cls(models, np.hstack(means))

    def revised(self, found: Segmentation, text: Paragraphs, random: np.random.Generator) -> Segmentation:
        rows = streams_of(text)
        streams, _ = _cut(rows, WINDOW_TOKENS)
        if len(streams.lengths) < 2 * FEWEST_WINDOWS:
            return found
        windows = Windows.of(streams, self.models)
        shares = text.words @ found.probabilities / text.words.sum()
        chief, authors = int(shares.argmax()), self.authors / windows.units
        apart = authors - authors[chief]

        # If the text stands as near to another author, then it may be wholly theirs.
        places = apart @ (windows.mean - authors[chief]) / (apart**2).sum(axis=1).clip(1e-12) - 0.5
        places[chief] = -np.inf
        doubt = MOST_DOUBT * expit(places.max() / PLACE_SPREAD) * np.clip(5 * shares[chief] - 3.5, 0, 1)
        doubted = found.mixed(Segmentation.sole(int(places.argmax()), found), doubt)

        overlap = overlap_of(rows.lengths, starts_of(streams.lengths))
        division = divide(windows.centred, 2)
        alignments = _alignments(windows, division.members, apart)
        other = int(np.abs(alignments).argmax())
        if other == chief or division.members.sum(axis=0).min() < FEWEST_WINDOWS:
            return doubted
        named = np.eye(len(authors))[[chief, other] if alignments[other] > 0 else [other, chief]]
        sizes = overlap.sum(axis=0)
        logs = (overlap / sizes) @ division.scores.log_likelihoods(division.account.means)
        divided = Segmentation(
            by_paragraph(overlap, division.members) @ named,
            division.plausible_shares(sizes, random) @ named,
            division.account.changes,
            np.where(named.any(axis=0), logs @ named, logs.min(axis=1, keepdims=True)),
        )
        # Where the chain has found that author itself, its paragraphs are finer than these windows.
        absorbed = np.clip(
            1.5 - 2 * shares[other] / divided.plausible_shares[:, other].mean().clip(1e-9), 0, 1
        )
        return doubted.mixed(divided, absorbed * expit((abs(alignments[other]) - ALIGNED) / ALIGNED_SPREAD))


def _alignments(windows: Windows, members: Array, apart: Array) -> Array:
    """The cosine between the step from the first part to the second, less its noise, and each of `apart`."""
    first, second = members.T @ windows.centred / members.sum(axis=0)[:, None].clip(1e-9)
    means, _ = Products(windows.centred, 0).means(members)
    gap = max(1e-3, means.trace() - 2 * means[0, 1])
    # An edition changes a few markers greatly, and an author many slightly.
    limits = apart.std(axis=1, keepdims=True)
    tamed = apart.clip(-limits, limits)
    return tamed @ (second - first) / np.linalg.norm(tamed, axis=1).clip(1e-12) / np.sqrt(gap)
