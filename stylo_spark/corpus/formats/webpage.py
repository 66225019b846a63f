"""An HTML file: of a web page, the article that trafilatura finds in it; of a book, the whole."""

import re
from itertools import groupby

from lxml import etree

from stylo_spark.corpus.decoding import decode
from stylo_spark.corpus.formats.html import parse_html, tree_paragraphs
from stylo_spark.corpus.formats.markup import Element, words_in
from stylo_spark.corpus.records import BOOK_WORDS, Extracted
from stylo_spark.settings import Input

# Classes and ids of what surrounds an article. A name may go on, as in "comments-area".
_NAME = r"(?:^|\s)(?:(?:site|page|post|article|entry|user|blog)[-_]?)?(?:{})(?:[\s_-]|$|(?-i:[A-Z]))"
_COMMENTS = re.compile(_NAME.format(r"comments?(?:list)?(?!-(?:open|closed|on|off|enabled)\b)|disqus"), re.I)
_FURNITURE = re.compile(_NAME.format("cookies?|consent|gdpr|footer|related|newsletter|share|sharing"), re.I)
_LEADS_AWAY = "@href and not(starts-with(@href, '#'))"
# A book has links too, but to its own chapters, or within a sentence.
_SIGNS_OF_A_SITE = (
    "//aside|//form|//article|//main"
    f"|//a[{_LEADS_AWAY} and not(../text()[string-length(normalize-space()) > 3])]"
)
# Menus, teasers and notices are shorter.
_PROSE_WORDS = 30
_ENDS = 40  # So many letters at either end identify a paragraph.


def read(data: bytes, settings: Input) -> Extracted:
    """Extracts the prose of a web page, without the site's navigation."""
    markup, encoding = decode(data, settings)
    root = parse_html(markup)
    of_a_site = bool(root.xpath(_SIGNS_OF_A_SITE))
    etree.strip_elements(root, "script", "style", "title", with_tail=False)
    words = words_in(root)
    _remove_furniture(root)
    found = tree_paragraphs(root)
    # Beside a book, what else a page has hardly counts, and a chapter that is missed would.
    if of_a_site and sum(len(each.split()) for each in found) < BOOK_WORDS:
        article = _article(root, found)
        # Where it misses much of the prose, it has taken a part for the whole.
        if _prose_words(article) > 2 / 3 * _prose_words(found):
            found = article
    return Extracted(found, encoding, words)


def _remove_furniture(root: Element) -> None:
    """What holds the page's heading or most of its paragraphs is no furniture, whatever it is called."""
    headed = {above for each in root.iter("body", "h1", "main") for above in (each, *each.iterancestors())}

    def named(names: re.Pattern[str]) -> list[Element]:
        marked = (each for each in root.xpath("//*[@class or @id]") if each not in headed)
        return [each for each in marked if names.search(_names(each))]

    # Only comments can be longer than the article.
    for element in named(_COMMENTS):
        element.clear(keep_tail=True)
    everything = _paragraph_words(root)
    for element in named(_FURNITURE):
        if _paragraph_words(element) <= max(_PROSE_WORDS, 0.8 * everything):
            element.clear(keep_tail=True)
    for element in root.xpath("//aside|//header|//form|//*[contains(@class, 'sidebar') or @id='sidebar']"):
        share = 0.5 if element in headed or element.find(".//article") is not None else 0.9
        if element.tag != "body" and _paragraph_words(element) > max(_PROSE_WORDS, share * everything):
            element.tag = "div"
            element.attrib.clear()


def _names(element: Element) -> str:
    """Converters make a section's id from its heading, and "Related work" is the author's."""
    name, heading = element.get("id", ""), next(element.iter("h2", "h3", "h4"), None)
    if (
        "-" in name
        and heading is not None
        and _letters("".join(heading.itertext())).lower() == _letters(name)
    ):
        name = ""
    return f"{element.get('class', '')} {name}"


def _article(root: Element, found: list[str]) -> list[str]:
    """trafilatura only chooses among our paragraphs, since it keeps page numbers, notes' marks and code."""
    import trafilatura

    _join_chapters(root)
    markup = etree.tostring(root, method="html", encoding="unicode")
    lines = list(map(_letters, (trafilatura.extract(markup, include_comments=False) or "").split("\n")))
    starts, ends = {line[:_ENDS] for line in lines if line}, {line[-_ENDS:] for line in lines if line}
    chosen = [
        any(
            line[:_ENDS] in starts or line[-_ENDS:] in ends
            for line in map(_letters, [each, *each.split("\n")])
        )
        for each in found
    ]
    # Prose that lies between two of the article's paragraphs is the article's.
    long = [at for at, each in enumerate(found) if _prose_words([each])]
    sure = [at for at in long if chosen[at]]
    between = {at for at in long if sure and sure[0] < at < sure[-1]}
    return [each for at, each in enumerate(found) if chosen[at] or at in between]


def _join_chapters(root: Element) -> None:
    """trafilatura takes only the first of several like sections. A teaser has a link, and a chapter none."""
    for parent in list(root.iter(etree.Element)):
        for _, alike in groupby(list(parent), lambda each: (each.tag, each.get("class"))):
            first, *others = alike
            for other in others if first.tag in ("article", "section", "div") else ():
                if other.find("p") is not None and not other.xpath(f".//a[{_LEADS_AWAY}]"):
                    first.extend(list(other))


def _letters(text: str) -> str:
    return re.sub(r"[\W\d_]+", "", text)


def _paragraph_words(element: Element) -> int:
    return sum(map(words_in, element.iter("p")))


def _prose_words(found: list[str]) -> int:
    return sum(words for each in found if (words := len(each.split())) >= _PROSE_WORDS)
