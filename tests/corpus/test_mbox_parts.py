import gzip
import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stylo_spark.corpus import find_sources
from stylo_spark.corpus.parts import MAIL_PARTS
from stylo_spark.settings import Input
from tests.corpus.test_mail import HEAD, mailbox

SEPARATORS = ["From ash@example.org Tue Mar  4 09:12:00 2014", "From -", "From Zoë Ash"]
LINES = [
    "", "We’ll meet at the café.", "From the mill, turn left.", ">From there, right.", "> Where?",
    f"Not {SEPARATORS[0]}\nFrom: birch@example.org", "From here at 10:30 in May 2014", "long " * 300,
]  # fmt: skip
MESSAGES = st.tuples(st.sampled_from(SEPARATORS), st.lists(st.sampled_from(LINES), max_size=4))
FORMS = {
    "a.mbox": str.encode,
    "Inbox": lambda text: text.encode("utf-8-sig"),
    "a.mbox.gz": lambda text: gzip.compress(text.encode()),
    "wide.mbox": lambda text: text.encode("utf-16"),
}


def part_mb(size):
    return size * MAIL_PARTS / 2**20


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(MESSAGES, min_size=1, max_size=5),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(list(FORMS)),
    st.integers(5, 400),
)
def test_the_parts_give_what_the_whole_does(write, read, messages, ending, name, size):
    text = "".join(f"{separator}\n{HEAD}\n" + "\n".join(lines) + "\n" for separator, lines in messages)
    file = write({name: FORMS[name](text.replace("\n", ending))}) / name
    whole = read(file, max_text_mb=0.001)
    assert sum(map(len, whole)) == len(messages)
    texts, rejects = read(file, max_text_mb=0.001, part_mb=part_mb(size))
    assert texts == whole[0] and [each[1:] for each in rejects] == [each[1:] for each in whole[1]]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_cut_at_every_byte(write, read, ending):
    corpus = write({"Inbox": mailbox("One.", "", "Two.").replace("\n", ending)})
    assert len(find_sources(str(corpus), settings=Input(part_mb=part_mb(1)))) > 400
    texts, (reject,) = read(corpus, part_mb=part_mb(1))
    assert [text.text for text in texts] == ["One.", "Two."]
    assert reject.source.endswith(f"byte {len(mailbox('One.').replace(chr(10), ending).encode())}")


def test_a_long_text_is_not_cut(write):
    corpus = write({"book.txt": "From the mill we walked.\n" * 100})
    assert len(find_sources(str(corpus), settings=Input(part_mb=part_mb(100)))) == 1


def test_a_gzipped_mbox_that_is_cut_short_is_one_reject(write, read):
    rng = random.Random(0)
    packed = gzip.compress(mailbox(*(f"Take {rng.randbytes(2000).hex()}." for _ in range(80))).encode())
    corpus = write({"a.mbox.gz": packed[: len(packed) // 2]})
    texts, rejects = read(corpus, part_mb=part_mb(1000))
    assert (texts, rejects) == read(corpus)
    assert [reject.reason for reject in rejects] == ["damaged"]
