"""Derives the built-in English reference from public-domain books: python scripts/derive_reference.py DATA

DATA has the corpora `reference` and `gutenberg` that docs/accuracy.md describes.
"""

import csv
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

import stylo_spark
from stylo_spark.cli.demo import sotu_addresses
from stylo_spark.markers.counting import Counter
from stylo_spark.markers.lexicon import Lexicon
from stylo_spark.methods.directions import LowRankWhitening
from stylo_spark.methods.features.grams import roots_of
from stylo_spark.methods.reference import Reference
from stylo_spark.stages.fit.references import BUILT_IN, BUILT_IN_AUTHORS, NONE, reference_from
from stylo_spark.store.arrays import save_arrays

# The corpus `reference` has few novelists. The other authors of `gutenberg` are kept for measuring accuracy.
FROM_GUTENBERG = (
    "Alcott", "Alger", "Baum", "Burroughs", "Churchill", "Defoe", "Galsworthy", "Haggard", "Harte", "Henry",
    "Howells", "Jonson", "Lever", "Lytton", "MacDonald", "Marlowe", "McCutcheon", "Motley", "Parker",
    "Rohmer", "Stockton", "Verne", "Wodehouse", "Yonge",
)  # fmt: skip
BOOKS_AN_AUTHOR = 8
OLD_UNTIL, NEW_SINCE = 1910, 1970
DATED_VIEWS = ("words", "characters", "frames")
FOLDER = Path(__file__).parents[1] / "stylo_spark/methods"


def modernity(reference: Reference) -> dict[str, list[float]]:
    """How English has changed within one genre, the State of the Union address. That change counts as 1."""
    addresses, counter = sotu_addresses(), Counter(Lexicon(()))
    years = np.array([int(row["id"][:4]) for row in addresses])
    features = reference.grams.profile(counter.streams([counter.count([row["text"] for row in addresses])]))
    found = {}
    for view in DATED_VIEWS:
        rates, model = features[roots_of(view)].rates().toarray(), reference.views[view].directions
        change = rates[years >= NEW_SINCE].mean(axis=0) - rates[years < OLD_UNTIL].mean(axis=0)
        (weights,), (length,) = LowRankWhitening(model).project(csr_array([model.centre + change]))
        found[view] = (weights / length**2 / len(DATED_VIEWS)).round(6).tolist()
    return found


def main(data: Path) -> None:
    with (data / "gutenberg/labels.csv").open(encoding="utf-8", newline="") as file:
        listed = list(csv.DictReader(file))
    books = [(path, path.parent.name, path.stem) for path in sorted((data / "reference/texts").glob("*/*"))]
    for author in FROM_GUTENBERG:
        by_work = {
            row["work"]: data / "gutenberg/texts" / row["path"] for row in listed if row["author"] == author
        }
        books += [(path, author, work) for work, path in sorted(by_work.items())[:BOOKS_AN_AUTHOR]]
    with tempfile.TemporaryDirectory() as folder:
        for path, author, _ in books:
            (link := Path(folder, "corpus", author, path.name)).parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path.resolve())
        stylo_spark.run(f"{folder}/corpus", f"{folder}/out", methods="whitened", reference=NONE)
        reference = reference_from(f"{folder}/out")
    assert reference.population
    reference.population.modernity = modernity(reference)
    save_arrays(str(FOLDER / BUILT_IN), reference.pack(), compression="zstd")
    names = sorted({author for _, author, _ in books})
    (FOLDER / BUILT_IN_AUTHORS).write_text("\n".join(names) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
