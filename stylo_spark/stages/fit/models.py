"""Gives the chosen methods their models: fitted tonight, or kept from the previous run."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stylo_spark.edition import edition
from stylo_spark.engines.engine import Broadcast, Engine
from stylo_spark.markers.families import FAMILIES
from stylo_spark.markers.views import chosen_blocks
from stylo_spark.methods.distances.method import Method, Models
from stylo_spark.methods.distances.registry import Needs
from stylo_spark.methods.features.grams import vectors_of
from stylo_spark.methods.features.scaling import Scaling
from stylo_spark.methods.features.vocabulary import TOKENS
from stylo_spark.methods.style.constants import ENOUGH_WRITERS
from stylo_spark.progress import log
from stylo_spark.settings import Settings
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.fit.background import fit_background
from stylo_spark.stages.fit.style import draw_sample, fit_style
from stylo_spark.stages.fit.words import fit_vocabulary, profile, uses_every_marker
from stylo_spark.stages.fitted import MODEL_VERSION, Fitted
from stylo_spark.stages.ingest.corpus import Corpus
from stylo_spark.stages.ingest.inputs import Inputs
from stylo_spark.stages.job import Job
from stylo_spark.stages.nights.previous import Previous, Snapshot
from stylo_spark.stages.nights.state import RunState
from stylo_spark.stages.references import NamedReference
from stylo_spark.store import files
from stylo_spark.store.arrays import load_arrays, save_arrays
from stylo_spark.store.fingerprints import fingerprint


@dataclass(frozen=True)
class Modelled:
    """The corpus, ready to be compared. Tasks may hold this."""

    catalog: Broadcast[Catalog]
    methods: Broadcast[list[Method]]
    needs: Needs
    state: RunState  # which models these are
    versions: dict[str, str]  # by method: changes whenever its distance between the same two texts would


@dataclass
class FittedTexts:
    """What a model is fitted to: the labelled texts, or all of them if there are not two authors."""

    marks: np.ndarray  # of each text's words and author together
    words: np.ndarray
    authors: np.ndarray

    @classmethod
    def of(cls, catalog: Catalog, keys: np.ndarray) -> "FittedTexts":
        """Records the catalog's training texts. `keys` are those of all its texts' counts."""
        authors = np.array([zlib.crc32(name.encode()) for name in catalog.authors.to_pylist()], np.uint64)
        marks = keys.view(np.uint64)[::2] + np.append(authors, np.uint64(0))[catalog.author]
        return cls(marks[catalog.training], catalog.words[catalog.training], authors)

    def change_in(self, now: "FittedTexts") -> float:
        """Words added and removed as a share of ours, or the same for authors if that is more."""
        gone, added = ~np.isin(self.marks, now.marks), ~np.isin(now.marks, self.marks)
        words = self.words[gone].sum() + now.words[added].sum()
        authors = len(np.setxor1d(self.authors, now.authors))
        return float(max(words / max(1, self.words.sum()), authors / max(1, len(self.authors))))

    def forgetting(self, now: "FittedTexts") -> "FittedTexts":
        """Drops the marks of texts that have gone. Their words still count as removed."""
        return replace(self, marks=np.where(np.isin(self.marks, now.marks), self.marks, np.uint64(0)))


def suited_to(job: Job, corpus: Corpus, methods: Sequence[type[Method]]) -> Sequence[type[Method]]:
    """Leaves out the methods that do not know the corpus's language, unless they were asked for."""
    unsuited = [method for method in methods if method.english_only(job.settings)]
    if not unsuited or corpus.is_english(corpus.catalog.everything):
        return methods
    names = ", ".join(method.name for method in unsuited)
    if job.settings.methods:
        log.warning(f"The corpus is not English, so the results of {names} will mean little")
        return methods
    log.info(f"The corpus is not English: skipping {names}, which know only English")
    return [method for method in methods if method not in unsuited]


def build_models(
    job: Job, inputs: Inputs, corpus: Corpus, kinds: Sequence[type[Method]], previous: Previous | None
) -> Modelled:
    """Fits what the methods need, unless the previous run's models still serve."""
    needs = Needs.of(kinds, chosen_blocks(job.settings.markers.punctuation))
    if needs.words:
        catalog, state = _fit_or_keep(job, corpus, needs.blocks, previous)
    else:
        catalog, state = job.engine.broadcast(corpus.catalog), RunState()
    if needs.blocks:  # A reference may have fewer.
        needs = needs._replace(blocks=tuple(catalog.value.fitted.grams().blocks))
    background = fit_background(job, inputs.background, needs.markers)
    methods = [kind(job.settings, Models(background, catalog.value.fitted)) for kind in kinds]
    markers = {name: (FAMILIES[name](job.lexicon).markers, p.tobytes()) for name, p in background.items()}
    versions = {}
    for method in methods:
        models = [markers.get(name, state.model) for name in method.families]
        versions[method.name] = fingerprint(method.options, edition(), models)
    return Modelled(catalog, job.engine.broadcast(methods), needs, state, versions)


def fit_models(
    engine: Engine,
    shared: Broadcast[Catalog],
    digests: np.ndarray,
    blocks: Sequence[str],
    settings: Settings,
    excluded: Sequence[str],
    reference: NamedReference | None,
) -> bool:
    """Stores every model, and the texts' profiles. Tells whether the reference's markers were borrowed."""
    catalog, labels, borrowed = shared.value, len(shared.value.authors) >= 2, False
    fit_vocabulary(engine, shared, settings.models.vocabulary, excluded)
    if blocks:
        sample = draw_sample(engine, shared, digests, labels, settings.models.passages)
        lender = reference if labels else None
        borrowed = fit_style(engine, catalog.fitted, sample, blocks, settings, excluded, lender)
    scaling = Scaling.of(np.sum(profile(engine, shared, catalog.everything), axis=0), len(catalog.distinct))
    save_arrays(catalog.fitted.url("scaling"), vars(scaling))
    return borrowed


def _fit_or_keep(
    job: Job, corpus: Corpus, blocks: Sequence[str], previous: Previous | None
) -> tuple[Broadcast[Catalog], RunState]:
    settings, training = job.settings, FittedTexts.of(corpus.catalog, corpus.keys)
    folds = corpus.catalog.folds if blocks else ()
    borrows = len(folds) > 1 and (job.named or len(corpus.catalog.authors) < ENOUGH_WRITERS)
    reference, excluded = job.reference if borrows else None, job.lexicon.excluded
    options = settings.models.model_dump(exclude={"refit_share", "reference"}), settings.seed, excluded
    recipe = fingerprint(MODEL_VERSION, edition(), options, blocks, folds, reference and reference.version)
    if previous and previous.state.recipe == recipe and (kept := _keep(job, corpus, training, previous)):
        model, borrowed, (catalog, training) = str(previous.state.model), previous.state.borrowed, kept
    else:
        model = f"models/{job.run.run_id}"
        catalog = job.engine.broadcast(replace(corpus.catalog, fitted=Fitted(job.cache.url(model), folds)))
        borrowed = fit_models(job.engine, catalog, corpus.digests, blocks, settings, excluded, reference)
    listing = f"training-{fingerprint(training.marks.tobytes())}"
    if not files.stat(url := catalog.value.fitted.url(listing)):
        save_arrays(url, vars(training))
    job.cache.keeps.update([*Fitted(model, folds).model_urls(), Fitted(model).url(listing)])
    state = RunState(model=model, training=listing, recipe=recipe, model_version=MODEL_VERSION)
    return catalog, state.model_copy(update={"folds": folds, "borrowed": borrowed})


def _keep(
    job: Job, corpus: Corpus, now: FittedTexts, previous: Previous
) -> tuple[Broadcast[Catalog], FittedTexts] | None:
    """The corpus under the previous run's models, and what they were fitted to. None if they will not do."""
    fitted = previous.state.fitted(job.cache.root)
    if not files.stat(url := fitted.url(previous.state.training)):
        return None  # The cache has been emptied.
    fold = previous.snapshot.folds_for(Snapshot.of(corpus, corpus.catalog))
    if fold is None:
        log.info("Texts of different works have become one work: refitting the models")
        return None
    then = FittedTexts(**load_arrays(url))
    change = f"{then.change_in(now):.1%} of the labelled text has changed since the models' fitting"
    if then.change_in(now) > job.settings.models.refit_share:
        log.info(f"{change}: refitting them")
        return None
    catalog = job.engine.broadcast(replace(corpus.catalog, fitted=fitted, fold=fold))
    profile(job.engine, catalog, corpus.catalog.everything)
    has_lost = not np.isin(previous.snapshot.keys[:, 0], corpus.keys.view(np.uint64)[::2]).all()
    own = fitted.grams().vectored if fitted.folds and not previous.state.borrowed else []
    if has_lost and not uses_every_marker(job.engine, catalog, [TOKENS, *map(vectors_of, own)]):
        log.info("The models know words that only removed texts had: refitting them")
        return None
    log.info(f"{change}: keeping them")
    return catalog, then.forgetting(now)
