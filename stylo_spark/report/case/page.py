"""What a case's page says, and its picture of the trials."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from stylo_spark import __version__
from stylo_spark.markers.streams import Streams
from stylo_spark.methods.answers.verification import Weighing
from stylo_spark.methods.answers.wording import rounded, strength
from stylo_spark.report import chosen_place, write_page
from stylo_spark.report.case.excerpt import excerpt
from stylo_spark.report.reader import Json
from stylo_spark.report.templating import page_template

LISTED_FILES = 8
BINS_A_POWER, WIDTH = 5, 600  # bars in each power of ten, and the picture's width in its own units


@dataclass
class Exhibit:
    """All that the page shows. Its sentences name nobody but `person`."""

    text: str
    person: str | None  # None if the text has no label, and nobody is named for it
    weighing: Weighing
    reason: str | None  # why there is no ratio
    writers: str  # who the other writers were
    whole: Streams  # the text before its shared passages were left out,
    own: Streams  # and after
    words: int
    shared_words: int
    known_words: int
    known_texts: int
    files: Sequence[tuple[str, str]]  # each one's name and SHA-256: the questioned text, and then the known
    commands: list[str]
    chance: float | None = None  # of the person, if they were picked from many candidates
    remarks: list[str] = field(default_factory=list)
    notices: Sequence[str] = ()  # what was left out when the file was read
    sets: list[tuple[str, str]] = field(default_factory=list)  # further inputs, each with one hash


def write_case(exhibit: Exhibit, to: str) -> str:
    """Returns the page's URL. A file that is not one of our pages is never replaced."""
    found, (questioned, *known) = exhibit.weighing, exhibit.files
    weighed = bool(np.isfinite(found.log10_lr))
    if len(known) > LISTED_FILES:
        known = [(f"All {len(known):,} together", digest_of([sha for _, sha in known]))]
    page = page_template("case.html").render(
        case=exhibit,
        version=__version__,
        answer=_answer(found) if weighed else None,
        excerpt=excerpt(exhibit.whole, exhibit.own, found.evidence, found.grams),
        questioned=questioned,
        known=known,
    )
    return write_page(chosen_place(to), page.encode(errors="replace"))


def digest_of(hashes: Sequence[str]) -> str:
    """Hashes some hashes: in order, with a newline after each."""
    return hashlib.sha256("".join(f"{each}\n" for each in sorted(hashes)).encode()).hexdigest()


def _answer(found: Weighing) -> Json:
    ratio, (true, strangers) = found.log10_lr, found.standing
    everything = np.concatenate([true, strangers, [ratio, -1, 1]])
    low, high = int(np.floor(everything.min())), int(np.ceil(everything.max()))
    edges = np.linspace(low, high, BINS_A_POWER * (high - low) + 1)

    def place(log10: float) -> float:
        return round(WIDTH * (log10 - low) / (high - low), 1)

    def bars(trials: np.ndarray) -> list[tuple[float, float]]:
        counts = np.histogram(trials, edges)[0]
        return [(place(edge), n / counts.max()) for edge, n in zip(edges[:-1], counts, strict=True) if n]

    return {
        "times": rounded(ratio),
        "strength": strength(ratio),
        "by_length": bool(np.isfinite(found.false_alarm)),
        "supports": ratio > 0,
        "true": {"n": len(true), "beyond": int((true <= ratio).sum()), "bars": bars(true)},
        "strangers": {
            "n": len(strangers),
            "beyond": int((strangers >= ratio).sum()),
            "bars": bars(strangers),
        },
        "bar": WIDTH / (len(edges) - 1),
        "mark": place(ratio),
        "even": place(0),
        "ticks": [
            (place(power), "1/" * (power < 0) + f"{10 ** abs(power):,}") for power in range(low, high + 1)
        ],
    }
