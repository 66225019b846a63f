import pytest

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
OWN = (
    "The mill was built in 1790, and for a century it ground the corn of the whole valley, until the railway "
    "brought cheaper flour. One visitor put it so:"
)
END = "Nobody has said it better."
QUOTE = "The wheel was the largest that we had seen, and the noise of it could be heard for a mile."
STYLED, SET_IN, HANGING = (
    '<w:pStyle w:val="Zitat"/>',
    '<w:ind w:left="720"/>',
    '<w:ind w:left="720" w:hanging="720"/>',
)
STYLE = '<w:style w:styleId="Zitat"><w:name w:val="Quote"/></w:style>'
PAGE = '<w:p><w:r><w:br w:type="page"/></w:r></w:p>'
CITED = ["Ash, Z. (1999). Wheels and weirs of the north. Mill Press.", "Birch, Tom. Flour. Weir Books, n.d."]


def p(text, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>"


def ps(*texts):
    return "".join(map(p, texts))


@pytest.fixture
def essay(one, zipped):
    def essay(body):
        files = {
            "_rels/.rels": '<R><Relationship Type="x/officeDocument" Target="word/document.xml"/></R>',
            "word/document.xml": f"<w:document {W}><w:body>{body}</w:body></w:document>",
            "word/styles.xml": f"<w:styles {W}>{STYLE}</w:styles>",
        }
        return one("a.docx", zipped(files)).text.split("\n\n")

    return essay


@pytest.mark.parametrize(
    "cover",
    [
        f"<w:tbl><w:tr><w:tc>{ps('Student name', 'Zoë Ash', 'Tutor', 'T. Birch')}</w:tc></w:tr></w:tbl>",
        ps("Name: Zoë Ash", "Student ID: 1234", "Word count: 1,500"),
        ps("Zoë Ash", "Professor Birch", "History 101", "4 March 2014"),
        ps("Mills", "Zoë Ash", "Department of History, Valley University", "HIS 101: Water", "Spring term")
        + PAGE,
        ps("I declare that this essay is my own work, and that I have named all the sources which I used.")
        + ps("Zoë Ash")
        + PAGE,
        ps("Name: Zoë Ash", "Course: History")
        + ps(
            "Late submissions lose five marks for each day, unless an extension has been agreed "
            "with the office well before the deadline."
        )
        + PAGE,
    ],
)
def test_a_cover_sheet_is_dropped(essay, cover):
    assert essay(cover + ps("Mills", OWN, END)) == ["Mills", OWN, END]


@pytest.mark.parametrize("heading", ["References", "WORKS CITED", "5. Bibliography", "Literaturverzeichnis"])
def test_a_reference_list_is_dropped_and_an_appendix_kept(essay, heading):
    body = ps(OWN, heading, "Books") + "".join(p(each, HANGING) for each in CITED) + ps("Appendix", END)
    assert essay(body) == [OWN, "Appendix", END]


@pytest.mark.parametrize(
    ("quotation", "after"),
    [
        (p(QUOTE, STYLED), ""),
        (p(QUOTE, SET_IN) + p(f"{QUOTE} (Ash 45)", SET_IN), ""),
        (p(QUOTE, SET_IN), ps("References", *CITED)),
        (p("The wheel goes round,", STYLED) + p("The miller sleeps. (lines 3-4)", STYLED), ""),
    ],
)
def test_block_quotations_are_dropped(essay, quotation, after):
    assert essay(p(OWN) + quotation + p(END) + after) == [OWN, END]


@pytest.mark.parametrize(
    "paragraphs",
    [
        [("Chapter One", ""), (OWN, ""), (QUOTE, STYLED)],
        [(OWN * 300, ""), (QUOTE, STYLED)],
        [(OWN, ""), ("Dear Tom,", STYLED), (QUOTE, STYLED)],
        [(OWN, ""), ("The wheel goes round,", STYLED), ("The miller sleeps.", STYLED)],
        [("Mills", ""), (OWN, SET_IN), (f"{QUOTE} (Ash 45)", SET_IN)],
        [(OWN, ""), (QUOTE, SET_IN)],
        [(OWN, ""), ("Sources", ""), (OWN, "")],
        [
            ("Dr Birch came at six.", ""),
            ("“Dr Cole is late,” he said.", ""),
            ("Dr Cole came at ten.", ""),
            (OWN, ""),
        ],
        [("DR ASH", ""), ("Come in.", ""), ("PROFESSOR BIRCH", ""), (OWN, "")],
        [*[("A Tale", "")] * 20, ("WAKEFIELD 123", ""), ("DR ASH 140", ""), (OWN, "")],
        [("Why I Chose This University", ""), (OWN, "")],
    ],
)
def test_the_writers_own_paragraphs_stay(essay, paragraphs):
    assert essay("".join(p(*each) for each in paragraphs)) == [text for text, _ in paragraphs]


def test_odt_and_rtf_lose_the_same(one):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "text", "style")
    )
    texts = ["Name: Ash", "Course: History", OWN, QUOTE, END, "References", *CITED]
    body = "".join(
        f'<text:p text:style-name="{"Quotations" * (each == QUOTE)}">{each}</text:p>' for each in texts
    )
    odt = f'<office:document {spaces}><style:style style:name="Quotations"/>'
    odt += f"<office:body>{body}</office:body></office:document>"
    body = "".join(rf"\pard\plain\s{int(each == QUOTE)} {each}\par" for each in texts)
    rtf = rf"{{\rtf1{{\stylesheet{{\s0 Normal;}}{{\s1 Quote;}}}}{body}}}"
    assert one("a.fodt", odt).text == one("a.rtf", rtf).text == f"{OWN}\n\n{END}"
