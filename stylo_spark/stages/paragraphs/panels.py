"""A panel is some candidates, their solo texts, and the questioned texts that one model of them serves."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from stylo_spark.dedup.overlaps import merged_ranges, size_of
from stylo_spark.markers.counting import END, Cuts
from stylo_spark.markers.tag_shards import TagPlace, load_tags
from stylo_spark.markers.tagwords import Tagged
from stylo_spark.methods.paragraphs.rows import Array, Solo
from stylo_spark.methods.paragraphs.training import solo_rows
from stylo_spark.settings import ParagraphSettings
from stylo_spark.stages.ingest.corpus import Corpus
from stylo_spark.stages.job import Job
from stylo_spark.stages.paragraphs.candidates import Document, SoloTexts
from stylo_spark.stages.paragraphs.tagging import Tagging, tag, write_texts
from stylo_spark.stages.tasks import batches_of

# Beyond this, questioned texts with the same candidates are shared out, and the model is fitted for each lot.
QUESTIONED_WORDS_A_PANEL = 2_000_000
WORDS_A_TASK = 3_000_000
WHOLE = ((0, END),)


@dataclass(frozen=True)
class Panel:
    authors: tuple[str, ...]
    solo: Sequence[Document]
    questioned: Sequence[Document]
    english: bool
    places: Mapping[bytes, TagPlace]
    # For each questioned text, the words that it repeats of each solo text, by that one's place in `solo`.
    repeats: Mapping[str, Mapping[int, Cuts]] = field(default_factory=dict)
    left_out: Array | None = None  # marks the solo rows that its one questioned text repeats

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        tagging: Tagging,
        authors: Sequence[str],
        solo: Sequence[Document],
        questioned: Sequence[Document] = (),
    ) -> "Panel":
        """Makes a panel that knows where its texts' tags are, and whether they are English."""
        places = {document.key: tagging.places[document.key] for document in (*solo, *questioned)}
        english = corpus.is_english(np.array([document.number for document in solo]))
        return cls(tuple(authors), solo, questioned, english, places)

    @property
    def words(self) -> int:
        """How many words its solo and questioned texts have together."""
        return sum(document.words for document in (*self.solo, *self.questioned))

    def load(self, documents: Sequence[Document]) -> list[Tagged]:
        """Reads these texts' tags."""
        return load_tags([self.places[document.key] for document in documents])

    def numbers(self) -> tuple[Array, Array]:
        """Each solo text's author and work."""
        works: dict[tuple[str | None, int], int] = {}
        authors = np.array([self.authors.index(str(document.author)) for document in self.solo])
        return authors, np.array([works.setdefault((d.author, d.work), len(works)) for d in self.solo])

    def training(self, settings: ParagraphSettings) -> Solo:
        """Reads the solo texts as training rows, within each author's budget of words."""
        solo = solo_rows(self.load(self.solo), *self.numbers(), settings.window)
        if self.left_out is not None:
            solo = solo.select(~self.left_out)
        return solo.at_most(settings.training_words // len(self.authors))


def form_panels(
    job: Job, corpus: Corpus, solo: SoloTexts, groups: Mapping[tuple[str, ...], Sequence[Document]]
) -> tuple[list[Panel], Tagging]:
    """Tags the questioned texts, which are grouped by their candidates, and a sample of those ones' texts."""
    budget = job.settings.paragraphs.training_words
    training = {who: [d for name in who for d in solo.sample(name, budget // len(who))] for who in groups}
    questioned = [document for documents in groups.values() for document in documents]
    sampled = [document for documents in training.values() for document in documents]
    tagging = tag(job, corpus, [*questioned, *sampled])
    write_texts(job, questioned, tagging)

    shared: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
    overlaps = corpus.passages.of(corpus.twin[[d.number for d in sampled]])
    found = np.vstack([overlaps.passages, overlaps.copied])
    with_questioned = np.isin(found[:, 1], corpus.twin[[d.number for d in questioned]])
    for text, other, start, stop in found[with_questioned].tolist():
        shared[text, other].append((start, stop))

    def repeated(own: Document, asked: Document) -> Cuts:
        """All of a copy or of the same work, and otherwise the passages that the two share."""
        pair = corpus.twin[own.number], corpus.twin[asked.number]
        ranges = merged_ranges(shared.get(pair, []))
        is_copy = size_of(ranges) >= job.settings.leaks.copy_share * own.words
        return WHOLE if is_copy or pair[0] == pair[1] or (own.title and own.title == asked.title) else ranges

    panels = []
    for names, documents in groups.items():
        known = training[names]
        for lot in batches_of(documents, [d.words for d in documents], QUESTIONED_WORDS_A_PANEL, 1):
            repeats = {
                asked.doc_id: {i: cuts for i, own in enumerate(known) if (cuts := repeated(own, asked))}
                for asked in lot
            }
            panels.append(replace(Panel.of(corpus, tagging, names, known, lot), repeats=repeats))
    return panels, tagging
