import gzip
import hashlib
import json
import random
import tracemalloc

import chardet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from stylo_spark.corpus import decoding, read_plain_text
from stylo_spark.corpus.decoding import decode
from stylo_spark.errors import InputError
from stylo_spark.markers.tokens import tokenize
from stylo_spark.settings import Input

TEXT = "“Don’t,” said Zoë, ‘not at the café’.\nIt cost £5.\n\nShe left.\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_one_text_however_it_was_saved(one, encoding, ending):
    data = TEXT.replace("\n", ending).encode(encoding)
    text = one("a.txt", data)
    assert text.text == TEXT
    assert text.encoding == encoding.replace("-sig", "").replace("-", "_")
    assert text.sha256 == hashlib.sha256(data).hexdigest()


def test_quotes_accents_and_wrapping_do_not_change_the_tokens(one):
    typed = "\"Don't,\" said Zoe\u0308, 'not at the\r\ncafe\u0301'. It cost £5.\r\n\r\nShe left."
    assert tokenize(one("a.txt", typed).text) == tokenize(one("b.txt", TEXT.encode("cp1252")).text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("text", ["Μῆνιν ἄειδε θεά", "यह एक किताब है।", "學而時習之", "𠮷野家 𐌰𐌱𐌲 😀"])
def test_every_script_survives(one, text, encoding):
    assert one("a.txt", text.encode(encoding)).text == text


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="\ufeff"), min_size=1))
def test_utf8_is_never_taken_for_anything_else(text):
    assert decode(text.encode(), Input()) == (text, "utf_8")


def test_latin_1(one):
    assert one("a.txt", "À Noël, ça va très bien.".encode("latin-1")).text == "À Noël, ça va très bien."


RUSSIAN = "Вечером мы долго сидели у реки и говорили о том, что будет с мельницей после зимы."
POLISH = "Wieczorem długo siedzieliśmy nad rzeką i mówiliśmy o tym, co będzie z młynem, gdy skończy się zima."


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (RUSSIAN, "cp1251"),
        (RUSSIAN, "koi8_r"),
        (POLISH, "cp1250"),
        ("Akşam ırmağın kıyısında uzun süre oturduk ve kıştan sonra değirmeni konuştuk.", "cp1254"),
        ("傍晚我們在河邊坐了很久，談論冬天過後這座磨坊會變成什麼樣子。", "big5"),
        ("저녁에 우리는 강가에 오래 앉아서 겨울이 지나면 방앗간이 어떻게 될지 이야기했다.", "euc_kr"),
        ("“It’s late,” she said, and we didn’t wait for the miller’s boy any longer.", "mac_roman"),
        (POLISH, "utf_16_le"),
    ],
)
def test_an_encoding_is_found_without_being_named(one, text, encoding):
    assert one("a.txt", text.encode(encoding)).text == text


def test_the_setting_settles_a_scrap(one):
    assert one("a.txt", "Yes, £5.".encode("cp1252"), encodings=("UTF-8", "windows-1252")).text == "Yes, £5."


@pytest.mark.parametrize("misread_as", ["latin-1", "cp1251", "mac_roman"])
def test_doubly_encoded_text_is_mended(one, misread_as):
    text = "It’s late, and we didn’t wait at the café."
    garbled = text.encode().decode(misread_as)
    assert one("a.txt", garbled).text == one("a.jsonl", json.dumps({"text": garbled})).text == text


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_a_file_of_rows_has_one_encoding_which_each_row_reports(write, read, monkeypatch, name):
    calls, detect = [], chardet.detect
    monkeypatch.setattr(chardet, "detect", lambda data, **how: calls.append(data) or detect(data, **how))
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 1000)
    cells = ["Plain words. " * 20_000, *[RUSSIAN] * 30, "Да."]
    lines = ["text", *map('"{}"'.format, cells)] if name == "a.csv" else map('{{"text": "{}"}}'.format, cells)
    texts, _ = read(write({name: "\n".join(lines).encode("cp1251")}))
    assert [text.text for text in texts] == cells
    assert {text.encoding for text in texts[1:]} == {"cp1251"} and len(calls) == 1


def test_a_late_row_in_another_encoding_is_rejected_alone(write, read):
    rows = "text\n" + f'"{RUSSIAN * 100}"\n' * 40
    texts, (reject,) = read(write({"a.csv": rows.encode() + b"caf\xe9\nLast.\n"}))
    assert (len(texts), reject.reason, reject.source[-7:]) == (41, "damaged", "line 42")


@pytest.mark.parametrize(
    "text", ["Die Größe der Mühle. ", "We walked to the mill and sat. " * 50 + "It’s so.", RUSSIAN]
)
def test_utf8_with_a_stray_byte_is_refused(one, text):
    assert "save it as UTF-8" in one("a.txt", text.encode() + b"\xe9 and so on").detail


def test_an_unknown_encoding_is_refused():
    with pytest.raises(ValidationError, match="unknown encoding"):
        Input(encodings=("utf-9",))


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.txt", b"", "empty"),
        ("a.txt", b"\xef\xbb\xbf \r\n", "empty"),
        ("a.txt", random.Random(0).randbytes(4000), "binary"),
        ("a.txt", b"\x7fELF\x02\x01\x01" + bytes(50) + b"main", "binary"),
        ("a.txt", "Un été à Orléans, puis un café".encode()[:-1], "damaged"),
        ("a.txt.gz", gzip.compress(b"words " * 1000)[:-12], "damaged"),
        ("a.doc", b"\xd0\xcf\x11\xe0 and so on", "unsupported"),
        ("a.JPG", b"anything", "unsupported"),
        ("notes.ods", b"PK", "unsupported"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_reject_names_its_file_and_says_what_to_do(one, name, content, reason):
    reject = one(name, content)
    assert reject.reason == reason
    assert reject.source.endswith(name)
    assert "; " in reject.detail


@pytest.mark.parametrize("repeats", [1, 80_000])
def test_gzip(one, repeats):
    assert one("a.txt.GZ", gzip.compress(TEXT.encode() * repeats)).text == TEXT * repeats


def test_the_limit_is_exact(one):
    for name, pack in (("a.txt", bytes), ("a.txt.gz", gzip.compress)):
        assert len(one(name, pack(b"a" * 2**20), max_text_mb=1).text) == 2**20
        assert one(name, pack(b"a" * (2**20 + 1)), max_text_mb=1).reason == "too-large"


def test_huge_texts_are_refused_in_little_memory(write, read):
    corpus = write({"bomb.txt.gz": gzip.compress(b"a" * 2**20) * 2000, "huge.txt": ""})
    with open(corpus / "huge.txt", "wb") as file:
        file.truncate(257 * 2**20)
    tracemalloc.start()
    _, rejects = read(corpus)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [reject.reason for reject in rejects] == ["too-large"] * 2
    assert peak < 32 * 2**20


def test_the_limit_holds_inside_a_zip(one, zipped):
    assert one("a.zip", zipped({"a.txt": "a" * 2**21}), max_text_mb=1).reason == "too-large"


def test_settings_files(write):
    folder = write({"a.toml": "seed = 1\r\n".encode("utf-16"), "empty.toml": ""})
    assert read_plain_text(str(folder / "a.toml")) == "seed = 1\n"
    assert read_plain_text(str(folder / "empty.toml")) == ""
    with pytest.raises(InputError, match=r"b\.toml does not exist"):
        read_plain_text(str(folder / "b.toml"))
