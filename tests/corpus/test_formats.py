import random
import string

import pytest

from stylo_spark.corpus.formats.pages import BROKEN, Line, prose_of

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def paragraphs(item):
    return item.text.split("\n\n")


def test_html(one):
    page = """<!DOCTYPE html><html><head><title>Tab</title><style>p {margin: 0}</style></head>
    <body class="sidebar"><header>Site</header><nav>Menu</nav><!-- comment --><script>run()</script>
    <h1>Title</h1><p>One <i>wo</i>rd,
    caf&eacute;<a href="#n1">[1]</a> and <span class="pagenum">[12]</span>more.<p>Line<br>
    break<br><br>Gap</p><pre><code>x = 1</code></pre><pre>A verse
      and its fellow</pre><p hidden>Unseen</p><div class="footnote">A note</div><footer>©</footer>"""
    expected = ["Title", "One word, café and more.", "Line\nbreak", "Gap", "A verse\nand its fellow"]
    assert paragraphs(one("a.html", page)) == paragraphs(one("saved page", page)) == expected


def test_html_in_the_encoding_that_it_declares(one):
    words = "Все счастливые семьи похожи друг на друга."
    assert one("a.htm", f'<meta charset="windows-1251"><p>{words}'.encode("cp1251")).text == words


def test_unclosed_tags_lose_no_text(one):
    assert one("a.html", "<font>word " * 1000).text.split() == ["word"] * 1000
    deepest = one("a.html", "<font>word " * 5000)
    assert getattr(deepest, "reason", "") == "damaged" or len(deepest.text.split()) == 5000


def test_markdown(one):
    source = (
        "---\ntitle: Front\n---\n\n# Title {#top}\n\nSome *wrapped*\n[words](http://example.org)[^1] "
        "[see @key, p. 3] cost $5 and $6.\n\n```py\ncode()\n```\n\n$$x^2$$\n\n![Alt](a.png)\n\n"
        "- First\n- Second\n\n<!-- hidden -->\n\n[^1]: A note.\n"
    )
    assert paragraphs(one("a.md", source)) == [
        "Title",
        "Some wrapped words cost $5 and $6.",
        "First",
        "Second",
    ]


def test_markdown_that_opens_with_a_rule_keeps_its_prose(one):
    assert paragraphs(one("a.md", "---\n\nFirst words.\n\n---\n\nMore.")) == ["First words.", "More."]


def test_latex(one):
    source = r"""\documentclass{article} % preamble
    \title{Front} \newcommand{\ie}{that is} \newcommand{\term}[2]{\emph{#1}\label{#2}}
    \begin{document}\maketitle
    \section*{Title}\label{top}
    A caf\'e---\ie, ``50\% \term{warm}{key}''\footnote{A note.}\citep[p.~3]{key} % comment
    and \href{http://example.org/a%20b}{linked}$x^2$.

    \begin{verbatim} { % \end{verbatim}
    \begin{figure}\caption{Picture}\end{figure}
    \begin{equation}y\end{equation}
    \begin{itemize}\item First\verb|%| \item Second\end{itemize}
    \end{document} After"""
    expected = ["Title", "A café—that is, “50% warm” and linked.", "First", "Second"]
    assert paragraphs(one("a.tex", source)) == expected
    assert one("a.tex", source[:300]).reason == "damaged"


def test_latex_marks_inside_long_prose_keep_their_meaning(one):
    source = (
        r"It was a fa\c cade of the miller's own -- or so they said, ``in the end''~at \emph a last?` pass"
    )
    expected = "It was a façade of the miller's own – or so they said, “in the end” at a last¿ pass"
    assert one("a.tex", source).text == expected


def test_a_latex_macro_that_calls_itself_ends(one):
    source = r"\newcommand{\x}{\x\x\x\x\x\x\x\x\x %s}\begin{document}Before \x after\end{document}"
    assert one("a.tex", source % ("{}" * 20 + " " * 1500)).text == "Before after"


def tei(body, doctype=""):
    return (
        f'<?xml version="1.0"?>{doctype}<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader>Header</teiHeader>'
        '<text><front><titlePage>Printer</titlePage><div type="preface"><p>Preface.</p></div></front>'
        f"<body>{body}</body><back><div>Adverts</div></back></text></TEI>"
    )


def test_tei(one):
    body = """<p>One<note>Note</note> bro-
      <lb break="no"/>ken <choice> <sic>wrod</sic> <corr>word</corr> </choice>,<pb/><fw>12</fw><del>not</del>
      <app><lem>here</lem><rdg>there</rdg></app>.</p>
      <sp><speaker>Ash</speaker><stage>Aside</stage> <l>A line</l> <l>and another</l></sp>"""
    assert paragraphs(one("a.xml", tei(body))) == [
        "Preface.",
        "One broken word, here.",
        "A line\nand another",
    ]


def test_tei_readings_and_careless_ids(one):
    body = """<p xml:id="1">One <app><rdg/><rdg>two</rdg><rdg>too</rdg></app></p>
      <p xml:id="1"><app><rdg>tree</rdg><rdgGrp><rdg>free</rdg><lem>three</lem></rdgGrp></app></p>"""
    assert paragraphs(one("a.xml", tei(body)))[1:] == ["One two", "three"]


def test_jats(one):
    cite = '<xref ref-type="bibr">1</xref>'
    article = f"""<article><front><article-meta><contrib>Ash</contrib><abstract><p>Short.</p></abstract>
    </article-meta></front><body><sec><label>1</label><title>Mills</title><p>Wheels <italic>turn</italic>
    [{cite}, {cite}]<fn><p>Note</p></fn>, slowly{cite}.</p>
    <fig><caption><p>Picture</p></caption></fig></sec></body>
    <back><ref-list>Cited</ref-list></back><sub-article><body><p>Review</p></body></sub-article></article>"""
    expected = ["Short.", "Mills", "Wheels turn, slowly."]
    assert paragraphs(one("a.nxml", article)) == paragraphs(one("a.xml", article)) == expected


def test_subtitles(one):
    srt = (
        "1\n00:00:01,000 --> 00:00:02,000\n{\\an8}<i>ASH: One</i>\n\n- two [a bell]\n"
        "2\n0:00:02.5 --> 0:00:03.5 X1:4\n1984\n\n3\n00:00:09,000 --> 00:00:10,000\nSalt & flour\n"
    )
    vtt = (
        "WEBVTT\n\nNOTE A remark\n\nfirst\n00:01.000 --> 00:02.000 line:0\n<v Ash>One\ntwo\n\n"
        "00:02.000 --> 00:03.000\ntwo\n<00:02.500><c>1984</c>\n\n00:09.000 --> 00:10.000\nSalt &amp; flour\n"
    )
    assert one("a.srt", srt).text == one("a.vtt", vtt).text == "One\ntwo\n1984\n\nSalt & flour"
    assert one("a.srt", "No cues.").reason == "damaged"


@pytest.mark.parametrize(
    "times",
    [
        "00:00:02 --> 00:00:03",
        "00:00:02:000 --> 00:00:03:000",
        "00:00:02,000 -> 00:00:03,000",
        "00: 00: 02,000-->00: 00: 03,000",
        "0:2.0 --> 0:3.0",
        "00:00:02,000 -->",
        "00:00:0x,000 --> 00:00:03,000",
    ],
)
@pytest.mark.parametrize("head", ["", "WEBVTT\n\n"])
def test_a_cue_with_mistyped_times_is_kept(one, head, times):
    cues = f"1\n00:00:01.000 --> 00:00:02.000\nOne\n\n2\n{times}\nTwo\n\n3\n00:00:03.000 --> 00:00:04.000\n3"
    assert one("a.srt", head + cues).text == "One\nTwo\n3"


@pytest.mark.parametrize(
    "doctype",
    ['SYSTEM "{}"', 'PUBLIC "-//TEI//EN" "http://127.0.0.1:1/tei.dtd"', '[<!ENTITY % all SYSTEM "{}">%all;]'],
)
def test_no_dtd_is_opened(one, write, doctype):
    dtd = write({"a.dtd": "This would not parse. <"}) / "a.dtd"
    source = tei("<p>One&mdash;two</p>", f"<!DOCTYPE TEI {doctype.format(dtd)}>")
    assert paragraphs(one("a.xml", source))[1:] == ["One—two"]


def test_xml_entities_are_not_resolved(one, write):
    other = write({"other.txt": "OUTSIDE"}) / "other.txt"
    doctype = f'<!DOCTYPE TEI [<!ENTITY a SYSTEM "{other.as_uri()}"><!ENTITY b "INSIDE"><!ENTITY mdash "x">]>'
    assert paragraphs(one("a.xml", tei("<p>One&a;&b;&mdash;two</p>", doctype)))[1:] == ["One—two"]


def test_other_and_truncated_xml(one):
    assert one("a.xml", "<catalogue>Books</catalogue>").reason == "unsupported"
    assert one("a.xml", tei("<p>Words</p>")[:-20]).reason == "damaged"


@pytest.fixture
def docx(zipped):
    def docx(body, more=()):
        return zipped(
            {
                "_rels/.rels": '<R><Relationship Type="x/officeDocument" Target="/word/document2.xml"/></R>',
                "word/document2.xml": f"<w:document {W}><w:body>{body}</w:body></w:document>",
                "word/styles.xml": f'<w:styles {W}><w:style w:styleId="V1">'
                '<w:name w:val="toc 1"/></w:style>'
                '<w:style w:styleId="H1"><w:rPr><w:vanish/></w:rPr></w:style>'
                '<w:style w:styleId="H2"><w:basedOn w:val="H1"/></w:style></w:styles>',
                "word/footnotes.xml": f"<w:footnotes {W}><w:t>A note</w:t></w:footnotes>",
            }
            | dict(more)
        )

    return docx


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr>\n <w:t>{text}</w:t></w:r>\n"


def test_docx_reads_as_if_changes_were_accepted(one, docx):
    body = f"""<w:p><w:pPr><w:pStyle w:val="V1"/></w:pPr>{run("Contents")}</w:p>
    <w:p>{run("One wo")}{run("rd ")}<w:del><w:r><w:delText>out </w:delText></w:r></w:del>
      <w:ins>{run("in")}</w:ins>
      <w:moveFrom>{run("moved")}</w:moveFrom>{run("hidden", "<w:vanish/>")}
      <w:r><w:instrText>PAGE</w:instrText><w:tab/></w:r><w:hyperlink>{run("link")}</w:hyperlink></w:p>
    <w:p><w:pPr><w:rPr><w:del/></w:rPr></w:pPr>{run("Two ")}</w:p><w:p>{run("joined")}</w:p>
    <w:tbl><w:tr><w:tc><w:p>{run("Cell")}</w:p></w:tc></w:tr></w:tbl>"""
    assert paragraphs(one("a.docx", docx(body))) == ["One word in link", "Two joined", "Cell"]


def test_docx_drops_placeholders_and_what_a_style_hides(one, docx):
    body = f"""<w:p>{run("One ")}{run("hidden", '<w:rStyle w:val="H2"/>')}
    <w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{run("Click here")}</w:sdtContent></w:sdt></w:p>
    <w:p><w:pPr><w:pStyle w:val="H1"/></w:pPr>{run("hidden")}{run("Two", '<w:vanish w:val="0"/>')}</w:p>"""
    assert paragraphs(one("a.docx", docx(body))) == ["One", "Two"]


@pytest.mark.parametrize(
    ("name", "chunk"),
    [
        ("c.html", "<b>One</b><p>Two</p>"),
        ("c.mht", "MIME-Version: 1.0\nContent-Type: text/html\n\n<p>One</p><p>Two</p>"),
        ("c.rtf", r"{\rtf1 One\par Two}"),
        ("c.txt", "One\r\nTwo"),
    ],
)
def test_docx_with_its_body_in_another_format(one, docx, name, chunk):
    links = f'<R><Relationship Id="c" Target="/word/{name}"/></R>'
    more = {"word/_rels/document2.xml.rels": links, f"word/{name}": chunk}
    body = f'<w:altChunk xmlns:r="r" r:id="c"/><w:p>{run("Three")}</w:p>'
    assert paragraphs(one("a.docx", docx(body, more))) == ["One", "Two", "Three"]


def test_unreadable_docx(one, docx):
    assert one("a.docx", docx("")[:-30]).reason == "damaged"
    assert one("a.docx", docx("<w:p/>")).reason == "empty"
    assert one("a.docx", docx(" " * 2**21), max_text_mb=1).reason == "too-large"
    assert one("a.docx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le")).reason == "encrypted"


def epub_files(more=()):
    pages = {
        "z first.xhtml": "<p>First.</p><aside epub:type='footnote'>A note</aside>",
        "copyright.xhtml": "<p>All rights reserved</p>",
        "a.xhtml": "<section epub:type='imprint'><p>Publisher</p></section><p>Second<a id='x'/>.</p>",
        "b.xhtml": "<p>Contents</p>",
    } | dict(more)
    items = "".join(f'<item id="i{i}" href="{name.replace(" ", "%20")}"/>' for i, name in enumerate(pages))
    spine = "".join(f'<itemref idref="i{i}"/>' for i in range(len(pages)))
    return {
        "META-INF/container.xml": '<container><rootfile full-path="OPS/book.opf"/></container>',
        "OPS/book.opf": f'<package>{items}{spine}<reference type="toc" href="b.xhtml"/></package>',
    } | {
        f"OPS/{name}": f'<?xml version="1.0"?><html><head><title/></head><body>{body}</body></html>'
        for name, body in pages.items()
    }


def test_epub_follows_the_spine_and_drops_the_publishers_pages(one, zipped):
    assert paragraphs(one("a.epub", zipped(epub_files()))) == ["First.", "Second."]


def test_epub_pages_are_judged_by_what_they_hold(one, zipped):
    poem = "The wheel goes round from dawn to dark, and the miller sleeps. " * 3
    more = {
        "02_Taking_Cover.xhtml": "<p>We ran for the trees.</p>",
        "Mill_cover.xhtml": "<p>The Mill</p>",
        "part7.xhtml": "<p>The Mill</p><p>© 2011 Zoë Ash</p><p>ISBN 0-00</p>",
        "part8.xhtml": f"<p>{poem}</p><p>© 2011. All rights reserved.</p>",
    }
    assert paragraphs(one("a.epub", zipped(epub_files(more))))[2:4] == ["We ran for the trees.", poem.strip()]


def test_epub_with_drm_and_with_obfuscated_fonts(one, zipped):
    def locking(path):
        listing = f'<encryption><CipherReference URI="{path}"/></encryption>'
        return one("a.epub", zipped(epub_files() | {"META-INF/encryption.xml": listing}))

    assert locking("OPS/a.xhtml").reason == "encrypted"
    assert locking("OPS/font.otf").text.startswith("First.")


def pdf(pages, trailer=""):
    """Each page is a list of (x, y, size, font, text)."""
    fonts = "".join(
        f"/{name} <</Type/Font/Subtype/Type1/BaseFont/{name}>>" for name in ("Helvetica", "Courier")
    )
    kids = " ".join(f"{3 + 2 * i} 0 R" for i in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for page in pages:
        drawn = "\n".join(
            f"BT /{font} {size} Tf {x} {y} Td ({text}) Tj ET" for x, y, size, font, text in page
        )
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources<</Font<<{fonts}>>>>"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(drawn)}>>\nstream\n{drawn}\nendstream",
        ]
    file, index = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        index += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{body}\nendobj\n"
    size = len(objects) + 1
    index += f"trailer <</Size {size}/Root 1 0 R{trailer}>>"
    return f"{file}xref\n0 {size}\n{index}\nstartxref\n{len(file)}\n%%EOF"


def printed_page(number, lines, extra=()):
    body = [
        (72 + 20 * line.startswith(">"), 700 - 12 * i, 10, "Helvetica", line.lstrip(">"))
        for i, line in enumerate(lines)
    ]
    return [
        (72, 760, 10, "Helvetica", f"The Mill {number}"),
        *body,
        *extra,
        (300, 40, 10, "Helvetica", str(number)),
    ]


def test_pdf(one):
    extra = [(72, 600, 10, "Courier", "code = 1"), (72, 80, 8, "Helvetica", "1 A footnote.")]
    first = [
        "The well-known miller had \\256ve sons, all of them in-",
        "dustrious, and each of them was as well-",
    ]
    pages = [
        printed_page(1, [*first, "known as he was in the town and in the surround-"], extra),
        printed_page(
            2, ["ing country, wherever corn was grown or sold.", ">A new paragraph begins here and runs on"]
        ),
        printed_page(3, ["to the last page, where it comes at length to", "its end."]),
    ]
    assert paragraphs(one("a.pdf", pdf(pages))) == [
        "The well-known miller had five sons, all of them industrious, and each of them was as well-known "
        "as he was in the town and in the surrounding country, wherever corn was grown or sold.",
        "A new paragraph begins here and runs on to the last page, where it comes at length to its end.",
    ]


LINES = [
    "The miller came down to the river before",
    "the sun was up, and stood for a long time",
    "looking at the water, which had risen in",
    "the night and was now over the second step",
    "of the landing, where his father had once",
    "tied the boat that none of them could row,",
    "and he thought that it would be as well to",
    "open the sluice before anyone else awoke",
    "and told him what he ought to have done.",
]


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_pdf_columns_that_are_drawn_row_by_row(one, columns):
    rows = -(-len(LINES) // columns)
    drawn = [
        (20 + 190 * (i // rows), 700 - 10 * (i % rows), 8, "Helvetica", line) for i, line in enumerate(LINES)
    ]
    assert (
        one("a.pdf", pdf([sorted(drawn, key=lambda line: -line[1])])).text.split() == " ".join(LINES).split()
    )


def test_pdf_accents_join_the_letters_that_they_are_drawn_over(one):
    page = [
        (72, 700, 10, "Helvetica", r"Die M)] TJ [-110(\310)443(uhle, caf)(e)445(\302)-112( au lait, a ^ b")
    ]
    file = pdf([page]).replace("Td (", "Td[(").replace(") Tj", ")]TJ")
    assert one("a.pdf", file).text == "Die Mühle, café au lait, a ^ b"


def test_a_pdfs_reference_list_is_dropped_and_what_follows_is_kept(one):
    cited = ["References", "Ash, Z. 1999. Wheels and", "weirs. Mill Press.", "Birch, T. (2004). Flour."]
    assert one("a.pdf", pdf([printed_page(1, [*LINES, *cited, "Appendix", "More."])])).text.endswith(
        ("done. Appendix More.", "done.\n\nAppendix More.")
    )
    assert "References" in one("a.pdf", pdf([printed_page(1, ["References", *LINES])])).text


@pytest.mark.parametrize("seed", range(5))
def test_a_pdf_whose_fonts_give_other_letters_is_refused(one, seed):
    letters = string.ascii_lowercase
    wrong = str.maketrans(letters, "".join(random.Random(seed).sample(letters, 26)))
    assert one("a.pdf", pdf([printed_page(1, [line.translate(wrong) for line in LINES])])).reason == "scanned"


def test_unreadable_pdf(one):
    pages = [printed_page(1, ["Words."])]
    lock = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>"
    assert one("a.pdf", pdf(pages, lock)).reason == "encrypted"
    assert one("a.pdf", pdf(pages)[:-200]).reason == "damaged"
    scan = one("a.pdf", pdf([[], []]))
    assert scan.reason == "scanned"
    assert "OCR" in scan.detail


def test_a_drop_capital_rejoins_its_word_and_a_typescript_is_not_code():
    page = [
        Line(f"he wheel turned all day and all night for{BROKEN}", 100, 400, 700, 10, True),
        Line("ever, or so it seemed to us.", 100, 300, 688, 10, True),
        Line("T", 72, 98, 688, 30, True),
    ]
    assert prose_of([page]) == ["The wheel turned all day and all night forever, or so it seemed to us."]


@pytest.mark.parametrize(("limit", "value"), [("max_memory_mb", 500), ("max_seconds", 0.05)])
def test_a_small_file_that_costs_too_much_is_rejected(one, docx, limit, value):
    reject = one("costly.docx", docx("<w:p/>" * 8_000_000), **{limit: value})
    assert reject.reason == "too-large" and f"input.{limit}" in reject.detail
    assert one("next.docx", docx("<w:p><w:r><w:t>Words.</w:t></w:r></w:p>")).text == "Words."
