"""Who may have written each questioned text, and which solo texts speak for them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from stylo_spark.corpus import author_key
from stylo_spark.errors import InputError
from stylo_spark.kernels.compiled import NOBODY
from stylo_spark.stages.ingest.corpus import Corpus
from stylo_spark.stages.ingest.documents import Notice

NOT_ATTRIBUTED = "not-attributed"
MOST_CANDIDATES = 30
FEWEST_SOLO_WORDS = 100
FEWEST_SAMPLED = 10  # texts of an author: many works teach more than a few whole ones


class Document(NamedTuple):
    doc_id: str
    author: str | None
    title: str | None  # its work, as labelled
    words: int
    key: bytes
    language: str | None
    number: int  # in the catalog
    work: int


def documents_of(corpus: Corpus) -> list[Document]:
    """Lists the corpus's texts, in the catalog's order."""
    columns = (
        corpus.texts[name].to_pylist() for name in ("doc_id", "author", "work", "words", "key", "language")
    )
    return list(map(Document, *columns, range(len(corpus.catalog)), corpus.catalog.work.tolist()))


class SoloTexts:
    """Each author's texts, without copies, in an order that does not depend on what the files are called."""

    def __init__(self, corpus: Corpus, documents: Sequence[Document]) -> None:
        labelled = sorted((d for d in documents if d.author), key=lambda d: d.key)
        twins = ((corpus.twin[d.number], d) for d in labelled)
        rivals = {twin: d for twin, d in twins if d.author != documents[twin].author}
        self.notices = []
        for number, rival in rivals.items():
            detail = f"it is the same text as {rival.doc_id}, by {rival.author}; neither is used"
            self.notices.append(Notice("conflicting-labels", documents[number].doc_id, detail))
        self.by_author: dict[str, list[Document]] = {name: [] for name in corpus.catalog.authors.to_pylist()}
        for document in labelled:
            original = corpus.works.original[document.number]
            if document.number not in rivals and (original == NOBODY or not documents[original].author):
                self.by_author[str(document.author)].append(document)

    def words(self, author: str) -> int:
        """Counts the words that an author wrote alone."""
        return sum(document.words for document in self.by_author.get(author, ()))

    def sample(self, author: str, words: int) -> list[Document]:
        """Picks enough of an author's texts to draw `words` from."""
        texts = self.by_author[author]
        enough = sum(total < 2 * words for total in accumulate(document.words for document in texts)) + 1
        return texts[: max(enough, FEWEST_SAMPLED)]

    def obstacle(self, candidates: Sequence[str]) -> str | None:
        """Why paragraphs cannot be divided among these candidates."""
        if len(candidates) < 2:
            only = f"its only candidate is {candidates[0]}" if candidates else "it has no candidate"
            return f"{only}; two or more are needed, each with texts written alone"
        if len(candidates) > MOST_CANDIDATES:
            return (
                f"it has {len(candidates):,} candidates, and the limit is {MOST_CANDIDATES}; "
                "name its authors with --authors, or in the labels' authors column"
            )
        return too_little({name: self.words(name) for name in candidates})


def too_little(words: dict[str, int]) -> str | None:
    """Says which authors have too few words written alone, if any has."""
    lacking = [f"{name} ({count} words)" for name, count in words.items() if count < FEWEST_SOLO_WORDS]
    if not lacking:
        return None
    return f"too little text written alone by {', '.join(lacking)}; each needs {FEWEST_SOLO_WORDS} words"


def require_two(names: Sequence[str]) -> None:
    """Refuses an --authors that names only one person."""
    if len(set(map(author_key, names))) == 1:
        raise InputError(f"--authors needs two names or more, as in --authors A,B; it has only {names[0]!r}")


def by_candidates(
    corpus: Corpus, documents: Sequence[Document], named: Sequence[str]
) -> dict[tuple[str, ...], list[Document]]:
    """The questioned texts of each set of candidates: their labels' or their pool's, as far as `named`."""
    listed = corpus.texts["authors"].to_pylist()
    of_twin = {corpus.twin[number]: names for number, names in enumerate(listed) if len(names or ()) > 1}
    pools, groups = corpus.texts["pool"].to_pylist(), defaultdict(list)
    members = defaultdict[str | None, set[str]](set)
    for document in documents:
        if document.author:
            members[None].add(document.author)
            members[pools[document.number]].add(document.author)
    for document in documents:
        if document.author is None:
            own = listed[document.number] or of_twin.get(corpus.twin[document.number])
            names = set(own or members[pools[document.number]])
            groups[tuple(sorted(names.intersection(named or names)))].append(document)
    if not groups:
        unread = "".join(f" ({r['source']}: {r['detail']})" for r in corpus.rejects.slice(0, 1).to_pylist())
        raise InputError(
            f"there is no text to attribute{unread}: give --questioned PATH, "
            "or labels whose authors column has several names, separated by ;"
        )
    return groups
