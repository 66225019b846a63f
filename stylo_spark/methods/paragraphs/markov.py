"""From one text's paragraph scores to its authors.

Paragraph i by author a has the score `strength[i] * (centre[a] + bias[a] + drift) + noise`, where the noise
is standard normal. The bias is how far this text sits from the author's usual place; the drift is how
much one stretch of it, a scene or a section, differs from the next. Authors follow each other as a Markov
chain. The biases and the rates of change are learned from the text, once for each account of who took
part, and the accounts are averaged by how well they explain it. Without bias and drift, two authors
would explain any long text better than one.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from stylo_spark.kernels.markov import draw_path, forward_backward
from stylo_spark.methods.paragraphs.attribution import word_shares
from stylo_spark.methods.paragraphs.rows import Array

# Variances are in units of the noise, and lengths in paragraphs of ordinary strength.
DRIFT_VARIANCE, DRIFT_LENGTH = 0.09, 20
# However long a text is, drift keeps it from telling its bias better than this many paragraphs would.
MOST_BIAS_EVIDENCE = 30
# Biases may bring the authors no closer than this share of their usual distance.
LEAST_SEPARATION = 0.8
# A paragraph may be a quotation, so that none is certain by itself. In nats.
MOST_EVIDENCE = 8
# A run passes through its phases in turn. One phase makes any length likely; three make lengths alike.
PHASES_AND_FIRST_RATES = ((1, 0.02), (1, 0.15), (3, 0.15))
# The model is simpler than prose, so its log odds are taken at a discount.
FIT_DISCOUNT, PARAGRAPH_DISCOUNT = 0.5, 0.85
DRAWS = 200
MOST_ROUNDS, CONVERGED_NATS = 40, 0.02  # of expectation-maximisation


@dataclass(frozen=True)
class ParagraphScores:
    scores: Array  # (n_paragraphs, n_dimensions)
    strengths: Array  # (n_paragraphs,)
    centres: Array  # (n_authors, n_dimensions)
    bias_variance: float
    separation: float = LEAST_SEPARATION

    def log_likelihoods(self, means: Array) -> Array:
        """Gives each paragraph's log likelihood under each mean, up to a constant."""
        logs = self.strengths[:, None] * (self.scores @ means.T)
        return logs - 0.5 * np.outer(self.strengths**2, (means**2).sum(axis=1))

    def likelihoods(self, means: Array, phases: int) -> tuple[Array, float]:
        """Gives likelihoods (n_paragraphs, n_states) over each row's best, and the sum of the bests' logs."""
        logs = self.log_likelihoods(means)
        best = logs.max(axis=1, keepdims=True)
        return np.repeat(np.exp(np.maximum(logs - best, -MOST_EVIDENCE)), phases, axis=1), best.sum()


@dataclass(frozen=True)
class HmmFit:
    """The text as the work of just these authors."""

    authors: list[int]
    phases: int
    means: Array  # (len(authors), n_dimensions): centre plus bias
    standard_errors: Array  # (len(authors),) the standard error of each bias
    transitions: Array
    posterior: Array  # (n_paragraphs, len(authors))
    changes: float
    log_evidence: float


@dataclass(frozen=True)
class Segmentation:
    probabilities: Array  # (n_paragraphs, n_authors)
    plausible_shares: Array  # (DRAWS, n_authors)
    changes: float  # expected changes of author
    log_likelihoods: Array  # (n_paragraphs, n_authors) of each paragraph alone

    @property
    def single_author(self) -> float:
        """The probability that one candidate wrote it all."""
        return float(
            np.isclose(self.plausible_shares[:, : self.log_likelihoods.shape[1]].max(axis=1), 1).mean()
        )

    @classmethod
    def sole(cls, author: int, like: "Segmentation") -> "Segmentation":
        """Gives all the paragraphs of `like` to one author."""
        all_theirs = np.eye(like.probabilities.shape[1])[author]
        probabilities, shares = (np.tile(all_theirs, (n, 1)) for n in (len(like.probabilities), DRAWS))
        return cls(probabilities, shares, 0, like.log_likelihoods)

    def mixed(self, other: "Segmentation", weight: float) -> "Segmentation":
        """Averages two segmentations. `weight` is the chance that the other is right."""
        theirs = np.diff(np.rint(np.arange(DRAWS + 1) * weight))[:, None] > 0
        return Segmentation(
            (1 - weight) * self.probabilities + weight * other.probabilities,
            np.where(theirs, other.plausible_shares, self.plausible_shares),
            float((1 - weight) * self.changes + weight * other.changes),
            (other if weight > 0.5 else self).log_likelihoods,
        )


def segment(evidence: ParagraphScores, words: Array, random: np.random.Generator) -> Segmentation:
    """Fits hidden Markov models with ever fewer authors, and averages them by their evidence."""
    everyone = list(range(len(evidence.centres)))
    fits = [fit_hmm(evidence, [author], 1, 0) for author in everyone]
    # Trying every subset would take too long, so the author with the least to show leaves each time.
    present = everyone
    while len(present) > 1 and len(words) > 1:
        tried = [fit_hmm(evidence, present, phases, rate) for phases, rate in PHASES_AND_FIRST_RATES]
        best_first = sorted(tried, key=lambda hmm: -hmm.log_evidence)
        fits += {hmm.phases: hmm for hmm in reversed(best_first)}.values()
        least = present[(words @ best_first[0].posterior).argmin()]
        present = [author for author in present if author != least]

    weights = softmax(FIT_DISCOUNT * np.array([hmm.log_evidence for hmm in fits]))
    probabilities = np.zeros((len(words), len(everyone)))
    for weight, hmm in zip(weights, fits, strict=True):
        probabilities[:, hmm.authors] += weight * hmm.posterior
    probabilities **= PARAGRAPH_DISCOUNT
    drawn = np.searchsorted(np.cumsum(weights), (np.arange(DRAWS) + 0.5) / DRAWS)
    shares = np.array([draw_shares(evidence, fits[index], words, random) for index in drawn])
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    changes = float(weights @ [hmm.changes for hmm in fits])
    return Segmentation(probabilities, shares, changes, evidence.log_likelihoods(evidence.centres))


def fit_hmm(evidence: ParagraphScores, authors: list[int], phases: int, first_rate: float) -> HmmFit:
    """Fits the biases and the transitions by expectation-maximisation."""
    strengths, count = evidence.strengths, len(authors)
    means = centres = evidence.centres[authors]
    rates, arrivals = np.full(count, first_rate), np.ones(count)
    start, previous = np.full(count * phases, 1 / (count * phases)), -np.inf
    for rounds_left in reversed(range(MOST_ROUNDS)):
        transitions = _transitions(rates, arrivals, phases)
        likelihoods, taken_out = evidence.likelihoods(means, phases)
        posterior, moves, log_evidence = forward_backward(likelihoods, transitions, start)
        posterior = posterior.reshape(-1, count, phases).sum(axis=2)
        moves = moves.reshape(count, phases, count, phases).sum(axis=(1, 3)) * (1 - np.eye(count))
        log_evidence += taken_out - 0.5 * ((means - centres) ** 2).sum() / evidence.bias_variance
        seen = strengths**2 @ posterior + 1e-9
        worth = seen / (1 + seen / MOST_BIAS_EVIDENCE)
        precision = worth + 1 / evidence.bias_variance
        if abs(log_evidence - previous) < CONVERGED_NATS or not rounds_left:
            break
        previous = log_evidence
        observed = (posterior.T * strengths) @ evidence.scores / seen[:, None]
        shrunk = centres + (observed - centres) * (worth / precision)[:, None]
        means = _kept_apart(shrunk, centres, seen, evidence.separation)
        # Each author's rate of leaving is drawn toward the text's, as if by two more runs.
        pooled = (moves.sum() + 0.5) / (len(strengths) + 5)
        rates = (moves.sum(axis=1) + 2) / (posterior.sum(axis=0) + 2 / pooled)
        arrivals = moves.sum(axis=0) + 1

    # Each thing that was fitted has its price: biases, rates, further authors and phases.
    log_evidence -= 0.5 * means.shape[1] * np.log1p(evidence.bias_variance * seen).sum()
    log_evidence -= 0.5 * np.log1p(moves.sum(axis=1)).sum() + (count - 1) + (phases > 1)
    log_evidence += sum(_drift(evidence, means[one], posterior[:, one]) for one in range(count))
    return HmmFit(authors, phases, means, precision**-0.5, transitions, posterior, moves.sum(), log_evidence)


def _transitions(rates: Array, arrivals: Array, phases: int) -> Array:
    if len(rates) == 1:
        return np.ones((1, 1))
    advance = np.repeat(np.minimum(rates * phases, 0.95), phases)
    successors = np.eye(len(advance), k=1)
    others = arrivals * (1 - np.eye(len(rates)))
    successors[phases - 1 :: phases, ::phases] = others / others.sum(axis=1, keepdims=True)
    return np.diag(1 - advance) + advance[:, None] * successors


def _kept_apart(means: Array, centres: Array, seen: Array, least: float) -> Array:
    """Spreads the means again if need be, moving most those that the text says least about."""
    if len(means) == 1:
        return means
    usual = centres - centres.mean(axis=0)
    separation = ((means - means.mean(axis=0)) * usual).sum() / max((usual**2).sum(), 1e-12)
    return means + max(least - separation, 0) * (centres - seen @ centres / seen.sum())


def _drift(evidence: ParagraphScores, mean: Array, weights: Array) -> float:
    """How much likelier an author's paragraphs are if each stretch of them may have a mean of its own."""
    strengths = evidence.strengths
    stretch = (np.cumsum(weights * strengths**2) / DRIFT_LENGTH).astype(int)
    spread = 1 + DRIFT_VARIANCE * np.bincount(stretch, weights * strengths**2)
    residuals = (evidence.scores - np.outer(strengths, mean)).T * (weights * strengths)
    squares = sum(np.bincount(stretch, dimension) ** 2 for dimension in residuals)
    return 0.5 * float((DRIFT_VARIANCE * squares / spread - len(mean) * np.log(spread)).sum())


def draw_shares(evidence: ParagraphScores, hmm: HmmFit, words: Array, random: np.random.Generator) -> Array:
    """Samples a path of authors from the posterior, and gives their shares of the words."""
    path = np.zeros(len(words), np.int64)
    if len(hmm.authors) > 1:
        means = random.normal(hmm.means, hmm.standard_errors[:, None])
        likelihoods, _ = evidence.likelihoods(means, hmm.phases)
        start = np.full(likelihoods.shape[1], 1 / likelihoods.shape[1])
        path = draw_path(likelihoods, hmm.transitions, start, random) // hmm.phases
    return word_shares(np.array(hmm.authors)[path], words, len(evidence.centres))
