"""Some texts set against every author, with their own works held out. The authors pass a file at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from stylo_spark.dedup.works import first_with_same
from stylo_spark.kernels.compiled import F64, NOBODY, Rows
from stylo_spark.markers.ragged import groups
from stylo_spark.markers.views import WORDS
from stylo_spark.methods.answers.evidence import Evidence, evidence
from stylo_spark.methods.answers.verdicts import Verdicts, decide
from stylo_spark.methods.distances.method import Comparison, HeldOut, Method, OneClassMethod
from stylo_spark.methods.features.grams import counts_of, families_of, vectors_of
from stylo_spark.methods.features.tally import Features, stack, take
from stylo_spark.methods.style.limits import Ratios
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.methods.style.space import Sides
from stylo_spark.settings import VerdictSettings
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.fit.authors import AuthorWorks, Sums
from stylo_spark.stages.fitted import Fitted

# Each lineup reads every author, so it is as large as its tables of texts by authors allow.
MOST_TEXTS, MOST_PAIRS = 2048, 12_000_000


def texts_at_once(authors: int) -> int:
    """Says how many texts a lineup should have at most."""
    return max(16, min(MOST_TEXTS, MOST_PAIRS // authors))


@dataclass
class Lineup:
    """The texts are of one fold."""

    texts: Features
    held: HeldOut
    fold: int
    authors: Sums
    fitted: Fitted

    def distances(self, method: Method) -> F64:
        """Gives the distances (n_texts, n_authors); infinite where holding out leaves an author no text."""
        if method.gives_verdicts:
            return 1 - self.ratios.scores
        if len(method.parts) > 1:
            return np.sum([weight * self.distances(part) for weight, part in method.parts], axis=0)
        shards = self.authors.shards(method.families)
        return np.hstack([method.to_authors(self._among(*shard)) for shard in shards])

    def to_everyone_else(self, method: OneClassMethod, everyone: Features, claims: Rows) -> F64:
        """Gives each text's distance from all the authors but each of its `claims`, or NaN for NOBODY."""
        (text, place), found = np.nonzero(claims != NOBODY), np.full(claims.shape, np.nan)
        if len(text):
            claimed = claims[text, place]
            numbers = np.union1d(claimed, self.held.authors)
            given = self._among(numbers, self.authors.take(numbers, method.families))
            found[text, place] = method.to_everyone_else(given, everyone, text, numbers.searchsorted(claimed))
        return found

    @property
    def model(self) -> StyleModel:
        """The fold's model of style."""
        return self.fitted.style(self.fold)

    @property
    def words(self) -> Rows:
        """How many words of each text the model of style has counted."""
        return self.texts[counts_of(WORDS)].totals

    @cached_property
    def ratios(self) -> Ratios:
        """The likelihood ratio of each text with each author."""
        model, space, parts = self.model, self.model.space, []
        works = self._sides if self.held.sums is self.texts else space.sides(self.held.sums)
        families = list(map(vectors_of, model.grams.vectored))
        for shard, (numbers, sums) in enumerate(self.authors.shards(families)):
            known = self.authors.sides(shard, self.fold)
            parts.append(found := model.ratios(self._sides, known, space.products(self.texts, sums)))
            held, own = self.held.among(numbers, list(sums))
            if len(own):
                # An author without a work is a weighted difference, and so are its products.
                (text, author), work = held.cells, held.works
                overlaps = space.products(held.sums, sums, (np.arange(len(own)), held.authors))
                rest = known[held.authors].without(works[own], overlaps.T)[work]
                # A text that is a whole work has just been multiplied by its author.
                alone = works is self._sides
                whole = overlaps[:, work] if alone else space.products(self.texts, sums, (text, author))
                part = works.weights[own[work]] * space.products(self.texts, held.sums, (text, work))
                apart = model.ratios(
                    self._sides[text], rest, (known.weights[author] * whole - part) / rest.weights
                )
                found.put(held.cells, apart.without(held.emptied[work]))
        return Ratios(*(np.hstack([getattr(part, each.name) for part in parts]) for each in fields(Ratios)))

    def verdicts(self, known: Rows, allowed: np.ndarray, settings: VerdictSettings) -> Verdicts:
        """Decides who wrote each text. `known` has their labels, and `allowed` marks the candidates."""
        return decide(self.model, self.ratios, self.words, known, allowed, settings)

    def evidence(self, verdicts: Verdicts, top: int) -> Evidence:
        """Lists the markers that most favour each text's best author over the runner-up."""
        pairs = np.column_stack([verdicts.best, verdicts.runner_up])
        numbers = np.unique(pairs.clip(0))
        shard, row = np.divmod(numbers, self.authors.size)
        sides = (self.authors.sides(shard[own[0]], self.fold).norms[row[own]] for own in groups(shard))
        norms = np.vstack(list(sides))
        places = np.where(pairs == NOBODY, NOBODY, numbers.searchsorted(pairs))
        given = self._among(numbers, self.authors.take(numbers, families_of(self.model.grams.blocks)))
        return evidence(self.model, given, places, norms[places] * self._sides.norms[:, None], top)

    @cached_property
    def _sides(self) -> Sides:
        return self.model.space.sides(self.texts)

    def _among(self, numbers: Rows, sums: Features) -> Comparison:
        return Comparison(self.texts, sums, self.held.among(numbers, list(sums))[0], self.fold)


def lineups(
    catalog: Catalog, owned: AuthorWorks, numbers: Rows, texts: Features, whole: bool = False
) -> Iterator[tuple[Rows, Lineup]]:
    """Yields rows with their lineup. Row i is text numbers[i]: `whole`, or something that stands for it."""
    index, entry = owned.entries(catalog.work[numbers])
    # What is held out for a text that is a whole work is the text itself.
    held_texts = np.bincount(index, owned.texts[entry], minlength=len(numbers))
    alone = (held_texts == 1) & catalog.vouches[numbers] & whole
    for rows in groups(2 * catalog.fold[numbers] + alone):
        index, entry = owned.entries(catalog.work[numbers[rows]])
        firsts, works = np.unique(first_with_same(entry), return_inverse=True)
        entry, own = entry[firsts], take(texts, rows)
        sums = own if alone[rows[0]] else work_sums(catalog, owned, entry, own)
        emptied = owned.texts[entry] == owned.author_texts[owned.author[entry]]
        held = HeldOut(sums, owned.author[entry], emptied, index, works)
        yield rows, Lineup(own, held, int(catalog.fold[numbers[rows[0]]]), owned.authors, catalog.fitted)


def work_sums(catalog: Catalog, owned: AuthorWorks, entries: Rows, like: Features) -> Features:
    """Reads the sums of these entries of `owned`, in the families that `like` has."""
    order = np.argsort(owned.sum[entries], kind="stable")
    number, first, families = owned.sum[entries[order]], owned.first[entries[order]], list(like)
    single, blocks = number == NOBODY, []
    if single.any():
        blocks.append(catalog.features(first[single], families))
    if not single.all():
        blocks.append(owned.works.take(number[~single], families))
    return take(stack(blocks or [like]), np.argsort(order))
