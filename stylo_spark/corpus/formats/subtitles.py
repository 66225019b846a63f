"""SRT and WebVTT: the spoken words, without speakers' names and sounds.

Parsers of these formats pass over a cue whose times are mistyped, so the file is just cut at its times.
"""

import html
import re

from stylo_spark.corpus.decoding import decode
from stylo_spark.corpus.formats.markup import tidy
from stylo_spark.corpus.records import Extracted, Unreadable
from stylo_spark.settings import Input

_TIME = r"-?\d{1,4}(?: ?[:.,;] ?\d{1,4}){1,3}"
# A cue's number or name, and its times. One of them may be garbled if the arrow is whole.
_CUE = re.compile(
    r"^(?:\d+\n|(?<=\n\n)\d+\n\n|(?P<name>(?<=\n\n).+\n))?(?:\d+ +)?"
    rf"(?:(?P<start>{_TIME}) *(?:[-–—=]+ ?>+|→|[-–—]+(?= *\d+:\d+:\d+[,.]\d)) *(?P<end>{_TIME})"
    rf"|{_TIME} *-->|\S{{0,20}} *--> *{_TIME}).*",
    re.M,
)
_VTT_BLOCK = re.compile(r"(?<=\n\n)(?:NOTE|STYLE|REGION)\b.*(?:\n(?!.*-->).+)*")
_TAG = re.compile(r"</?(?:[a-zA-Z]|\d+:)[^<>]*>")
_UNSPOKEN = re.compile(r"\{\\[^{}]*\}|\[[^\[\]]*\]|\([A-Z ]+\)|^\([^()]*\)$|[♪♫]", re.M)
_SPEAKER = re.compile(r"^ *(?:- ?|>> ?)?(?:[A-Z][A-Z .]+:(?!\S))?", re.M)
_PAUSE_SECONDS = 3  # A longer one ends a paragraph.


def read(data: bytes, settings: Input) -> Extracted:
    """Returns the words of all cues, in paragraphs that end at the pauses."""
    source, encoding = decode(data, settings)
    source = "\n".join(map(str.strip, source.strip().split("\n")))
    if is_vtt := source.startswith("WEBVTT"):
        source = _VTT_BLOCK.sub("", source)
    if not (cues := list(_CUE.finditer(source))):
        raise Unreadable("damaged", "no timed captions; save it as SRT or WebVTT, or name it .txt")
    # SRT's cues have no names, so such a line is the last of the cue before.
    stops = [cue.end("name") if cue["name"] and not is_vtt else cue.start() for cue in cues[1:]]
    spoken, last, end = [], "", 0
    for cue, stop in zip(cues, [*stops, None], strict=True):
        if cue["start"] and _seconds(cue["start"]) - end > _PAUSE_SECONDS:
            spoken.append(last := "")
        end = _seconds(cue["end"]) if cue["end"] else end + _PAUSE_SECONDS
        words = html.unescape(_TAG.sub("", source[cue.end() : stop]))
        lines = list(filter(None, map(str.strip, _SPEAKER.sub("", _UNSPOKEN.sub("", words)).split("\n"))))
        # Rolling captions show each line again above the next.
        spoken += lines[1:] if lines[:1] == [last] else lines
        last = spoken[-1] if spoken else ""
    return Extracted([tidy(spoken)], encoding, sum(len(line.split()) for line in spoken))


def _seconds(time: str) -> int:
    fields = re.findall(r"\d+", time)
    whole = fields[:-1] if len(fields) == 4 or re.search(r"[.,] ?\d+$", time) else fields
    return sum(int(field) * 60**place for place, field in enumerate(reversed(whole)))
