from stylo_spark.markers.languages import languages_of
from tests.corpora import prose
from tests.models import streams

DUTCH = "Wij hebben gisteren met de kinderen een lange wandeling door het bos gemaakt, en daarna gegeten. "


def test_each_text_has_its_main_language_or_none():
    texts = [
        prose("Ames", 0),
        DUTCH * 3,
        DUTCH * 9 + prose("Ames", 1, 3000),
        "123 ...",
        "",
        "我们去公园散步。" * 9,
    ]
    assert languages_of(streams(texts)).to_pylist() == ["en", "nl", "en", None, None, "zh"]


def test_no_character_is_refused():
    characters = [chr(code) for code in range(0x20000) if not 0xD800 <= code < 0xE000]
    texts = [" a".join(characters[start : start + 100]) for start in range(0, len(characters), 100)]
    assert len(languages_of(streams(texts))) == len(texts)
