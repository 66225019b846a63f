"""What a post holds besides its writer's words: quotations, retweets, code and a forum's markup."""

import re

from stylo_spark.corpus.tags import without_tags

_OPENING_OR_CLOSING = re.compile(
    r"\[(/?)(?:quote|code|php|img)(?:[=:][^\[\]]{0,300}| \w+=[^\[\]]{0,300})?\]"
    r"|<(/?)(?:blockquote|code)(?:\s[^<>]{0,500})?>",
    re.I,
)
_BBCODE = re.compile(
    r"\[(b|i|u|s|url|color|size|font|center|list|spoiler|user|email)(?:=[^\[\]]{1,500})?\](?=(?:.{0,2000}?)\[/\1\])"
    r"|\[/(?:b|i|u|s|url|color|size|font|center|list|spoiler|user|email)\]",
    re.I | re.S,
)
_FENCED = re.compile(r"```(?:[^`]|`(?!``))*+```|^~~~\w*\n(?:(?!~~~).*\n)*+~~~$", re.M)
# A backtick also serves as an apostrophe, and opens `an old-fashioned quotation'.
_INLINE_CODE = re.compile(r"(?<![\w`])`(?! |(?:[a-z]+ ){4})[ -&(-_a-~]{1,100}(?<![\s.,!?])`(?![\w`])")
_INDENTED = re.compile(r"(?<=\n\n)(?:(?: {4}|\t).*(?:\n|\Z))+")
_PRE = re.compile(r"<pre\b[^<>]*>([^<]+)</pre>", re.I)
_OF_CODE = re.compile(r"[{}=]|\w\(|<-|::|\w_\w|^\s*(?:[$#] |import \w+$|return\b)")
_LONGEST_CODE_LINE = 120
# Not a face, a spoiler or ">5 people".
_QUOTED = re.compile(r"^ {0,3}>(?![._:;=-]{1,2}[<()]|[<!]|=?\d+(?!\.? [A-Z])\b).*\n?", re.M)
_RETWEET = re.compile(r"(?:^RT @\w+|\bRT @\w+:).*", re.S)
_MARKDOWN_LINK = re.compile(r"(!?)\[([^\[\]]{0,300})\]\((?:https?:/)?/(?:[^\s()]|\([^\s()]*\))*+\)")
_DELETED = ("[deleted]", "[removed]")


def post_words(text: str) -> str:
    """Returns the writer's own words. A text with none of these marks is returned as it is."""
    if text.strip() in _DELETED:
        return ""
    whole = text
    if "`" in text or "~~~" in text:
        # The marks stay: they hold the word's place in the sentence, and typing them is the writer's habit.
        text = _INLINE_CODE.sub("``", _FENCED.sub("", text))
    if "</" in text or "[/" in text:
        text = _BBCODE.sub("", _without_blocks(text))
        text = _PRE.sub(lambda block: "\n\n" if _is_code(block[1]) else block[0], text)
    text = without_tags(text)
    if ">" in text:
        text = _QUOTED.sub("\n", text)
    if "\n    " in text or "\n\t" in text:
        text = _INDENTED.sub(lambda block: "" if _is_code(block[0]) else block[0], text)
    if "](" in text:
        text = _MARKDOWN_LINK.sub(lambda link: "" if link[1] else link[2], text)
    if "RT @" in text:
        text = _RETWEET.sub("", text)
    return text if text == whole else re.sub(r"\n\s*\n", "\n\n", text).strip()


def _without_blocks(text: str) -> str:
    """Quotations nest. One that is never closed stays, since its end cannot be told."""
    opened: list[int] = []
    blocks: list[tuple[int, int]] = []
    for tag in _OPENING_OR_CLOSING.finditer(text):
        if not (tag[1] or tag[2]):
            opened.append(tag.start())
        elif opened:
            start = opened.pop()
            while blocks and blocks[-1][0] > start:
                blocks.pop()
            blocks.append((start, tag.end()))
    kept, at = [], 0
    for start, end in blocks:
        kept += [text[at:start], "\n\n" if text[start:end].lower().endswith(("quote>", "quote]")) else ""]
        at = end
    return "".join([*kept, text[at:]])


def _is_code(block: str) -> bool:
    """Verse and paragraphs are indented too."""
    lines = block.splitlines()
    marked = sum(bool(_OF_CODE.search(line)) for line in lines)
    return 2 * marked >= len(lines) and max(map(len, lines)) <= _LONGEST_CODE_LINE
