"""A forum's page: many short posts by many authors, most of them declined."""

import pytest
from lxml import etree
from playwright.sync_api import expect

from stylo_spark.cli.paragraph_summary import summarise_hands
from stylo_spark.cli.summary import summarise
from stylo_spark.configuration import read_settings
from stylo_spark.report import texts, write_report
from stylo_spark.store.results import committed
from tests.report.browsing import clipped, column, opened, point_at, saved, saved_rows
from tests.report.outputs import attributed, commit, grouped, handed, varied

LONG = "Anne-Louise Germaine de Staël-Holstein, " * 3 + "the younger"
AUTHORS = [LONG, *(f"user{n}" for n in range(1, 30))]
NAMED, SHORT = ["post10", "post25", "post40"], "post3"


def forum():
    """Of 90 labelled posts, 9 are named rightly and 1 wrongly. Of 45 questioned ones, 3 are named."""
    posts = [(f"known{n}", name, name, 0.9 if n < 9 else 0.3) for n, name in enumerate(AUTHORS * 3)]
    posts[-1] = ("known89", "user29", "user1", 0.95)
    posts += [(f"post{n}", None, LONG, 0.9 if f"post{n}" in NAMED else 0.2) for n in range(45)]
    tables = attributed(posts, ["whitened"])
    short = {"reason": "too short: no telling", "probability": 0.999, "closed_probability": 0.999}
    tables["verdicts"][93] |= short
    for row in tables["documents"]:
        row["language"] = "en" if row["author"] in ("user3", "user4") else "nl"
    tables["verdicts"][-1] |= {"reason": "another kind of text: add some", "lacking": ["user4", "user3"]}
    tables["work_verdicts"] = [short | {"work": "thread", "texts": 2, "best_author": LONG}]
    tables["robustness"] = [
        row | {"doc_id": f"post{n}"} for row in varied()["robustness"][:3] for n in range(45)
    ]
    return grouped(tables, {1: ["post5", "post6"], 2: ["post1", "post11"], 12: ["post7", "post8"]})


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    commit(out, handed(), "hands", read_settings(None, {"paragraphs.hands": 2}))
    commit(out, forum())
    return str(out)


@pytest.fixture(scope="module")
def page(browser, out):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(texts, "TEXTS", 10)
        patch.setattr(texts, "QUESTIONED", 5)
        report = write_report(out)
    with opened(browser, report) as page:
        yield page


def test_the_error_is_given_among_the_named(page):
    for place in ("#answers", ".card"):
        expect(page.locator(place)).to_contain_text("Of the 10 named, 1 (10%) got the wrong author.")


def test_the_named_lead_and_each_kind_can_be_chosen(page):
    answers = page.locator("#answers-table")
    assert column(page, "answers")[:4] == [*NAMED, "post0"]
    for choice, first in (("Named (3)", NAMED), ("Suspect labels (1)", ["known89"])):
        answers.get_by_label("Show").select_option(label=choice)
        assert column(page, "answers") == first
    assert column(page, "answers", 2) == ["user1; labelled user29"]
    answers.get_by_label("Show").select_option(label="Declined (42)")
    assert len(saved_rows(page, answers.get_by_text("Save as CSV"))) == 1 + 42
    answers.get_by_label("Show").select_option(label="Questioned texts (45)")
    answers.get_by_role("searchbox").fill("named")
    assert column(page, "answers") == NAMED
    answers.get_by_role("searchbox").fill("")
    assert page.locator("#labelled-table option").all_text_contents()[1:] == [
        "Named (10)",
        "Declined (80)",
        "Suspect labels (1)",
    ]


def test_a_text_that_is_too_short_has_no_chance(page):
    answers = page.locator("#answers-table")
    answers.get_by_role("button", name="Chance of authorship").click()
    assert column(page, "answers")[:3] == NAMED
    last = saved_rows(page, answers.get_by_text("Save as CSV"))[-1]
    assert (last[0], last[2]) == (SHORT, "") and "0.999" not in last
    page.select_option("#text-choice", label=SHORT)
    for place in ("#verdict", "#works-table tbody"):
        expect(page.locator(place)).to_contain_text("Too short")
        assert "%" not in page.inner_text(place)


def test_a_filter_prefers_the_whole_phrase(page):
    page.get_by_text("Each text's group").click()
    for table, typed, expected in (
        ("members", "Group 1", ["post5", "post6"]),
        ("members", "post1 (", []),
        ("members", "12 grou", ["post7", "post8"]),
        ("answers", "post1", ["post1"]),
    ):
        page.locator(f"#{table}-table").get_by_role("searchbox").fill(typed)
        assert column(page, table) == expected
        page.locator(f"#{table}-table").get_by_role("searchbox").fill("")


def test_emptying_the_search_keeps_the_text(page):
    page.fill("#text-search", "known77")
    for _ in "known77":
        page.keyboard.press("Backspace")
    for typed in ("no such text", ""):
        page.fill("#text-search", typed)
    assert page.inner_text("#verdict").startswith("known77 · ")
    assert page.inner_text("#text-choice :checked") == "known77 (user17)"


def test_the_focus_follows_a_link_and_outlasts_the_last_page(page):
    answers = page.locator("#answers-table")
    answers.get_by_role("link", name="post25").press("Enter")
    expect(page.locator("#verdict")).to_contain_text("post25 · ")
    page.keyboard.press("Tab")
    expect(page.locator("#text-choice")).to_be_focused()
    answers.get_by_role("button", name="Next").focus()
    for _ in range(3):
        page.keyboard.press("Enter")
    expect(answers.get_by_role("status")).to_have_text("41–45 of 45")
    expect(answers.get_by_role("button", name="Next")).to_be_focused()


@pytest.mark.parametrize("figure", ["map", "tree", "robustness"])
def test_a_figure_is_read_by_keyboard(page, figure):
    page.select_option("#tree-choice", "texts")
    page.focus(f"#{figure}-choice")
    for key in ("Tab", "End", "ArrowUp"):
        page.keyboard.press(key)
    text = page.inner_text(f"#{figure}-figure [role=status]").split()[0].rstrip(":")
    label = page.locator(f"#{figure}-figure .hovertext")
    expect(label).to_contain_text(text)
    expect(label).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_contain_text(f"{text} · ")
    expect(page.locator("#text")).to_be_focused()


def test_every_name_in_the_tree_has_its_detail(page):
    page.select_option("#tree-choice", "texts")
    names = page.locator("#tree-figure .textpoint text")
    assert names.count() == page.locator("#text-choice option").count() == 135
    page.mouse.click(*point_at(page, names.filter(has_text="known50 ")))
    expect(page.locator("#verdict")).to_contain_text("known50 · ")


def test_another_kind_is_described_with_the_candidates_who_lack_it(page):
    cells = page.locator("#kinds-table td").all_text_contents()
    assert cells == ["Dutch", "1", LONG, "user3, user4"]
    page.select_option("#text-choice", label="post44")
    card = page.inner_text("#verdict")
    assert "It is in Dutch. Of the labelled texts, it is most like known0 (" in card
    assert "no text of this kind include user4, user3." in card


def test_a_number_of_hands_that_was_given_is_no_finding(page):
    answers = page.inner_text("#answers")
    assert "2 were treated as the work of 2 hands. That number was given with --hands" in answers
    assert "Hands, as given" in answers and "as the work of more" not in answers


def test_saved_figures_have_whole_names(page):
    page.select_option("#text-choice", label="post10")
    page.select_option("#map-choice", "0")
    for figure in ("map", "candidates", "evidence", "confusion"):
        words = list(etree.fromstring(saved(page, page.locator(f"#{figure}-figure button"))).itertext())
        assert LONG in words and not [word for word in words if "…" in word], figure


def test_a_phone_shows_every_section_and_a_legible_matrix(page):
    page.set_viewport_size({"width": 390, "height": 900})
    expect(page.locator("#confusion-note")).to_contain_text("most often mistaken. The saved figure has 30.")
    names = page.locator("#confusion-figure .ytick text")
    assert "user29" in names.all_text_contents()
    assert names.first.evaluate("name => parseFloat(getComputedStyle(name).fontSize)") >= 11
    assert not [part for part in clipped(page) if part.startswith("confusion")]
    for link in page.locator("nav a").all():
        expect(link).to_be_in_viewport(ratio=1)
    page.get_by_role("link", name="Accuracy", exact=True).click()
    bar, heading = (page.locator(each).bounding_box() for each in ("nav", "#accuracy h2"))
    assert heading["y"] >= bar["y"] + bar["height"]
    page.set_viewport_size({"width": 1100, "height": 900})


def test_the_terminal_says_the_same(out, capsys):
    summarise(committed(out, "run"))
    summarise_hands(committed(out, "hands"))
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert [line.split()[0] for line in lines[3:6]] == NAMED
    assert {"named wrongly 1 10.0% 1.1%", "declined 80 88.9%", f"nl 1 {LONG} user3, user4"} <= set(lines)
    assert not [line for line in lines if "over 99%" in line]
    assert "Hands (their number was given with --hands, and is not a finding)" in lines
