"""The page as a reader meets it, in Chromium."""

import tomllib
from pathlib import Path

import pytest
from lxml import etree
from playwright.sync_api import expect
from pypdfium2 import PdfDocument

from stylo_spark.configuration import read_settings
from stylo_spark.report import write_report
from tests.report.browsing import clipped, column, labels, opened, point_at, saved, saved_rows
from tests.report.outputs import (
    FORMULA,
    MARKUP,
    PARAGRAPHS,
    SCRIPT,
    attributed,
    coauthored,
    commit,
    essays,
    varied,
)

FIGURES = [
    "candidates", "evidence", "map", "tree", "robustness", "consensus", "methods", "confusion",
    "calibration", "shares", "strip", "histogram",
]  # fmt: skip


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    commit(out, essays() | varied(), "evaluate")
    commit(out, coauthored(), "coauthors")
    return write_report(str(out))


@pytest.fixture(scope="module")
def page(browser, report):
    """Shared, since loading is slow. Each test first chooses what it will look at."""
    with opened(browser, report) as page:
        yield page


def test_choosing_a_text_shows_its_case(page):
    verdict = page.locator("#verdict")
    page.locator("#answers-table").get_by_role("link", name="q2.txt").click()
    expect(verdict).to_contain_text("q2.txt · A Letter · 1,025 words · questioned")
    expect(verdict).to_contain_text("Attributed to Brontë, with a chance of 97%.")
    expect(verdict).to_be_in_viewport()
    assert {"word25", "(semicolon)", "<", "3.00", "2.50"} <= set(labels(page, "evidence"))
    assert column(page, "neighbours", 2) == ["q10.txt", FORMULA, "</script><!--.txt"]

    page.select_option("#text-choice", label=FORMULA)
    page.select_option("#method-choice", "whitened")
    expect(verdict).to_contain_text("No author is named.Too close to call")
    expect(verdict).to_contain_text(f"{MARKUP}, 79%")
    ranking = page.locator("#candidates-figure .ytick")
    assert ranking.all_text_contents()[1:3] == ["Brontë", SCRIPT]
    page.select_option("#method-choice", "kld-words")
    assert ranking.all_text_contents()[1:3] == ["__proto__", SCRIPT]

    page.fill("#text-search", "bronte SUSPECT")
    expect(verdict).to_contain_text("The label Brontë is suspect")
    expect(verdict).to_contain_text(f"the style points to {SCRIPT}")
    name = page.locator("#tree-figure .textpoint text", has_text="known/7.txt")
    page.mouse.click(*point_at(page, name))
    expect(verdict).to_contain_text("known/7.txt · ")
    expect(verdict).to_be_in_viewport()


def test_users_text_stays_text(page):
    page.locator("#answers-table").get_by_role("link", name="q2.txt").click()
    expect(page.locator("#verdict")).to_contain_text("q2.txt")
    page.select_option("#method-choice", "whitened")
    assert SCRIPT in column(page, "answers", 2)
    assert column(page, "rejects") == [f"/books/{SCRIPT}.pdf"]
    for figure in ("candidates", "map", "tree", "robustness", "consensus", "shares", "strip", "histogram"):
        assert any(SCRIPT in label for label in labels(page, figure)), figure
    # This figure shortens its labels, by an amount that depends on the machine's fonts.
    assert any(label.startswith("<a href=") for label in labels(page, "confusion"))
    point_at(page, page.locator("#candidates-figure .point").nth(2))
    expect(page.locator("#candidates-figure .hovertext")).to_have_text(MARKUP)
    assert page.locator("svg a, a[href='#x'], main script").count() == 0


def test_the_policy_forbids_other_scripts(browser, report):
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto(Path(report).as_uri())
        page.evaluate("document.body.append(element('script', {}, 'document.title = 1'))")
        assert page.title() == "Authorship report: books/essays"


def test_tables_sort_filter_page_and_save(page):
    answers, unsure = page.locator("#answers-table"), f"79% for {MARKUP}"
    assert column(page, "answers")[:2] == ["q2.txt", "q10.txt"]
    for expected in (["over 99%", "97%", unsure, ""], [unsure, "97%", "over 99%", ""]):
        answers.get_by_role("button", name="Chance of authorship").click()
        assert column(page, "answers", 3) == expected
    assert [row[:3] for row in saved_rows(page, answers.get_by_role("button", name="Save as CSV"))][:4] == [
        ["Text", "Author", "Chance of authorship"],
        [f"'{FORMULA}", f"Declined; nearest is {MARKUP}", "0.7999"],
        ["q2.txt", "Brontë", "0.97"],
        ["q10.txt", SCRIPT, "0.999"],
    ]

    page.get_by_text("The result for each labelled text").click()
    labelled = page.locator("#labelled-table")
    labelled.get_by_role("button", name="Next").click()
    expect(labelled.get_by_role("status")).to_have_text("21–25 of 25")
    labelled.get_by_role("searchbox").fill("bronte alert")
    assert column(page, "labelled") == ["known/suspect.txt"]
    # The first is shown, and the second is only the number behind it.
    for typed, expected in (("92%", ["known/suspect.txt"]), ("0.92", [])):
        labelled.get_by_role("searchbox").fill(typed)
        assert column(page, "labelled") == expected
    labelled.get_by_role("searchbox").fill("")
    page.get_by_text("The result for each labelled text").click()
    assert (
        read_settings(None, tomllib.loads(saved(page, page.get_by_text("Save evaluate.toml")).decode()))
        == read_settings()
    )


def test_every_figure_saves_as_vector_svg_from_a_window_that_has_narrowed(page):
    page.set_viewport_size({"width": 700, "height": 900})
    page.wait_for_function(
        "() => [...document.querySelectorAll('.plot')].every(plot => plot.clientWidth < 700)"
    )
    assert page.locator("figure").count() == len(FIGURES)
    for figure in FIGURES:
        svg = etree.fromstring(saved(page, page.locator(f"#{figure}-figure button")))
        tags = {etree.QName(node).localname for node in svg.iter()}
        assert {"svg", "path", "text"} <= tags and not tags & {"image", "script", "a"}
        if figure == "map":
            assert SCRIPT in svg.itertext()
    page.set_viewport_size({"width": 1100, "height": 900})
    page.wait_for_function("() => document.querySelector('#strip-figure .plot').clientWidth > 900")


def test_coauthored_paragraphs_are_coloured_and_reached_from_the_strip(page):
    paragraphs = page.locator(".paragraph")
    assert paragraphs.locator("p").all_text_contents() == PARAGRAPHS
    assert paragraphs.locator("b").all_text_contents() == ["Brontë", "Brontë", SCRIPT]
    first, second, third = paragraphs.evaluate_all("all => all.map(node => node.style.borderColor)")
    assert first == second != third
    page.mouse.click(*point_at(page, page.locator("#strip-figure .scatterlayer .point").last))
    expect(page.locator(".paragraph.current")).to_contain_text(PARAGRAPHS[-1])
    counts = page.locator("#histogram-figure .plot").first.evaluate("plot => plot.data[0].y")
    assert counts == [1, 0, 0, 0, 0, 1, 0, 0, 0, 1]
    assert "70%" in labels(page, "shares")
    page.select_option("#paragraph-method", "tagword-svm")
    assert "70%" not in labels(page, "shares")
    expect(paragraphs.first).to_contain_text("95% of votes")


def test_changes_of_hand_are_reached_by_keyboard_and_the_place_outlasts_a_change_of_method(page):
    page.select_option("#paragraph-method", "chain")
    current, box = page.locator(".paragraph.current"), page.locator("#paragraphs")
    box.evaluate("box => (box.style.maxHeight = '4rem')")
    assert [column(page, "runs", place) for place in (1, 3)] == [["¶ 0", "¶ 2"], ["Brontë", SCRIPT]]
    page.locator("#runs-table").get_by_role("button", name="¶ 0").press("Enter")
    expect(current).to_be_focused()
    page.get_by_role("button", name="Next change").press("Enter")
    expect(page.locator("#change-status")).to_have_text(f"Change 1 of 1: to {SCRIPT} at ¶ 2")
    scrolled = box.evaluate("box => box.scrollTop")

    page.select_option("#paragraph-method", "tagword-svm")
    expect(current).to_contain_text(PARAGRAPHS[2])
    assert box.evaluate("box => box.scrollTop") == scrolled > 0
    page.get_by_role("button", name="Previous change").press("Enter")
    expect(current).to_contain_text(PARAGRAPHS[1])
    rows = saved_rows(page, page.locator("#save-paragraphs"))
    assert rows[2] == ["novel.txt", "tagword-svm", "1", "5", SCRIPT, "0.5", PARAGRAPHS[1]] and len(rows) == 4
    box.evaluate("box => (box.style.maxHeight = '')")


def test_the_checks_and_the_measures_are_spelt_out(page):
    assert column(page, "suspects", 3) == [SCRIPT] and column(page, "suspects", 4) == ["92%"]
    assert column(page, "duplicates", 3) == ["known/2.txt"] and column(page, "rejects", 2) == ["scanned"]
    assert all(column(page, "measurements", 4))
    meanings = page.evaluate("[['search', '', 'p_at_5'], ['one-class-1000', '', 'hits']].map(meaningOf)")
    assert "five nearest" in meanings[0] and meanings[1].endswith("together (excerpts of 1,000 words)")


def test_robustness_and_the_trees_scales(page):
    assert [column(page, "robustness", place) for place in range(1, 6)] == [
        [FORMULA, "q2.txt"],
        [MARKUP, "Brontë"],
        [MARKUP, "Brontë"],
        ["100%", "67%"],
        ["", f"{SCRIPT} (1)"],
    ]
    assert {"whitened", "burrows, 80 words, culled 40%", "50%"} <= set(labels(page, "robustness"))
    rows = saved_rows(page, page.get_by_text("Save every setting as CSV"))
    assert rows[3] == ["q2.txt", "burrows", "80", "0.4", "0.5", SCRIPT] and rows[4][0] == f"'{FORMULA}"
    assert [name.strip() for name in labels(page, "consensus")] == [
        "75",
        f"known/1.txt ({SCRIPT})",
        "q10.txt (questioned)",
        "q2.txt (questioned)",
    ]
    assert {"Ward's distance", "0"} <= set(labels(page, "tree"))
    assert sum("% of the variance" in name for name in labels(page, "map")) == 2


@pytest.mark.parametrize("figure", ["map", "strip"])
def test_a_double_click_on_a_mark_zooms_out_and_stays(page, figure):
    plot, span = page.locator(f"#{figure}-figure .plot").first, "plot => plot.layout.xaxis.range"
    x, y = point_at(page, plot.locator(".scatterlayer .point").nth(1))
    whole = plot.evaluate(span)
    page.mouse.move(x - 40, y - 8)
    page.mouse.down()
    page.mouse.move(x + 40, y + 8, steps=4)
    page.mouse.up()
    assert plot.evaluate(span) != whole
    page.wait_for_timeout(450)  # or the drag would be the first click
    place = point_at(page, plot.locator(".scatterlayer .point").nth(1))
    scrolled = page.evaluate("scrollY")
    page.mouse.dblclick(*place, delay=40)
    page.wait_for_timeout(600)
    assert (plot.evaluate(span), page.evaluate("scrollY")) == (whole, scrolled)


def test_the_address_keeps_the_choice(page, browser, report):
    page.select_option("#text-choice", label=FORMULA)
    page.get_by_role("link", name="Accuracy", exact=True).click()
    page.wait_for_url("**#accuracy&text=*")
    page.reload()
    page.wait_for_selector("body[data-ready]")
    expect(page.locator("#verdict")).to_contain_text(FORMULA)
    expect(page.locator("#accuracy h2")).to_be_in_viewport()

    address = page.locator("#answers-table").get_by_role("link", name="q10.txt").get_attribute("href")
    with opened(browser, report, address=address) as other:
        expect(other.locator("#verdict")).to_contain_text("q10.txt")
        expect(other.locator("#verdict")).to_be_in_viewport()
        other.evaluate("location.hash = 'text=gone.txt'")
        expect(other.locator("#text-missing")).to_contain_text("asks for gone.txt")


def printed(page, choice):
    """The words on A4 pages, leaving out any beyond the margins."""
    page.select_option("#print-choice", choice)
    with PdfDocument(page.pdf(format="A4")) as document:
        return " ".join(
            " ".join(each.get_textpage().get_text_bounded(40, 0, 555).split()) for each in document
        )


def test_paper_gets_whole_figures_closed_parts_and_every_row(page):
    page.set_viewport_size({"width": 1280, "height": 900})
    tables, short, everything = (printed(page, choice) for choice in ("tables", "short", "all"))
    # The names at the right edge of each tree, the last labelled text's row, and the settings.
    assert tables.count("q10.txt (questioned)") == 2
    assert "55% for Brontë" in tables and "55% for Brontë" not in short
    assert "verdicts.threshold" in tables and "verdicts.threshold" not in short
    assert "The paler the colour" in everything and "The paler the colour" not in tables
    assert "Changes of hand" in short
    assert page.locator("details[open]").count() == 0 and len(column(page, "labelled")) == 20
    assert page.locator("#tree-figure .plot").first.bounding_box()["width"] > 900


def test_a_phone_shows_everything_and_a_swipe_on_a_figure_scrolls(browser, report):
    with opened(browser, report, 390, is_mobile=True, has_touch=True) as page:
        assert clipped(page) == [] and page.evaluate("document.documentElement.scrollWidth") == 390
        expect(page.locator("#answers-table").get_by_text("Too close to call").first).to_be_visible()
        page.locator("#tree-figure .textpoint text", has_text="known/7.txt").tap(force=True)
        expect(page.locator("#verdict")).to_contain_text("known/7.txt · ")
        touch = page.context.new_cdp_session(page)
        for figure in ("map", "strip", "tree"):
            page.locator(f"#{figure}-figure").evaluate("node => node.scrollIntoView({block: 'center'})")
            before = page.evaluate("scrollY")
            for kind, y in (("touchStart", 450), ("touchMove", 480), ("touchMove", 550), ("touchEnd", 0)):
                points = [{"x": 200, "y": y}] if y else []
                touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
            page.wait_for_function("before => scrollY < before", arg=before)


def test_fifty_five_authors_have_a_key_and_several_can_be_picked_out(browser, tmp_path):
    names = [f"Author {n:02}" for n in range(55)]
    commit(tmp_path, attributed([(f"{n}.txt", name, name, 0.9) for n, name in enumerate(names * 2)]))
    with opened(browser, write_report(str(tmp_path))) as page:
        key, plot = page.locator("#map-figure .legendtext"), page.locator("#map-figure .plot").first
        assert key.all_text_contents() == names
        assert key.last.bounding_box()["y"] < page.locator("#map-figure .nsewdrag").bounding_box()["y"]
        page.select_option("#map-choice", label=names[3])
        page.locator("#map-figure .legendtoggle").nth(54).click()
        expect(page.locator("#map-figure .annotation-text")).to_have_text([names[3], names[54]])
        traces, pointers = plot.evaluate("plot => [plot.data, plot.layout.annotations]")
        assert len({(trace["marker"]["color"], trace["marker"]["symbol"]) for trace in traces}) == 55
        assert pointers[0]["x"] in traces[3]["x"] and pointers[1]["y"] in traces[54]["y"]
        page.locator("#map-picked button").first.click()
        page.mouse.click(*point_at(page, page.locator("#tree-figure .textpoint text", has_text=names[9])))
        expect(page.locator("#map-figure .annotation-text")).to_have_text([names[9], names[54]])


def test_long_labels_fit_even_on_a_phone(browser, tmp_path):
    width = 390
    names = [f"Anne-Louise Germaine de Staël-Holstein, {'W' * 60} {n}" for n in range(12)]
    texts = [(f"{'Collected_Works_' * 12}{n}.txt", name, name, 0.9) for n, name in enumerate(names * 2)]
    commit(tmp_path, attributed([*texts, ("x" * 300, None, names[0], 0.9)]))
    commit(tmp_path, coauthored(["y" * 300], authors=names[:2]), "coauthors")
    with opened(browser, write_report(str(tmp_path)), width) as page:
        page.select_option("#map-choice", "3")
        svg = etree.fromstring(saved(page, page.locator("#tree-figure button")))
        assert f" {texts[0][0]} ({names[0]})" in svg.itertext()
        assert clipped(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def unlabelled(count, **options):
    return attributed([(f"{n}.txt", None, None, None) for n in range(count)], **options)


ONE_AUTHOR = [("a", "A", "A", None), ("b", "A", "A", None), ("c", None, "A", float("nan"))]
PARAGRAPH_SCORES = [
    {
        "task": "paragraphs-one-against-rest",
        "method": "chain",
        "author": author,
        "metric": "f",
        "value": 0.7,
        "n": 9,
    }
    for author in ("A", None)
]
SPARSE = {
    "one text": ("run", unlabelled(1), "No text has a known author", []),
    "no labels": ("run", unlabelled(4), "No text has a known author", ["map", "tree"]),
    "no labels or verdicts": ("run", unlabelled(4, methods=["kld-words"]), "No text has a known author", []),
    "one author": (
        "run",
        attributed(ONE_AUTHOR),
        "No author is named for c.",
        ["candidates", "map", "tree", "methods", "confusion"],
    ),
    "no verdicts": (
        "run",
        essays(["kld-words"]),
        "These are not verdicts",
        ["candidates", "methods", "confusion"],
    ),
    "none questioned": (
        "run",
        attributed([("a", "A", "B", None), ("b", "B", "A", None)]),
        "Every text has a label",
        ["candidates", "evidence"],
    ),
    "co-authors only": ("coauthors", coauthored("abcd"), "4 co-authored texts were divided", FIGURES[-3:]),
    "paragraph scores": (
        "evaluate-paragraphs",
        {"metrics": PARAGRAPH_SCORES},
        "only measure the methods",
        [],
    ),
}


@pytest.mark.parametrize("case", SPARSE)
def test_what_is_missing_is_left_out_or_explained(browser, tmp_path, case):
    command, tables, sentence, figures = SPARSE[case]
    commit(tmp_path, tables, command)
    with opened(browser, write_report(str(tmp_path))) as page:
        expect(page.locator("#answers")).to_contain_text(sentence)
        shown = page.locator("figure:visible").evaluate_all(
            "all => all.map(node => node.firstChild && node.id)"
        )
        assert shown == [f"{figure}-figure" for figure in figures]
        words = page.inner_text("main").split("To repeat this analysis")[0]
        assert not [word for word in ("undefined", "null", "NaN", "None", "[object") if word in words]
        targets = page.locator("a").evaluate_all(
            "all => all.map(link => !!document.querySelector(link.hash.split('=')[0]))"
        )
        assert all(targets)


def test_works_closed_chances_views_and_the_tippett_plot_are_shown(browser, tmp_path):
    tables = essays()
    for row in tables["verdicts"]:
        row["closed_probability"] = 0.937
    for row in tables["evidence"]:
        row["view"] = "frames"
    tables["work_verdicts"] = [{"work": SCRIPT, "texts": 12, "author": "Madison", "probability": 0.9}]
    ratios = {"verification": ("auc", "eer", "cllr"), "tippett": ("same -0.1", "same 0.0", "different 0.0")}
    tables["metrics"] += [
        {"task": task, "method": "whitened", "metric": metric, "value": 0.25, "n": 8}
        for task, metrics in ratios.items()
        for metric in metrics
    ]
    commit(tmp_path, tables)
    with opened(browser, write_report(str(tmp_path))) as page:
        expect(page.locator("#answers-table")).to_contain_text("93%")
        expect(page.locator("#verdict")).to_contain_text("If one of the candidates wrote it")
        expect(page.locator("#works-table tbody")).to_contain_text(SCRIPT)
        page.locator("#evidence-figure").scroll_into_view_if_needed()
        expect(page.locator("#evidence-figure")).to_contain_text("[phrase]")
        page.locator("#tippett-figure").scroll_into_view_if_needed()
        expect(page.locator("#tippett-figure .scatterlayer .trace")).to_have_count(2)
