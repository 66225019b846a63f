"""Derives the built-in English reference from public-domain books: python scripts/derive_reference.py DATA

DATA has the corpora `reference` and `gutenberg` that docs/accuracy.md describes.
"""

import csv
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import stylo_spark
from stylo_spark.cli.demo import sotu_addresses
from stylo_spark.markers.tokens import Tokenizer
from stylo_spark.methods.features.grams import vectors_of
from stylo_spark.methods.features.products import Quantised
from stylo_spark.methods.features.tally import Tally
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.saved.stored import StoredRun
from stylo_spark.stages.references import BUILT_IN, BUILT_IN_AUTHORS, NONE
from stylo_spark.store.arrays import save_arrays
from stylo_spark.store.objects import flatten

# The corpus `reference` has few novelists. The other authors of `gutenberg` are kept for measuring accuracy.
FROM_GUTENBERG = (
    "Alcott", "Alger", "Baum", "Burroughs", "Churchill", "Defoe", "Galsworthy", "Haggard", "Harte", "Henry",
    "Howells", "Jonson", "Lever", "Lytton", "MacDonald", "Marlowe", "McCutcheon", "Motley", "Parker",
    "Rohmer", "Stockton", "Verne", "Wodehouse", "Yonge",
)  # fmt: skip
BOOKS_AN_AUTHOR = 8
OLD_UNTIL, NEW_SINCE = 1910, 1970
SETTINGS = {"models.vocabulary": 2000}  # A third fewer markers than usual keep the file small.
FOLDER = Path(__file__).parents[1] / "stylo_spark/methods"


def modernity(model: StyleModel) -> dict[str, Quantised]:
    """Measures how English has changed within one genre, the State of the Union address. That counts as 1."""
    addresses, found = sotu_addresses(), {}
    years = np.array([int(row["id"][:4]) for row in addresses])
    features = model.profile(Tokenizer().streams([row["text"] for row in addresses]))
    for block, whitening in model.space.whitenings.items():
        rates = features[vectors_of(block)].rates()
        change = rates[years >= NEW_SINCE].mean(axis=0) - rates[years < OLD_UNTIL].mean(axis=0)
        (pull,) = whitening.pulls(Tally.of_rates((whitening.centre + change)[None]))
        found[block] = Quantised.of(pull[:, None] / (pull @ change))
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
        stylo_spark.run(
            f"{folder}/corpus", f"{folder}/out", methods="whitened", reference=NONE, settings=SETTINGS
        )
        model = StoredRun(f"{folder}/out").as_reference("built in").model
    model.space = replace(model.space, modernity=modernity(model), cohort={})
    save_arrays(str(FOLDER / BUILT_IN), flatten(model, "model"))
    names = sorted({author for _, author, _ in books})
    (FOLDER / BUILT_IN_AUTHORS).write_text("\n".join(names) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
