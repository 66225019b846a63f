"""One case as one page, and the whole report of an archive with pools and links."""

import hashlib
import shlex

import numpy as np
import pypdfium2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html
from playwright.sync_api import expect

import stylo_spark
from stylo_spark import InputError
from stylo_spark.cli import main
from stylo_spark.markers.tokens import Tokenizer
from stylo_spark.methods.answers.wording import rounded
from stylo_spark.report import write_report
from stylo_spark.report.case.excerpt import excerpt
from stylo_spark.store.tables import SCHEMAS
from tests.corpora import SMALL_SETTINGS, prose, rows, tables, write
from tests.pipelines.test_others import KNOWN, OTHERS
from tests.pipelines.test_questions import NAMES, archive, saved
from tests.report.browsing import column, opened
from tests.report.outputs import SCRIPT

QUOTED = prose("Editor", 0, 120)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    more = [
        {
            "id": SCRIPT,
            "author": "s03",
            "text": f"{SCRIPT} {prose('s05', 'lent', 200)}{QUOTED}{prose('s05', 'on', 900)}",
        },
        {"id": "s07/quoting", "author": "s07", "text": QUOTED + prose("s07", "quoting", 500)},
        {"id": "note", "author": "s04", "text": "Back soon."},
    ]
    corpus = saved(folder / "it's mine.jsonl", archive() + more)
    return stylo_spark.run(corpus, folder / "out", methods="whitened", settings=SMALL_SETTINGS).out


def words_of(path):
    return " ".join(html.parse(path).find("body").text_content().split())


def run_all(commands):
    for program, *arguments in map(shlex.split, commands.splitlines()):
        with pytest.raises(SystemExit) as stopped:
            main(arguments)
        assert (program, stopped.value.code) == ("stylo-spark", 0)


@pytest.mark.parametrize(
    ("text", "author", "person", "said"),
    [
        (SCRIPT, None, "s03", "view that someone else wrote it. Another author of the archive fits"),
        ("bought", None, "s01", "Chance alone would give about 1."),
        ("s06/0", None, "s06", "support for the view that s06 wrote it"),
        ("own", None, "s02", "that it is by s02"),
        ("own", None, "s02", "picked by a search among 12 candidates"),
        ("own", "S08", "s08", "view that someone else wrote it"),
        ("astray", None, None, "No answer"),
        ("note", None, "s04", "No answer Too short"),
    ],
)
def test_a_page_answers_and_names_no_third_party(out, tmp_path, text, author, person, said):
    page = write_report(out, tmp_path / "case.html", text=text, author=author)
    assert said in words_of(page)
    assert [name for name in NAMES if name in (tmp_path / "case.html").read_text()] == (
        [person] if person else []
    )


def test_a_page_prints_on_three_sheets_with_its_trials_marks_and_hashes(out, browser, tmp_path):
    sql = "SELECT log10_lr, sha256 FROM verifications JOIN documents USING (doc_id, author)"
    ((ratio, sha256),) = rows(out, f"{sql} WHERE doc_id = '{SCRIPT}'")
    with opened(browser, write_report(out, tmp_path / "case.html", text=SCRIPT), width=390) as page:
        expect(page.locator("h1")).to_have_text(f"Did s03 write {SCRIPT}?")
        expect(page.locator(".figure")).to_contain_text(f"{rounded(ratio)} times as likely")
        expect(page.locator("#errors")).to_contain_text("taken to be by the true author")
        expect(page.locator("#files")).to_contain_text(sha256)
        assert page.locator("rect.true").count() and page.locator("rect.strangers").count()
        listed = set(page.locator("td mark.against").all_text_contents())
        assert listed & set(page.locator("#text mark.against").all_text_contents())
        assert page.inner_text("#text").startswith(SCRIPT.replace("1", "0"))
        assert " ".join(QUOTED.split()[30:60]) in page.inner_text("#text del")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        for paper in ("A4", "Letter"):
            assert len(pypdfium2.PdfDocument(page.pdf(format=paper))) in (2, 3)


def test_a_pages_own_commands_give_equal_tables_and_the_same_page(out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = write_report(out, "first.html", text="bought")
    run_all(html.parse(first).find(".//pre").text)
    assert tables("OUT", SCHEMAS.keys() - {"runs"}) == tables(out, SCHEMAS.keys() - {"runs"})
    assert words_of("case.html") == words_of(first)


def test_verify_writes_the_same_page_and_its_command_repeats_it(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {f"others/Zed{n}.txt": text for n, text in enumerate(OTHERS)}))
    write(".", {f"known/{n}.txt": text for n, text in enumerate(KNOWN)} | {"a b.txt": prose("Ames", "q")})
    settings = {"input.encodings": "cp1250"}
    (found,) = stylo_spark.verify("a b.txt", "known", others="others", report="first.html", settings=settings)
    said = words_of("first.html")
    assert f"{rounded(found.log10_lr)} times as likely if the known author wrote it" in said
    assert "Of 10 texts by someone else, none pointed" in said and "Zed" not in said
    assert hashlib.sha256((tmp_path / "a b.txt").read_bytes()).hexdigest() in said and "cp1250" in said
    run_all(html.parse("first.html").find(".//pre").text)
    assert words_of("case.html") == said

    for asked, to, message in (
        (["a b.txt", "known/0.txt"], "b.html", "one case"),
        ("a b.txt", "known/1.txt", "exists"),
    ):
        with pytest.raises(InputError, match=message):
            stylo_spark.verify(asked, "known/2.txt", report=to)


def test_a_wrong_request_is_refused(out, tmp_path):
    for options, message in (
        ({"text": "nothing"}, "has no text 'nothing'"),
        ({"text": "own", "author": "s99"}, "--author: the corpus has no text by"),
        ({"text": "own", "run_id": "earlier"}, "the latest run"),
        ({"author": "s01"}, "needs both"),
    ):
        with pytest.raises(InputError, match=message):
            write_report(out, tmp_path / "case.html", **options)


@given(st.integers(0, 1000))
def test_what_is_not_struck_out_is_what_was_counted(seed):
    random, words = np.random.default_rng(seed), prose("Ames", seed, 300).split()
    kept = np.repeat(random.random(10) < 0.6, 30)
    whole, own = (Tokenizer().streams([" ".join(each)]) for each in (words, np.array(words)[kept]))
    runs = excerpt(whole, own, ([], []), None).runs
    assert "".join(text for _, text in runs).split() == words
    counted = "".join(text for kind, text in runs if kind != "out")
    assert "".join(counted.split()) == "".join(np.array(words)[kept])


def test_the_whole_report_has_pools_links_and_unfit_labels(out, browser):
    with opened(browser, write_report(out)) as page:
        expect(page.locator("#answers")).to_contain_text("The texts are in 3 pools.")
        assert [column(page, "links", n)[0] for n in (1, 2)] == ["alias", "s00"]
        for chance, finding in zip(column(page, "links", 3), column(page, "links", 4), strict=True):
            assert finding == ("likely" if int(chance.strip("over %")) >= 80 else "only a lead")
        expect(page.locator("#by-chance")).to_contain_text("Chance alone would give about 1.")
        page.locator("#answers-table").get_by_label("Show").select_option(index=3)
        page.locator("#answers-table").get_by_role("link", name="bought").click()
        for words in ("pool Class 1", "The label s01 is suspect", "fit as badly or worse"):
            expect(page.locator("#verdict")).to_contain_text(words)  # It waits for the link to be followed.
