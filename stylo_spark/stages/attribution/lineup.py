"""Some texts set against every author, with their own works held out. The authors pass a file at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from operator import iadd

import numpy as np

from stylo_spark.dedup.works import first_with_same
from stylo_spark.kernels.compiled import F64, NOBODY, Rows
from stylo_spark.markers.ragged import groups
from stylo_spark.markers.views import WORDS
from stylo_spark.methods.answers.evidence import Evidence, Rivals, evidence
from stylo_spark.methods.answers.ranking import Ranking
from stylo_spark.methods.answers.verdicts import Verdicts, decide
from stylo_spark.methods.distances.method import Comparison, HeldOut, Method, OneClassMethod
from stylo_spark.methods.distances.word_lists import WordListMethod
from stylo_spark.methods.features.grams import counts_of, vectors_of
from stylo_spark.methods.features.tally import Features, stack, take
from stylo_spark.methods.style.limits import Mask, Ratios
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.methods.style.space import Sides
from stylo_spark.settings import VerdictSettings
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.fit.authors import AuthorWorks, Sums
from stylo_spark.stages.fitted import Fitted

# Each lineup reads every author, so it is as large as its texts' vectors and their candidates' marks allow.
MOST_TEXTS, MOST_WORDS, MOST_PAIRS = 4096, 3_000_000, 200_000_000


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
    _made: dict = field(default_factory=dict)

    def files(self) -> Iterator["AuthorsFile"]:
        """Yields the authors in order, a file at a time."""
        for shard, numbers in enumerate(self.authors.numbers()):
            yield AuthorsFile(self, shard, numbers)

    def against(self, numbers: Rows, families: Sequence[str]) -> Comparison:
        """Reads some authors, whose numbers must be in order, for a method to compare the texts with."""
        held = self.held.among(numbers, families)[0]
        return Comparison(self.texts, self.authors.take(numbers, families), held, self.fold, self._made)

    def to_everyone_else(self, method: OneClassMethod, everyone: Features, claims: Rows) -> F64:
        """Gives each text's distance from all the authors but each of its `claims`, or NaN for NOBODY."""
        (text, place), found = np.nonzero(claims != NOBODY), np.full(claims.shape, np.nan)
        if len(text):
            numbers = np.union1d(claimed := claims[text, place], self.held.authors)
            given = self.against(numbers, method.families)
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
    def sides(self) -> Sides:
        """The texts, in the model's space."""
        return self.model.space.sides(self.texts)

    @cached_property
    def works(self) -> Sides:
        """And the works that are held out for them."""
        return self.sides if self.held.sums is self.texts else self.model.space.sides(self.held.sums)

    @cached_property
    def rivals(self) -> F64:
        """As the model gives them for the texts."""
        return self.model.rivals(self.sides)

    def verdicts(self, allowed: Mask, settings: VerdictSettings) -> Verdicts:
        """Decides who wrote texts that have no label. `allowed` marks each one's candidates."""
        ranking = Ranking.empty(nobody := np.full(len(allowed), NOBODY), self.authors.count)
        for file in self.files():
            ranking.add(file.ratios, allowed[:, file.columns], file.columns.start, nobody)
        return decide(self.model, ranking, self.words, settings)

    def evidence(self, verdicts: Verdicts, top: int) -> Evidence:
        """Lists the markers that most favour each text's best author over the runner-up."""
        pairs, held = np.column_stack([verdicts.best, verdicts.runner_up]), self.held
        numbers, works = np.unique(pairs.clip(0)), np.full(pairs.shape, NOBODY)
        entry, side = np.nonzero(pairs[held.texts] == held.cells[1][:, None])
        works[held.texts[entry], side] = held.works[entry]
        shard, row = np.divmod(numbers, self.authors.size)
        norms = [self.authors.sides(shard[own[0]], self.fold).norms[row[own]] for own in groups(shard)]
        places = np.where(pairs == NOBODY, NOBODY, numbers.searchsorted(pairs))
        rivals = Rivals(places, works, held.sums, np.vstack(norms), partial(self.authors.dense, numbers))
        return evidence(self.model, self.texts, self.sides, rivals, top)


@dataclass
class AuthorsFile:
    """A lineup's texts against the authors of one file."""

    lineup: Lineup
    shard: int
    numbers: Rows
    _distances: dict[str, F64] = field(default_factory=dict)

    @property
    def columns(self) -> slice:
        """The authors' places among all."""
        return slice(int(self.numbers[0]), int(self.numbers[-1]) + 1)

    def distances(self, method: Method) -> F64:
        """Gives the distances (n_texts, n_authors); infinite where holding out leaves an author no text."""
        if method.gives_verdicts:
            return 1 - self.ratios.scores
        if len(method.parts) > 1:
            return reduce(iadd, (weight * self.distances(part) for weight, part in method.parts))
        # A method may also be a part of another. Those that are varied are not, and are too many to keep.
        if (found := self._distances.get(method.name)) is None:
            found = method.to_authors(self.lineup.against(self.numbers, method.families))
        if not isinstance(method, WordListMethod):
            self._distances[method.name] = found
        return found

    @cached_property
    def ratios(self) -> Ratios:
        """The likelihood ratio of each text with each author."""
        lineup, model, space = self.lineup, self.lineup.model, self.lineup.model.space
        sums = lineup.authors.take(self.numbers, list(map(vectors_of, model.grams.vectored)))
        known, products = lineup.authors.sides(self.shard, lineup.fold), space.products(lineup.texts, sums)
        found = model.ratios(lineup.sides, known, products, lineup.rivals)
        # A text that is a whole work has just been multiplied by its author.
        alone = lineup.works is lineup.sides
        held, own = lineup.held.among(self.numbers, [] if alone else list(sums))
        if len(own):
            # An author without a work is a weighted difference, and so are its products.
            (text, author), work, works = held.cells, held.works, lineup.works[own]
            if alone:
                overlaps, whole, part = (
                    products[:, own, held.authors],
                    products[:, text, author],
                    works.squares.T,
                )
                part = part[:, work]
            else:
                overlaps = space.products(held.sums, sums, (np.arange(len(own)), held.authors))
                whole = space.products(lineup.texts, sums, (text, author))
                part = space.products(lineup.texts, held.sums, (text, work))
            rest = known[held.authors].without(works, overlaps.T)[work]
            products = (known.weights[author] * whole - works.weights[work] * part) / rest.weights
            apart = model.ratios(lineup.sides[text], rest, products, lineup.rivals[text])
            found.put(held.cells, apart.without(held.emptied[work]))
        return found


def lineups(
    catalog: Catalog, owned: AuthorWorks, numbers: Rows, texts: Features, whole: bool = False
) -> Iterator[tuple[Rows, Lineup]]:
    """Yields rows with their lineup. Row i is text numbers[i]: `whole`, or something that stands for it."""
    # What is held out for a text that is a whole work is the text itself.
    alone = owned.alone(catalog, numbers) & whole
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
