import json
import time

import pytest

OWN = "The wheel is sound."


@pytest.fixture
def post(one):
    """A post's text, which is the same as a row and as a file."""

    def post(text):
        row, file = one("a.jsonl", json.dumps({"text": text})), one("a.txt", text)
        assert getattr(row, "text", None) == getattr(file, "text", None)
        return getattr(row, "text", None) or row.reason

    return post


@pytest.mark.parametrize(
    "text",
    [
        f"> Is it?\n>> Well?\n\n{OWN}",
        f"&gt;Is it?\n{OWN}",
        f"Birch wrote:\n> Is it?\n\n{OWN}",
        f'[QUOTE="Birch, post: 1"]Is it? [quote=Cole]Well?[/quote] Say.[/QUOTE]{OWN}',
        f"[quote author=Birch link=topic=1 date=2]Is it?[/quote]\n{OWN}",
        f'{OWN}<blockquote class="a"><blockquote>Well?</blockquote>Is it?</blockquote>',
        f"<p>{OWN}</p><blockquote><p>Is it?</p></blockquote><pre>turn(wheel)</pre>",
        f"{OWN}<br><pre><code>if a &lt; b: turn()</code></pre>",
        f"{OWN}\n```py\nturn(wheel)\n\n> 1\n```",
        f"{OWN}\n\n    for spoke in wheel:\n        tap(spoke)\n",
        f"{OWN} [code]turn()[/code]",
        "The [b]wheel[/b] is [url=https://example.org]sound[/url].[img]https://example.org/a.png[/img]",
        "The [wheel](https://example.org/Wheel_(mill)) is sound.",
        "The wheel is sound https://example.org/a?b=c,d.",
        "The wheel (www.example.org/a) is sound. pic.example.com/Ab1",
        f"{OWN} RT @birch: Is it?",
    ],
)
def test_what_is_not_the_writers_is_dropped(post, text):
    assert post(text) == OWN


@pytest.mark.parametrize("text", ["RT @birch: Is it?", "> Is it?", "[removed]", "https://example.org"])
def test_a_post_with_nothing_of_its_own_is_rejected(post, text):
    assert post(text) == "empty"


@pytest.mark.parametrize(
    "text",
    [
        ">_< so tired\n>5 people came, and 3 > 2",
        "I don`t think it`s `proper' or `fair'.",
        "A verse:\n\n    The wheel goes round;\n    The miller sleeps;\n",
        "[quote] is never closed, and x[i] is [b]old.",
        "Awww.So @birch and #mills, and/or ash@example.org",
        "He wrote:\nno.\n--\nZoë",
    ],
)
def test_the_writers_words_stay(post, text):
    assert post(text) == text


def test_code_in_a_sentence_leaves_its_marks(post):
    assert post("Call `turn()`, and then `stop`.") == "Call ``, and then ``."


def test_a_book_keeps_what_it_sets_as_quotations(one, post):
    book = f"{OWN} " * 3000 + "\n\n> Dear Tom, come home."
    assert post(book).endswith("come home.") and one("a.md", book).text.endswith("come home.")


@pytest.mark.parametrize(
    ("disguised", "plain"),
    [
        ("Thе mіller hаs а сору оf it.", "The miller has a copy of it."),
        ("Ιt is nοt sο, my frιend.", "It is not so, my friend."),
        ("Th\u200be mil\u200d\u2060ler do\ufeffesn\u200c't.", "The miller doesn't."),
        ("\u200b".join("The miller, too."), "The miller, too."),
        ("Tｈe m𝗂ller", "The miller"),
        ("Мы дoлгo cидeли y peки, глядя на iPhone.", "Мы долго сидели у реки, глядя на iPhone."),
        (
            "Thе sign said «мельница у реки», nothing further.",
            "The sign said «мельница у реки», nothing further.",
        ),
    ],
)
def test_look_alikes_are_folded_and_noted(one, disguised, plain):
    for text in (one("a.txt", disguised), one("a.html", disguised), one("a.csv", f'text\n"{disguised}"')):
        assert text.text == plain and "inside words" in text.folded


@pytest.mark.parametrize(
    "text",
    ["TNFα and 5 μm, or α and Aβ.", "Он сказал: a copy, XX век.", "می\u200cخواهم 👨\u200d💻 ไป\u200bมา"],
)
def test_honest_mixtures_stay(one, text):
    found = one("a.txt", text)
    assert (found.text, found.folded) == (text, None)


@pytest.mark.parametrize(
    "piece",
    ["a", " ", "\n", "-", "> a\n", "[quote]", "[b]", "`", "```a", "~~~\n", "From: a\n", "www.a.",
     "Best,\nA\n\nP.S. a\n", "(", "<", "a@", "оa ", "\u200b", "  a wrote:\n", "1"],
)  # fmt: skip
def test_time_is_linear(one, piece):
    body = "Zoë [/b] www.example.org\n" + piece * (100_000 // len(piece))
    started = time.process_time()
    one("a.txt", f"From: Ash\nSent: 09:12\n\n{body}")
    one("a.txt", body[:45_000])
    one("a.txt", f"04/03/2014, 09:12 - Ash: {body}")
    assert time.process_time() - started < 3
