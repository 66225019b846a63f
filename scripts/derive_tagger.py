"""Derives penn_tagger.arrow and adverb_lemmas.json in stylo_spark/markers/data from NLTK's data.

    python scripts/derive_tagger.py NLTK_DATA

NLTK_DATA is the folder that holds taggers/averaged_perceptron_tagger and corpora/wordnet, as
conda-forge's nltk_data package installs it.
"""

import argparse
import json
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from stylo_spark.markers.perceptron import MODEL
from stylo_spark.store.arrays import Arrays, save_arrays

TARGET = Path(__file__).resolve().parents[1] / "stylo_spark" / "markers" / "data" / MODEL


class PlainData(pickle.Unpickler):
    """NLTK's model is dictionaries and a set, so nothing else may be loaded from it."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) in {("__builtin__", "set"), ("builtins", "set")}:
            return set
        raise pickle.UnpicklingError(f"the model refers to {module}.{name}")


def adverb_lemmas(wordnet: Path) -> dict[str, str]:
    """Every adverb that NLTK's WordNet lemmatizer changes, with its lemma.

    WordNet has no suffix rules for adverbs, only a list of exceptions. The lemmatizer takes the shortest
    of a word and its listed forms that WordNet knows.
    """
    known = {line.split(" ")[0] for line in (wordnet / "index.adv").read_text("ascii").splitlines()}
    exceptions = [line.split() for line in (wordnet / "adv.exc").read_text("ascii").splitlines()]
    lemmas = {forms[0]: min(filter(known.__contains__, forms), key=len) for forms in exceptions}
    return {word: lemma for word, lemma in lemmas.items() if word != lemma}


def as_arrays(weights: dict[str, dict[str, float]], tagdict: dict[str, str], classes: set[str]) -> Arrays:
    """The words that always have one tag, and a sparse matrix of features by tags."""
    # NLTK breaks ties toward the last tag in the alphabet, argmax toward the first column.
    tags, words, features = (
        sorted(classes, reverse=True),
        sorted(tagdict),
        sorted(filter(weights.get, weights)),
    )
    entries = [entry for feature in features for entry in sorted(weights[feature].items())]
    thousandths = np.array([round(1000 * weight) for _, weight in entries], np.int32)
    assert (thousandths / 1000).tolist() == [weight for _, weight in entries], "NLTK rounds to three places"
    return {
        "tags": pa.array(tags),
        "words": pa.array(words),
        "word_tags": np.array([tags.index(tagdict[word]) for word in words], np.uint8),
        "features": pa.array(features),
        "sizes": np.array([len(weights[feature]) for feature in features], np.uint8),
        "columns": np.array([tags.index(tag) for tag, _ in entries], np.uint8),
        "thousandths": thousandths,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nltk_data", type=Path)
    folder = parser.parse_args().nltk_data
    with (folder / "taggers/averaged_perceptron_tagger/averaged_perceptron_tagger.pickle").open("rb") as file:
        model = as_arrays(*PlainData(file).load())
    save_arrays(str(TARGET), model)
    lemmas = adverb_lemmas(folder / "corpora" / "wordnet")
    TARGET.with_name("adverb_lemmas.json").write_text(json.dumps(lemmas, indent=1) + "\n", "ascii")
    print(f"{TARGET}: {len(model['features']):,} features, {TARGET.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
