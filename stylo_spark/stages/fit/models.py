"""Gives the chosen methods their models: fitted tonight, or kept from the previous run."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stylo_spark.engines.engine import Broadcast
from stylo_spark.markers.families import FAMILIES
from stylo_spark.markers.views import chosen_views
from stylo_spark.methods.distances.method import Method
from stylo_spark.methods.distances.registry import Needs
from stylo_spark.methods.models import MODEL_VERSION, Fitted, Models
from stylo_spark.progress import log
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.fit.background import fit_background
from stylo_spark.stages.fit.references import Offer, offered, require_views
from stylo_spark.stages.fit.words import fit, profile, uses_whole_vocabulary
from stylo_spark.stages.ingest.corpus import Corpus
from stylo_spark.stages.ingest.count import TOKENIZER
from stylo_spark.stages.ingest.inputs import Inputs
from stylo_spark.stages.job import Job
from stylo_spark.stages.nights.previous import Previous, Snapshot
from stylo_spark.stages.nights.state import RunState
from stylo_spark.store import files
from stylo_spark.store.arrays import load_arrays, save_arrays
from stylo_spark.store.fingerprints import fingerprint

SMALL_CORPUS = 30  # authors. With more, a corpus shows for itself all that the built-in reference could.


@dataclass(frozen=True)
class Modelled:
    """The corpus, ready to be compared. Tasks may hold this."""

    catalog: Broadcast[Catalog]
    methods: Broadcast[list[Method]]
    needs: Needs
    state: RunState  # which models these are


@dataclass
class Training:
    """What a model is fitted to: the labelled texts, or all of them if there are not two authors."""

    marks: np.ndarray  # of each text's words and author together
    words: np.ndarray
    authors: np.ndarray

    @classmethod
    def of(cls, catalog: Catalog, keys: np.ndarray) -> "Training":
        authors = np.array([zlib.crc32(name.encode()) for name in catalog.authors.to_pylist()], np.uint64)
        marks = keys.view(np.uint64)[::2] + np.append(authors, np.uint64(0))[catalog.author]
        return cls(marks[catalog.training], catalog.words[catalog.training], authors)

    def change_in(self, now: "Training") -> float:
        """Words added and removed as a share of ours, or the same for authors if that is more."""
        gone, added = ~np.isin(self.marks, now.marks), ~np.isin(now.marks, self.marks)
        words = self.words[gone].sum() + now.words[added].sum()
        authors = len(np.setxor1d(self.authors, now.authors))
        return float(max(words / max(1, self.words.sum()), authors / max(1, len(self.authors))))

    def forgetting(self, now: "Training") -> "Training":
        """Without the marks of texts that have gone. Their words still count as removed."""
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
    job: Job, inputs: Inputs, corpus: Corpus, methods: Sequence[type[Method]], previous: Previous | None
) -> Modelled:
    needs = Needs.of(methods, chosen_views(job.settings.markers.punctuation, len(corpus.catalog.authors)))
    if needs.profiles:
        catalog, state = _fit_or_keep(job, corpus, needs, _offer(job, inputs, corpus, needs), previous)
    else:
        catalog, state = job.engine.broadcast(corpus.catalog), RunState()
    background = fit_background(job, inputs.background, needs.markers)
    versions = dict.fromkeys(needs.profiles, str(state.model)) | {
        name: fingerprint(TOKENIZER, FAMILIES[name](job.lexicon).markers, rates.tobytes())
        for name, rates in background.items()
    }
    models = Models(background, catalog.value.fitted, versions)
    return Modelled(
        catalog, job.engine.broadcast([method(job.settings, models) for method in methods]), needs, state
    )


def _offer(job: Job, inputs: Inputs, corpus: Corpus, needs: Needs) -> Offer | None:
    n_authors = len(corpus.catalog.authors)
    if not needs.views or n_authors < 2:
        return None
    wanting = n_authors < SMALL_CORPUS and corpus.is_english(corpus.catalog.labelled)
    if offer := offered(inputs.reference, job.settings) if wanting else inputs.reference:
        require_views(offer, needs.views)
    return offer


def _fit_or_keep(
    job: Job, corpus: Corpus, needs: Needs, offer: Offer | None, previous: Previous | None
) -> tuple[Broadcast[Catalog], RunState]:
    settings, training = job.settings.models, Training.of(corpus.catalog, corpus.keys)
    whiten, views = needs.whitening, tuple(needs.views)
    options = settings.model_dump(exclude={"refit_share", "reference"}), job.lexicon.excluded
    recipe = fingerprint(MODEL_VERSION, TOKENIZER, options, whiten, views, offer and offer.version)
    if (
        previous
        and previous.state.recipe == recipe
        and (kept := _keep(job, corpus, training, whiten, previous))
    ):
        model, (catalog, training) = str(previous.state.model), kept
    else:
        model = f"models/{job.run.run_id}"
        catalog = job.engine.broadcast(replace(corpus.catalog, fitted=Fitted(job.cache.url(model), views)))
        fit(job, catalog, corpus.digests, whiten, offer)
    listing = f"training-{fingerprint(training.marks.tobytes())}"
    if not files.stat(url := catalog.value.fitted.url(listing)):
        save_arrays(url, vars(training))
    job.cache.keeps.update([*Fitted(model, views).model_urls(), Fitted(model).url(listing)])
    return catalog, RunState(
        model=model, training=listing, recipe=recipe, model_version=MODEL_VERSION, views=views
    )


def _keep(
    job: Job, corpus: Corpus, now: Training, whiten: bool, previous: Previous
) -> tuple[Broadcast[Catalog], Training] | None:
    """The corpus under the previous run's models, and what they were fitted to. None if they will not do."""
    fitted = previous.state.fitted(job.cache.root)
    if not files.stat(url := fitted.url(previous.state.training)):
        return None  # The cache has been emptied.
    fold = previous.snapshot.folds_for(Snapshot.of(corpus, corpus.catalog))
    if fold is None:
        log.info("Texts of different works have become one work: refitting the models")
        return None
    then = Training(**load_arrays(url))
    change = f"{then.change_in(now):.1%} of the labelled text has changed since the models' fitting"
    if then.change_in(now) > job.settings.models.refit_share:
        log.info(f"{change}: refitting them")
        return None
    catalog = job.engine.broadcast(replace(corpus.catalog, fitted=fitted, fold=fold))
    profile(job, catalog, corpus.catalog.everything, whiten)
    has_lost = not np.isin(previous.snapshot.keys[:, 0], corpus.keys.view(np.uint64)[::2]).all()
    if has_lost and not uses_whole_vocabulary(job, catalog):
        log.info("The models know words that only removed texts had: refitting them")
        return None
    log.info(f"{change}: keeping them")
    return catalog, then.forgetting(now)
