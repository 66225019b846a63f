"""Finds the reference: the built-in one for English, or the result of another run."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files as package_files
from typing import NamedTuple

import numpy as np

from stylo_spark.errors import Damaged, InputError
from stylo_spark.methods.directions import Lent
from stylo_spark.methods.features.grams import WORDS, roots_of
from stylo_spark.methods.features.tally import unpack
from stylo_spark.methods.reference import FEWEST_AUTHORS, Reference
from stylo_spark.methods.search.pairs import NOBODY
from stylo_spark.methods.verdicts.kinds import Kinds
from stylo_spark.methods.whitening import FOLDS
from stylo_spark.settings import Settings
from stylo_spark.stages.nights.state import AUTHORS_FILE, RunState
from stylo_spark.store import files
from stylo_spark.store.arrays import load_arrays, parse_arrays
from stylo_spark.store.fingerprints import fingerprint
from stylo_spark.store.results import committed

BUILT_IN, BUILT_IN_AUTHORS = "data/english.arrow", "data/english_authors.txt"
NONE = "none"
MOST_AUTHORS = 200


class Offer(NamedTuple):
    name: str  # for messages
    reference: Reference
    version: str


def find_reference(given: str | None) -> Offer | None:
    """The one that the setting `models.reference` names."""
    if given is None or given.lower() == NONE:
        return None
    try:
        return _offer(f"The reference {given}", reference_from(given))
    except Damaged as error:
        raise InputError(f"the reference cannot be used: {error}; run its job again") from None


def offered(named: Offer | None, settings: Settings) -> Offer | None:
    """The one that was named, or else the built-in one, unless the setting says none."""
    return built_in() if settings.models.reference is None else named


@cache
def built_in() -> Offer:
    data = (package_files("stylo_spark.methods") / BUILT_IN).read_bytes()
    return _offer("The built-in reference", Reference.unpack(parse_arrays(data, BUILT_IN)))


def _offer(name: str, reference: Reference) -> Offer:
    return Offer(
        name, reference, fingerprint(reference.views[WORDS].authors.tobytes(), list(reference.views))
    )


def reference_from(out: str) -> Reference:
    result = committed(out, "run") or committed(out, "evaluate")
    if not result:
        raise InputError(f"the reference {out} holds no result: give the --out of a `run` that has finished")
    fitted = RunState(**result.state).fitted(result.cache)
    arrays = load_arrays(files.join(result.folder, AUTHORS_FILE)) if fitted.views else {}
    if "kinds.roots" not in arrays or len(arrays["names"]) < FEWEST_AUTHORS:
        raise InputError(
            f"{out} cannot be a reference: run it with this release and no --method, on labelled texts by "
            f"{FEWEST_AUTHORS} authors or more, some of whom have two works"
        )
    sums, kinds = unpack(arrays), Kinds.unpack(arrays)
    chosen = np.sort(np.argsort(-sums[roots_of(WORDS)].totals, kind="stable")[:MOST_AUTHORS])
    views = {
        view: Lent(fitted.directions(view, FOLDS), sums[roots_of(view)][chosen].rates().toarray())
        for view in fitted.views
    }
    kinds = kinds[np.isin(kinds.author, chosen)]
    kinds = replace(
        kinds, author=np.searchsorted(chosen, kinds.author), work=np.full(len(kinds.work), NOBODY)
    )
    return Reference(fitted.grams(), views, kinds, fitted.population())


def require_views(offer: Offer, views: Sequence[str]) -> None:
    if missing := [view for view in views if view not in offer.reference.views]:
        raise InputError(
            f"{offer.name} has no {' or '.join(missing)}: run it with markers.punctuation=true and at most "
            "1,000 authors, or set markers.punctuation=false here"
        )
