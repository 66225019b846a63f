"""LaTeX, by pylatexenc: the body of the document without notes, floats, mathematics, code or citations."""

import logging
import re

from pylatexenc import latex2text, latexwalker, macrospec

from stylo_spark.corpus.decoding import decode
from stylo_spark.corpus.records import Extracted, Unreadable
from stylo_spark.settings import Input

# It logs every construct that it has to guess at.
logging.getLogger("pylatexenc").setLevel(logging.CRITICAL)

# Macros by the arguments they take: * a star, [ an optional one, { a required one.
_DROPPED = {
    "*[[{": "cite citep citet citealp citealt citeauthor citeyear citeyearpar Citep Citet parencite textcite "
    "autocite footcite Parencite Textcite Autocite citeA nocite includegraphics",
    "*[{": "footnote footnotetext endnote marginpar marginnote sidenote todo thanks title author date affil "
    "affiliation address institute email keywords caption label ref eqref pageref autoref cref Cref nameref "
    "url path index input include subfile bibliography bibliographystyle addbibresource pagestyle "
    "thispagestyle pagenumbering hspace vspace ensuremath linespread markright deleted sout "
    "texttt code textsuperscript usepackage documentclass graphicspath",
    "[{{": "setlength addtolength setcounter addtocounter markboth fontsize rule",
    "{{{": "addcontentsline",
    "[": "footnotemark printbibliography linebreak pagebreak",
    "": "maketitle today tableofcontents",
}
_HEADINGS = "part chapter section subsection subsubsection paragraph subparagraph"
# Only the last argument is prose.
_WRAPPERS = {
    "[{{": "textcolor colorbox foreignlanguage hyperlink hypertarget",
    "[[[{{": "parbox",
    "[{": "hyperref added emph underline mbox textrm textit textbf textmd textsc textsf textsl textup text",
}
_REPLACED = {
    "par": "\n\n",
    "item": "\n\n",
    "\\": " ",
    "newline": " ",
    "-": "",
    "LaTeX": "LaTeX",
    "TeX": "TeX",
}
_REPLACED |= {"xspace": " ", "dots": "...", "ldots": "..."}
_ENVIRONMENT_ARGUMENTS = {
    "minipage": "[[[{",
    "multicols": "{[",
    "spacing": "{",
    "otherlanguage": "{",
    "list": "{{",
}

# Cut before parsing, since inside these % and braces are not LaTeX, and much of the rest need not be parsed.
_CUT_ENVIRONMENTS = (
    r"(?:[vV]erbatim|lstlisting|minted|alltt|comment|Shaded|filecontents|tikzpicture|picture|algorithmic|algorithm"
    r"|(?:wrap|sideways)?(?:figure|table)|tabular[xy]?|longtable|thebibliography|CSLReferences|titlepage|keywords?"
    r"|equation|align|alignat|flalign|gather|multline|eqnarray|displaymath|math)\*?"
)
_CUT = re.compile(
    rf"\\begin\s*\{{({_CUT_ENVIRONMENTS})\}}.*?(?:\\end\s*\{{\1\}}|\Z)"
    r"|\\(?:verb\*?|lstinline(?:\[[^\]\n]{0,200}\])?)(?:\{[^}\n]{0,500}\}|([^a-zA-Z\s]).{0,500}?\2)"
    r"|\\iffalse\b.*?(?:\\fi\b|\\else\b|\Z)"
    r"|\\(?:url|href)\{[^}\n]{0,2000}\}"
    r"|\\def\s*\\[a-zA-Z@]+(?:#\d)*"
    r"|%[^\n]*(?:\n[ \t]*(?=\S))?"
    r"|(\\[\\%])",
    re.S,
)
_WORD = re.compile(r"(?<!\S)[^\W\d_]+[.,;:]?(?!\S)")
# pylatexenc is slow for each letter, so prose with no markup in it is set aside and put back afterwards.
# A run starts after a word's first letter, which may be the argument of an accent.
_PLAIN = re.compile(r"(?<=\s[^\W_])(?=[\w ,.]{8})(?:[^\\{}\[\]$%&~#^_`'!?-]++|'(?!')|-(?!-)|[!?](?!`))++")

_DEFINITION = re.compile(r"\\(?:new|provide)command\*?\s*\{?\\([a-zA-Z]+)\}?\s*(?:\[(\d)\])?\s*(?=\{)")
# Macros can define a text of any length in a few lines, so their expansion has a budget.
_DEEPEST_EXPANSION = 8
_EXPANSION_ALLOWANCE = 200_000
_LONGEST_DEFINITION = 2_000


def read(data: bytes, settings: Input) -> Extracted:
    """Extracts the prose of a LaTeX document."""
    source, encoding = decode(data, settings)
    words = len(_WORD.findall(source.split("\\begin{document}", 1)[-1]))
    source = _CUT.sub(_cut, source)
    if "\\begin{document}" in source and "\\end{document}" not in source:
        raise Unreadable(
            "damaged", "cut short, or an environment is never closed; supply a file that compiles"
        )
    # A chapter that another file includes has no preamble.
    body = source.split("\\begin{document}", 1)[-1].partition("\\end{document}")[0]
    runs: list[str] = []

    def set_aside(run: re.Match[str]) -> str:
        runs.append(run[0])
        return f"\0{len(runs) - 1}\0"

    text = _Prose(_definitions(source), 2 * len(source) + _EXPANSION_ALLOWANCE).render(
        _PLAIN.sub(set_aside, body)
    )
    text = re.sub(r"\0(\d+)\0", lambda number: runs[int(number[1])], text)
    blocks = [" ".join(block.split()) for block in re.split(r"\n\s*\n", text) if block.strip()]
    return Extracted(blocks, encoding, words)


def _definitions(source: str) -> dict[str, tuple[int, str]]:
    """The author's own macros, which often stand for words: each one's number of arguments and its body."""
    definitions = {}
    for found in _DEFINITION.finditer(source):
        rest, depth = source[found.end() : found.end() + _LONGEST_DEFINITION], 0
        for brace in re.finditer(r"\\.|[{}]", rest):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if depth == 0:
                definitions[found[1]] = int(found[2] or 0), rest[1 : brace.start()]
                break
    return {name: definition for name, definition in definitions.items() if name not in _DROPPED_MACROS}


def _cut(found: re.Match[str]) -> str:
    if found[0].startswith("\\def"):
        return "\\label"  # Any macro that swallows one argument, here the definition.
    if found[0].startswith(("\\url", "\\href", "%")):
        return ""
    # The empty group keeps the macro before the cut from running into the word after it.
    return found[3] or "{}"


def _arguments(table: dict[str, str]) -> dict[str, str]:
    return {name: arguments for arguments, names in table.items() for name in names.split()}


_DROPPED_MACROS = _arguments(_DROPPED)
_WRAPPER_MACROS = _arguments(_WRAPPERS)
_HEADING_MACROS = _arguments({"*[{": _HEADINGS})
_KNOWN_MACROS = _DROPPED_MACROS | _WRAPPER_MACROS | _HEADING_MACROS | {"enquote": "*{"}


class _Prose(latex2text.LatexNodes2Text):
    """pylatexenc's own rendering is for display: it adds bullets and § signs, and capitalises headings."""

    def __init__(self, definitions: dict[str, tuple[int, str]], budget: int) -> None:
        super().__init__(math_mode="remove", strict_latex_spaces=True)
        self.definitions, self.budget, self.depth = definitions, budget, 0
        macros = _KNOWN_MACROS | {name: "{" * count for name, (count, _) in definitions.items()}
        self.syntax = latexwalker.get_default_latex_context_db()
        self.syntax.add_context_category(
            "prose",
            prepend=True,
            macros=[macrospec.MacroSpec(*macro) for macro in macros.items()],
            environments=[macrospec.EnvironmentSpec(*item) for item in _ENVIRONMENT_ARGUMENTS.items()],
        )

    def render(self, source: str) -> str:
        walker = latexwalker.LatexWalker(source, self.syntax, tolerant_parsing=True)
        return self.nodelist_to_text(walker.get_latex_nodes()[0])

    def expand(self, node: latexwalker.LatexMacroNode) -> str:
        given = [argument.latex_verbatim() for argument in node.nodeargd.argnlist] if node.nodeargd else []
        body = self.definitions[node.macroname][1]
        self.budget -= len(body) + body.count("#") * max(map(len, given), default=0)
        if self.depth >= _DEEPEST_EXPANSION or self.budget < 0:
            # Out of budget, the arguments at least are the author's words.
            return self.nodelist_to_text(node.nodeargd.argnlist if node.nodeargd else [])
        self.depth += 1
        text = self.render(re.sub(r"#([1-9])", lambda n: "".join(given[int(n[1]) - 1 : int(n[1])]), body))
        self.depth -= 1
        return text

    def macro_node_to_text(self, node: latexwalker.LatexMacroNode) -> str:
        name = node.macroname
        if name in _DROPPED_MACROS:
            return ""
        if name in self.definitions:
            return self.expand(node)
        if name in _REPLACED:
            return _REPLACED[name]
        if name in _WRAPPER_MACROS or name in _HEADING_MACROS or name == "enquote":
            words = self.nodelist_to_text(node.nodeargd.argnlist[-1:] if node.nodeargd else [])
            return (
                f"\n\n{words}\n\n"
                if name in _HEADING_MACROS
                else f"“{words}”"
                if name == "enquote"
                else words
            )
        try:
            return super().macro_node_to_text(node)
        except (AttributeError, IndexError, KeyError, TypeError):
            return ""  # A macro without the arguments that pylatexenc expects of it.

    def environment_node_to_text(self, node: latexwalker.LatexEnvironmentNode) -> str:
        return f"\n\n{self.nodelist_to_text(node.nodelist)}\n\n"
