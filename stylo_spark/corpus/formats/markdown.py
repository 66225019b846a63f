"""Markdown, by markdown-it, with the front matter, notes and citations of pandoc and R Markdown."""

import re

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from stylo_spark.corpus.decoding import decode
from stylo_spark.corpus.formats.html import parse_html, tree_paragraphs
from stylo_spark.corpus.formats.markup import words_in
from stylo_spark.corpus.records import Extracted
from stylo_spark.settings import Input

_PARSER = (
    MarkdownIt("commonmark")
    .enable(["table", "strikethrough"])
    .use(footnote_plugin)
    # By pandoc's rule, "$5 and $6" is money.
    .use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
)
# A rule followed by prose is not front matter: the first line has to be a key or a comment.
_FRONT_MATTER = re.compile(
    r"\A\s*(?:---|\+\+\+) *\n(?=\s*[\w\"' -]+[:=]|#).*?\n(?:---|\.\.\.|\+\+\+) *$", re.S | re.M
)
_EXTENSIONS = re.compile(
    r" ?\[(?:[^\[\]@]{0,100}[\s;])?-?@[^\[\]]{1,500}\](?!\()"  # [see @key, p. 3]
    r"|\{(?:[#.][\w-][^{}\n]{0,200}|-|\w+=[^{}\n]{1,200})\}"  # {#id .class}
    r"|\{%[^{}]{0,500}%\}|\{\{[^{}]{0,500}\}\}"  # Templates of site generators
    r"|^:::.*$",
    re.M,
)


def read(data: bytes, settings: Input) -> Extracted:
    """Extracts the prose of a Markdown document, without its front matter."""
    source, encoding = decode(data, settings)
    source = _EXTENSIONS.sub("", _FRONT_MATTER.sub("", source, count=1))
    root = parse_html(_PARSER.render(source))
    return Extracted(tree_paragraphs(root), encoding, words_in(root))
