"""A tree of elements to paragraphs. Each format says what part its elements play."""

import re
from collections.abc import Callable, Iterable
from enum import Enum, auto
from html.entities import html5
from typing import TypeAlias

from lxml import etree

Element: TypeAlias = etree._Element

_PARAGRAPH_END, _LINE_END = "\0", "\uffff"  # XML allows neither in text.
# This line end is kept, so that the word can be mended.
_FINAL_HYPHEN = re.compile(r"(?:[-\u2010¬⸗](?<=\w.)|\u00ad)[ \t]*\n\s*")


class Role(Enum):
    inline = auto()
    block = auto()
    line = auto()
    paragraph_mark = auto()  # Ends a paragraph, which may have begun before it.
    verbatim = auto()  # A block whose own line ends count.
    dropped = auto()
    dropped_block = auto()
    joint = auto()  # A break inside a word: the spaces around it go.


def roles(names: dict[Role, str]) -> dict[str, Role | str]:
    """Maps each tag to its role, given each role's tags separated by spaces."""
    return {name: role for role, several in names.items() for name in several.split()}


class _NoFiles(etree.Resolver):
    """libxml2 fetches a DTD despite load_dtd=False when ids are not collected, so it is given a blank one."""

    def resolve(self, url: str, public_id: str, context: object) -> object:
        return self.resolve_string(" ", context)


def parse_xml(data: bytes) -> Element:
    """Parses XML without opening any file or address that it names."""
    parser = etree.XMLParser(
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,  # Editions repeat ids, which would be an error.
    )
    parser.resolvers.add(_NoFiles())
    return etree.fromstring(data.lstrip(b" \t\r\n"), parser)


def local_name(element: Element) -> str:
    """Gives an element's tag without its namespace; "" for a comment or an entity."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def words_in(root: Element) -> int:
    """Counts the words in an element and all below it."""
    return len(" ".join(root.itertext()).split())


def paragraphs(root: Element, role_of: Callable[[Element], Role | str | list[str]]) -> list[str]:
    """Gathers the paragraphs below an element.

    `role_of` gives an element's role, or the text or the paragraphs that stand for it.
    """
    pieces: list[str] = []
    joining = False
    # A stack, since unclosed tags can nest deeper than Python recurses.
    pending: list[tuple[Element | str, bool]] = [(root, False)]
    while pending:
        item, verbatim = pending.pop()
        if isinstance(item, str):
            if joining and not (item := item.lstrip()):
                continue
            pieces.append(item.replace("\n\n", _PARAGRAPH_END).replace("\n", _LINE_END) if verbatim else item)
            joining = False
            continue
        if item.tail and item is not root:
            pending.append((item.tail, verbatim))
        role = role_of(item) if isinstance(item.tag, str) else _character(item)
        if isinstance(role, str):
            pending.append((role, False))
        elif isinstance(role, list):
            pieces.append(_PARAGRAPH_END.join(["", *role, ""]).replace("\n", _LINE_END))
        elif role is Role.dropped_block:
            pieces.append(_PARAGRAPH_END)
        elif role is Role.joint:
            joining = True
            pieces.append(pieces.pop().rstrip().rstrip("-¬") if pieces else "")
        elif role is not Role.dropped:
            inside = verbatim or role is Role.verbatim
            if role in (Role.line, Role.paragraph_mark):
                pending.append((_LINE_END if role is Role.line else _PARAGRAPH_END, False))
            elif role is not Role.inline:
                pieces.append(_PARAGRAPH_END)
                pending.append((_PARAGRAPH_END, False))
            pending.extend((child, inside) for child in reversed(item))
            if item.text:
                pending.append((item.text, inside))
    text = _FINAL_HYPHEN.sub(f"-{_LINE_END}", "".join(pieces))
    return list(filter(None, (tidy(each.split(_LINE_END)) for each in text.split(_PARAGRAPH_END))))


def _character(node: Element) -> str:
    """No declared entity is expanded. The names that everyone knows, such as &mdash;, are looked up."""
    return html5.get(str(node.text)[1:], "") if isinstance(node, etree._Entity) else ""


def tidy(lines: Iterable[str]) -> str:
    """Joins lines and evens out their spaces. Two line breaks in a row make a blank line."""
    stanzas = "\n".join(" ".join(line.replace("\u00ad", "").split()) for line in lines).split("\n\n")
    return "\n\n".join(filter(None, map(str.strip, stanzas)))
