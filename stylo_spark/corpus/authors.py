"""One author, however the name was typed."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from stylo_spark.errors import InputError, did_you_mean

WHOLE_NUMBER = r"^(\d+)\.0+$", r"\1"  # pandas writes 7 as 7.0 in a column that has a blank.
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))


def author_key(name: str) -> str:
    """Folds a name, so that case, spacing, Unicode form and the apostrophe's shape do not matter."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", name).casefold())
    return "".join(folded.translate(_INVISIBLE).replace("’", "'").split())


def pool_key(name: str) -> str:
    """Folds a pool's name as `assign_labels` does."""
    return author_key(re.sub(*WHOLE_NUMBER, name))


def spellings(counts: Mapping[str, int]) -> dict[str, str | None]:
    """The spelling to show for each: in mixed case if any is, then the commonest, then the first in order."""
    tidy = {
        name: " ".join(unicodedata.normalize("NFC", name).translate(_INVISIBLE).split()) for name in counts
    }
    uses = dict.fromkeys(tidy.values(), 0)
    for name, count in counts.items():
        uses[tidy[name]] += count
    shown: dict[str, str] = {}
    for name in sorted(uses, key=lambda name: (name.islower() or name.isupper(), -uses[name], name)):
        shown.setdefault(author_key(name), name)
    return {name: shown[author_key(name)] or None for name in counts}


def named_authors(typed: Sequence[str], authors: Sequence[str], option: str = "--authors") -> list[str]:
    """The names that an option gives, as the corpus spells them."""
    spelled = {author_key(name): name for name in authors}
    for name in typed:
        if author_key(name) not in spelled:
            raise InputError(
                f"{option}: the corpus has no text by {name!r} alone{did_you_mean(name, authors)}"
            )
    return list(dict.fromkeys(spelled[author_key(name)] for name in typed))
