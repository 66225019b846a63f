"""TEI: the reading text of the body, without the encoder's and the editor's additions."""

from stylo_spark.corpus.formats.markup import Element, Role, local_name, paragraphs, roles, words_in

_ROLES = roles(
    {
        Role.block: "p ab head sp lg div div1 div2 div3 div4 body item cell opener closer trailer epigraph "
        "salute signed dateline argument u",
        Role.dropped: "note speaker fw del surplus listApp figure formula code eg egXML gap "
        "desc metamark index interp interpGrp binaryObject",
        Role.dropped_block: "teiHeader facsimile sourceDoc standOff castList listBibl listPerson",
        Role.line: "l",
    }
)
_BREAKS = ("lb", "pb", "cb")
# Of alternative readings: what the editor takes the author to have meant.
_PREFERRED = ("corr", "reg", "expan", "lem", "add")
_AUTHORS_MATTER = ("preface", "prologue", "epilogue", "dedication")
_NOT_PROSE = (
    "notes",
    "footnotes",
    "endnotes",
    "editorial",
    "contents",
    "toc",
    "index",
    "titlepage",
    "imprint",
)


def fits(root: Element) -> bool:
    """Tells whether an XML document is TEI."""
    return local_name(root).lower().startswith("tei") or next(root.iter("{*}TEI"), None) is not None


def prose_of(root: Element) -> list[str]:
    """Gives a TEI document's paragraphs, with one reading wherever it offers several."""
    for choice in list(root.iter("{*}choice", "{*}subst", "{*}app")):
        _choose(choice)
    return paragraphs(root, _role)


def _choose(choice: Element) -> None:
    """Leaves one of the alternatives, without the indentation around it."""
    readings = _readings(choice)
    chosen = [child for child in readings if local_name(child) in _PREFERRED] or readings
    choice.text = None
    choice[:] = chosen[:1]
    for child in choice:
        child.tail = None


def _readings(choice: Element) -> list[Element]:
    """An editor may group the readings. Without a lemma, the first that has words is taken."""
    readings = [
        reading
        for child in choice
        if local_name(child) not in ("", "note", "wit", "witDetail")
        for reading in (_readings(child) if local_name(child) == "rdgGrp" else [child])
    ]
    return sorted(readings, key=lambda reading: not words_in(reading))


def _role(element: Element) -> Role | str:
    name, parent = local_name(element), element.getparent()
    if name in _BREAKS:
        return Role.joint if element.get("break") == "no" else "\n"
    if name == "stage":
        return " "
    if parent is not None and local_name(parent) in ("front", "back"):
        by_the_author = name in _AUTHORS_MATTER or element.get("type", "").lower() in _AUTHORS_MATTER
        return Role.block if by_the_author else Role.dropped_block
    if name.startswith("div") and element.get("type", "").lower() in _NOT_PROSE:
        return Role.dropped_block
    if name in ("ref", "ptr") and element.get("type", "").lower() in ("note", "noteanchor", "footnote"):
        return Role.dropped
    return _ROLES.get(name, Role.inline)
