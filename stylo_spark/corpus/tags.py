"""HTML's tags and entities, where they have strayed into a row or a plain text."""

import re
from html import unescape
from html.entities import html5

_BLOCKS = "html|body|article|section|div|p|h[1-6]|blockquote|pre|center|table|tr|td|th|[uod]l|li|d[td]|hr"
_INLINE = "[abiusq]|em|strong|span|font|small|big|su[bp]|sc|strike|cite|abbr|code|tt|img|tbody|thead|o:p|wbr"
# Only known names with real attributes, so that "a <b and c> d" and "<ash@example.org>" stay.
_REST = r"""(?:\s+[\w:-]+\s*=\s*(?:"[^"<>]*"|'[^'<>]*'|[^\s<>]+)(?:\s+[\w-]+(?=[\s>]))?)*+\s*/?>"""
TAG = re.compile(rf"</?(?:({_BLOCKS})|(br)|{_INLINE}){_REST}(?(2)\n?)|<!--[^<>]*-->", re.I)
_ENTITY = re.compile(r"&(?:amp;)?(#\d{1,7};|#[xX][\da-fA-F]{1,6};|[a-zA-Z][a-zA-Z\d]{1,30};)")
HTML_OPENING = re.compile(
    rf"\s*(?:<!--.{{0,500}}?-->\s*)*+<(?:!doctype\s+html|(?:{_BLOCKS}|head|meta|title)[\s>])", re.I | re.S
)


def without_tags(text: str) -> str:
    """Removes HTML tags from a text, and decodes its entities."""
    if "<" in text:
        if HTML_OPENING.match(text):
            from stylo_spark.corpus.formats.html import html_paragraphs

            return "\n\n".join(html_paragraphs(text))
        text = TAG.sub(lambda tag: "\n\n" if tag[1] else "\n" if tag[2] else "", text)
    return _ENTITY.sub(_character, text) if "&" in text else text


def _character(entity: re.Match[str]) -> str:
    if entity[1].startswith("#"):
        return unescape(f"&{entity[1]}")
    return html5.get(entity[1]) or entity[0].replace("&amp;", "&")
