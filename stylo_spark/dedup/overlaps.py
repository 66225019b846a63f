"""Copies and shared passages, from sampled shingles, at a cost that grows with the text, not its pairs."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stylo_spark.kernels.compiled import Rows
from stylo_spark.kernels.shingles import SAMPLE, SHINGLE_WORDS, SPARSE_BELOW, SPARSE_SAMPLE, Shingles
from stylo_spark.markers.counting import Cuts
from stylo_spark.markers.ragged import places_within, spans, starts_of
from stylo_spark.settings import LeakSettings

# Texts that share a shingle stand in a queue. Each is linked to this many before it and to the longest
# of all, so a licence in a million files costs a few million links.
WINDOW = 3
MOST_PARTNERS = 32  # of one text that are examined for hidden copies
MOST_REPEATS = 16  # of one shingle in one text that are followed
FEWEST_SHINGLES = 3  # in a shared run of words
LONGEST_GAP = 8 * SPARSE_SAMPLE  # words without a common shingle that end a run, as a true copy seldom has
GAP_SHARE = 0.5  # of the shorter of two ranges: the longest gap over which they are joined
# A run needs this share of the shingles that an exact copy would have. Editions keep more; chance, less.
LEAST_DENSITY = 0.45
LOOSE_WORDS = 200  # A shorter passage must match word for word, or a few stock phrases would pass for one.

OCCURRENCE = np.dtype(
    [("hash", "<u8"), ("text", "<i4"), ("position", "<i4"), ("likeness", "<u4"), ("words", "<i4")]
)
# Two texts, the position in each, and whether the shingle is of the sparse sample.
LINK = np.dtype([("pair", "<i8"), ("first", "<i4"), ("second", "<i4"), ("sparse", "?")])


class Overlaps(NamedTuple):
    copies: NDArray[np.int64]  # (n, 2) pairs of texts
    passages: NDArray[np.int64]  # (n, 4): a text, the text that it shares with, first word, end word
    copied: NDArray[np.int64]  # (n, 4) the same for the pairs that are copies, which `passages` leaves out

    @classmethod
    def joined(cls, parts: Iterable["Overlaps"]) -> "Overlaps":
        """Concatenates the rows of several parts."""
        none = (np.zeros((0, width), np.int64) for width in (2, 4, 4))
        return cls(*map(np.vstack, zip(none, *parts, strict=True)))

    def with_copies(self, pairs: np.ndarray) -> "Overlaps":
        """Adds these pairs to the copies, and moves their passages to `copied`."""
        gone = among(self.passages, pairs)
        copied = np.vstack([self.copied, self.passages[gone]])
        return Overlaps(np.vstack([self.copies, pairs]), self.passages[~gone], copied)


def occurrences(stored: Shingles, rows: Rows, texts: Rows, words: Rows) -> np.ndarray:
    """Lists the shingles of these `rows`, which are these `texts`. `words` is every text's length."""
    chosen, sizes = spans(stored.sizes, rows), stored.sizes[rows]
    found = np.empty(len(chosen), OCCURRENCE)
    found["hash"], found["position"] = stored.hashes[chosen], stored.positions[chosen]
    found["text"], found["words"] = np.repeat(texts, sizes), np.repeat(words[texts], sizes)
    least = np.minimum.reduceat(found["hash"], starts_of(sizes)[sizes > 0])
    found["likeness"] = np.repeat(least.astype(np.uint32), sizes[sizes > 0])
    return found


def links(found: np.ndarray) -> np.ndarray:
    """Links the texts that share a shingle. `found` holds all the occurrences of its shingles."""
    found = found.take(np.argsort(found["hash"]))
    repeated = found["hash"][1:] == found["hash"][:-1]
    found = found[np.append(repeated, False) | np.append(False, repeated)] if len(found) else found
    if not len(found):
        return np.zeros(0, LINK)
    # Near-copies tend to have the same least fingerprint, so `likeness` stands them side by side.
    order = np.lexsort((found["position"], found["text"], found["words"], found["likeness"], found["hash"]))
    found = found[order]
    # A text that repeats a shingle is in the queue once; its repeats follow its first occurrence's links.
    new_hash = np.append(True, found["hash"][1:] != found["hash"][:-1])
    new_text = new_hash | np.append(True, found["text"][1:] != found["text"][:-1])
    queue, repeats = np.flatnonzero(new_text), np.diff(np.flatnonzero(np.append(new_text, True)))
    heads = np.flatnonzero(new_hash[queue])
    sizes = np.diff(np.append(heads, len(queue)))
    place = places_within(sizes)

    later = [np.flatnonzero(place >= step) for step in range(1, WINDOW + 1)]
    earlier = [entries - step for step, entries in enumerate(later, 1)]
    ranked = found["words"][queue].astype(np.int64) << 32 | np.arange(len(queue))
    longest = np.repeat(np.maximum.reduceat(ranked, heads) & 0xFFFFFFFF, sizes)
    far = np.flatnonzero(np.abs(np.arange(len(queue)) - longest) > WINDOW)
    a, b = np.concatenate([*later, far]), np.concatenate([*earlier, longest[far]])

    count = np.maximum(repeats[a], repeats[b]).clip(max=MOST_REPEATS)
    nth, a, b = places_within(count), np.repeat(a, count), np.repeat(b, count)
    one, other = queue[a] + np.minimum(nth, repeats[a] - 1), queue[b] + np.minimum(nth, repeats[b] - 1)
    swap = found["text"][one] > found["text"][other]
    one, other = np.where(swap, other, one), np.where(swap, one, other)
    made = np.empty(len(one), LINK)
    made["pair"] = found["text"][one].astype(np.int64) << 32 | found["text"][other]
    made["first"], made["second"] = found["position"][one], found["position"][other]
    made["sparse"] = found["hash"][one] < SPARSE_BELOW
    return made


def overlaps(linked: np.ndarray, words: Rows, settings: LeakSettings) -> Overlaps:
    """Finds copies and shared passages. `linked` has all its pairs' links; `words`, every text's length."""
    found = _loose(linked[linked["sparse"]], words, settings)
    exact = _exact(linked, words, settings.passage_words)
    return found._replace(passages=np.vstack([found.passages, exact[~among(exact, found.copies)]]))


def _exact(linked: np.ndarray, words: Rows, least: int) -> np.ndarray:
    """Lists the runs of shingles that lie equally far apart in both texts, as passages."""
    shift = linked["second"] - linked["first"]
    order = np.lexsort((linked["first"], shift, linked["pair"]))
    pair, shift, place = linked["pair"][order], shift[order], linked["first"][order].astype(np.int64)
    breaks = (np.diff(pair) != 0) | (np.diff(shift) != 0) | (np.diff(place) > 8 * SAMPLE)
    first, last = (
        np.flatnonzero(each[: len(pair)]) for each in (np.append(True, breaks), np.append(breaks, True))
    )
    start, stop = place[first] - SAMPLE, place[last] + SHINGLE_WORDS + SAMPLE
    long = (stop - start >= least) & (last - first + 1 >= FEWEST_SHINGLES)
    pair, shift, ends = pair[first[long]], shift[first[long], None], np.column_stack([start, stop])[long]
    one, other = pair >> 32, pair & 0xFFFFFFFF
    found = np.vstack([np.column_stack([one, other, ends]), np.column_stack([other, one, ends + shift])])
    found[:, 2:] = found[:, 2:].clip(0, words[found[:, :1]])
    return found


def _loose(linked: np.ndarray, words: Rows, settings: LeakSettings) -> Overlaps:
    """Finds copies and long passages, whose words may differ here and there."""
    copy_share = settings.copy_share if settings.copies else np.inf
    linked, passage_words = linked[np.argsort(linked["pair"])], max(settings.passage_words, LOOSE_WORDS)
    pairs, pair, hits = np.unique(linked["pair"], return_inverse=True, return_counts=True)
    texts = np.column_stack([pairs >> 32, pairs & 0xFFFFFFFF])
    # Most pairs share one stock phrase.
    expected = LEAST_DENSITY * np.minimum(passage_words, words[texts].min(axis=1)) / SPARSE_SAMPLE
    enough = hits >= np.maximum(FEWEST_SHINGLES, expected / 1.5)
    linked, pair = linked[enough[pair]], pair[enough[pair]]

    is_copy, passages = np.zeros(len(pairs), bool), []
    for side, field in enumerate(("first", "second")):
        owner, start, stop = _runs(pair, linked[field])
        length = words[texts[owner, side]]
        # On average the shared words go on for one sampling gap beyond the outermost shingles.
        start = np.where(start < 3 * SPARSE_SAMPLE, 0, start - SPARSE_SAMPLE)
        stop = np.where(stop > length - 3 * SPARSE_SAMPLE, length, stop + SPARSE_SAMPLE)
        shared_words = np.bincount(owner, stop - start, minlength=len(pairs))
        is_copy |= shared_words >= copy_share * words[texts[:, side]]
        passages.append(np.column_stack([texts[owner, side], texts[owner, 1 - side], start, stop, owner]))
    found = np.vstack(passages)
    in_copy, long = is_copy[found[:, 4]], found[:, 3] - found[:, 2] >= passage_words
    return Overlaps(texts[is_copy], found[long & ~in_copy, :4], found[in_copy, :4])


def _runs(pair: Rows, positions: Rows) -> tuple[Rows, Rows, Rows]:
    """The dense runs of common shingles in one text of each pair: the pair, first word and end word."""
    keys = np.unique(pair.astype(np.int64) << 32 | positions)
    first = np.flatnonzero(np.diff(keys, prepend=-(2**32)) > LONGEST_GAP)
    last = np.append(first[1:], len(keys))[: len(first)] - 1
    start, stop = keys[first] & 0xFFFFFFFF, (keys[last] & 0xFFFFFFFF) + SHINGLE_WORDS
    hits = last - first + 1
    dense = (hits >= FEWEST_SHINGLES) & (hits * SPARSE_SAMPLE >= LEAST_DENSITY * (stop - start))
    return keys[first][dense] >> 32, start[dense], stop[dense]


def with_hidden_copies(found: Overlaps, words: Rows, settings: LeakSettings) -> Overlaps:
    """Adds the copies that are linked only through a third text."""
    texts = mostly_shared(found.passages, words, settings)
    return found.with_copies(hidden_copies(found.passages, texts, words, settings))


def mostly_shared(passages: np.ndarray, words: Rows, settings: LeakSettings) -> Rows:
    """Finds the texts that may be hidden copies. `passages` holds all the rows of its texts."""
    texts, text = np.unique(passages[:, 0], return_inverse=True)
    least = settings.copy_share * words.clip(1) if settings.copies else np.full(len(words), np.inf)
    ample = np.bincount(text, passages[:, 3] - passages[:, 2], len(texts)) >= least[texts]
    by_text = ranges_by_text(passages[ample[text]])
    return np.array([text for text, ranges in by_text.items() if size_of(ranges) >= least[text]], np.int64)


def hidden_copies(passages: np.ndarray, texts: Rows, words: Rows, settings: LeakSettings) -> np.ndarray:
    """Finds the copies that are not linked to each other, but only to a passage's longest text.

    So what two texts share with the same stretch of a third counts as shared between them.
    `passages` holds the rows of these `texts`, and of those that they share with.
    """
    copy_share, passages = settings.copy_share, passages[np.lexsort(passages.T[::-1])]
    keys, firsts = np.unique(passages[:, 0] << 32 | passages[:, 1], return_index=True)
    bounds, starts = np.append(firsts, len(passages)), passages[firsts, 2]
    stops = np.maximum.reduceat(passages[:, 3], firsts)
    lengths = np.add.reduceat(passages[:, 3] - passages[:, 2], firsts)

    def shared(text: int, other: int) -> list[tuple[int, int]]:
        low, high = bounds[keys.searchsorted([text << 32 | other, text << 32 | other + 1])]
        return [(start, stop) for start, stop in passages[low:high, 2:].tolist()]

    def size(ranges: list[tuple[int, int]]) -> int:
        return size_of(merged_ranges(ranges))

    copies = []
    for text in texts.tolist():
        own = np.arange(*keys.searchsorted([text << 32, text + 1 << 32]))[:MOST_PARTNERS]
        others = keys[own] & 0xFFFFFFFF
        # A column for each third text, and a row for what it shares with each partner, and then with this.
        pairs = others << 32 | np.append(others, text)[:, None]
        places = keys.searchsorted(pairs).clip(max=len(keys) - 1)
        known, low, high = keys[places] == pairs, starts[places], stops[places]
        linked = known[:-1] & (~known[-1] | (low[:-1] < high[-1]) & (low[-1] < high[:-1]))
        # Most partners would fall short even with every third in which they meet.
        enough = (1 + GAP_SHARE) * (lengths[own] + linked @ lengths[own]) >= copy_share * words[text]
        for other, thirds in zip(others[enough].tolist(), linked[enough], strict=True):
            ranges = shared(text, other)
            for third in others[thirds].tolist():
                ours, theirs = shared(third, text), shared(third, other)
                if size(ours + theirs) - size(theirs) <= (1 - copy_share) * size(ours):
                    ranges += shared(text, third)
            if size(ranges) >= copy_share * words[text]:
                copies.append(sorted((text, other)))
    return np.unique(np.array(copies, np.int64).reshape(-1, 2), axis=0)


def among(pairs: np.ndarray, others: np.ndarray) -> NDArray[np.bool_]:
    """Which rows begin with two texts that are one of the other pairs, in either order."""
    ours, theirs = (each[:, :2].min(axis=1) << 32 | each[:, :2].max(axis=1) for each in (pairs, others))
    return np.isin(ours, theirs)


def ranges_by_text(passages: np.ndarray) -> dict[int, Cuts]:
    """Gathers each text's passages as merged ranges of words."""
    ranges: dict[int, list[tuple[int, int]]] = {}
    for text, _, start, stop in passages.tolist():
        ranges.setdefault(text, []).append((start, stop))
    return {text: merged_ranges(ranges[text]) for text in sorted(ranges)}


def merged_ranges(ranges: list[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    """Sorts the ranges, and joins those that overlap or whose gap is short beside them both."""
    merged: list[tuple[int, int]] = []
    for start, stop in sorted(ranges):
        if merged and (gap := start - merged[-1][1]) <= LONGEST_GAP:
            first, end = merged[-1]
            if gap <= GAP_SHARE * (end - first) and gap <= GAP_SHARE * (stop - start):
                merged[-1] = first, stop if stop > end else end
                continue
        merged.append((start, stop))
    return tuple(merged)


def size_of(ranges: Cuts) -> int:
    """Counts the words in ranges that do not overlap."""
    return sum(stop - start for start, stop in ranges)
