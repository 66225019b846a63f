"""What programs, firms and lists add to a message: signatures, disclaimers, banners and footers."""

import re

SIGNATURE_MARK = "-- "  # With its space, programs write it and people do not.


def _sign(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace(" ", r"\s"), re.I | re.M)


_MARKS = re.compile(
    r"\[(?:cid:|image:|Inline image|Description:|signature_\d)[^\[\]]{0,300}\]|\ufffc"
    r"|<<[^<>]{1,100}\.\w{2,4} ?>>"
    r"| ?<(?:https?|mailto|tel|file):[^<>]{1,2000}>|<[^<>\n]{1,100}\.(?:png|jpe?g|gif|pdf|docx?|xlsx?)>"
    r"|\(See attached file: [^()]{1,100}\)|\[\[alternative \w+ version deleted\]\]"
    r"|\[Non-text portions[^\[\]]{1,100}\]|^- (?:Show|Hide) quoted text -$|\[Quoted text hidden\]"
    r"|\A\s*[\[*]*(?:EXTERNAL|External)(?: (?i:e-?mail|sender))?(?:[\]*]+|:?$)",
    re.M,
)
# Nothing below these is the sender's.
_LAST_LINE = re.compile(
    r"^(?:-{5,20} ?next part ?-{5,20}|-----BEGIN PGP SIGNATURE-----"
    r"|An? .{1,30} was scrubbed\.\.\.|_{20,}\n.{1,100} mailing list\b.*)$",
    re.M,
)
_SENT = (
    r"(?:sent|gesendet|envoyé(?: à partir)?|enviad[oa]|inviat[oa]|verzonden|verstuurd|sendt|skickat"
    r"|wysłan[eo]|odesláno|trimis|отправлено|надіслано|στάλθηκε) "
    r"(?:from|via|with|using|von|mit|de|depuis|avec|desde|d[oa]l?|vanaf|van|met|fra|från|ze?|с|из|з|από)"
    r" (?:\S+ ){0,3}?"
)
_DEVICE = (
    r"(?:iPhone|iPad|Android|Samsung|Galaxy|BlackBerry|Huawei|Xperia|Outlook|Yahoo|Gmail|Proton|AOL|Verizon"
    r"|(?:Mail|Courrier|Correo|Posta) (?:for|für|pour|para|per)|\w{0,6}(?:phone|telefon)|mobil|tablet)"
)
_APP_LINE = re.compile(
    rf"^(?=.{{1,100}}$) *(?:{_SENT}{_DEVICE}(?!.*\b(?:I|we|you|but|because|yesterday)\b).*"
    rf"|(?:(?:Diese Nachricht wurde )?Von |Lähetetty |发自|[从從]|나의 ).*{_DEVICE}"
    r"(?:.*gesendet\.?|\S{0,6})"
    r"|(?-i:Sent from my(?: [A-Z\d][\w&-]*){1,5})"
    rf"|{_DEVICE}.{{0,20}}(?:送信|보냄|gönderildi|küldve)"
    r"|(?:\w+ )?Outlook (?:for|für|pour|para|per|voor|til|för|dla) (?:iOS|Android)(?: \w+)?) *$",
    re.I | re.M,
)
# One of these marks a notice. They are tried only where a word may begin, which saves most of the time.
_STOCK_PHRASES = _sign(
    r"\.\s+to unsubscribe\b|(?<!\w)(?:"
    r"(?:e-?mail|message) (?:(?:has )?originate[ds]|came|comes|was sent|is) from (?:outside|an external)"
    r"|do not click (?:on )?(?:any )?links[^.]{0,60}unless|don.t often get e-?mail from"
    r"|^\W{0,9}(?:caution|warning|attention|external|achtung|vorsicht|atenci[oó]n|precaución|attenzione"
    r"|let op|advarsel|varning|uwaga)\b(?: \w+)? ?[]:!-][^\n]{0,150}"
    r"(?:\b(?:e[xs]tern[aeo]?[lns]?|außerhalb|extérieur|zewnątrz)\b(?! [dhw])|use caution"
    r"|(?:outside|within) (?:of )?(?:the |our |your )?(?:organi|company|univers)|links or (?:open )?attach)"
    r"|not the (?:intended|named) (?:recipient|addressee)|consider the environment before printing"
    r"|received this (?:e-?mail|message|communication|transmission)\b[^.]{0,30}(?:in error|mistake|because)"
    r"|(?:views|opinions) (?:\w+ ){0,6}(?:are|those) (?:solely )?(?:those )?of the (?:author|indiv|sender)"
    r"|(?:e-?mail|message) (?:has been|was) (?:checked|scanned) (?:for|by)|no virus found in this"
    r"|^to unsubscribe\b|^unsubscribe:|^view this message in context|reply above this line"
    r"|mailing list archive at|^for additional commands|to view this discussion (?:on the web )?visit"
    r"|reply to this email directly|you are receiving this because|^please do read the posting guide"
    r"|registered (?:in england|in scotland|office:).{0,40}\d|sitz der gesellschaft"
    r"|(?:e-?mail|nachricht) (?:stammt|kommt) von (?:außerhalb|einem externen)|nicht der richtige adressat"
    r"|(?:e-?mail|courriel|message) provient (?:de l.extérieur|d.un expéditeur externe))"
)
# A disclaimer speaks of the message itself, and has several of the legal signs.
_THIS_MESSAGE = _sign(
    r"(?<!\w)(?:(?:this|diese[rs]?|ce|cet|ce présent|est[ea]|quest[oa]|presente|dit|deze|denn[ae]|detta|ta"
    r"|niniejsza|tämä|это|данное) (?:electronic )?(?:e-?mail|mail|messag|communica|transmission|nachricht"
    r"|courriel|mensa|correo|comunica|bericht|e-?post|meddel|besked|wiadomo|viesti|сообщени|письмо)"
    r"|the information (?:contained|transmitted)"
    r"|\A\W{0,9}(?:disclaimer|confidentiality|(?:legal )?notice)\b)"
)
_LEGAL = [
    _sign(r"confiden[tcz]|vertraulich|vertrouwelijk|riservat|fortrolig|konfiden|poufn|luottamuks|конфиденц"),
    _sign(r"privileg|privilég|proprietary|rechtlich|legally"),
    _sign(r"recipient|addresse[ed]|intended|ad+res+at|empfänger|destinat|geadresseerde|mo[dt]tager|адресат"),
    _sign(r"in error|mistake|irrtümlich|erreur|por err|per errore|engano|abusievelijk|fejl|omyłk|ошибк"),
    _sign(r"the sender|absender|expéditeur|rem[ie]tente|mittente|afzender|a[fv]s[eä]nd|nadawc|отправител"),
    _sign(r"proh?ibi[td]|unauthori[sz]ed|unlawful|nicht gestattet|unbefugt|interdit|vietat|запрещ"),
    _sign(r"disclos|disseminat|weitergabe|divulga|diffusion|liability|haftung|responsabili|virus"),
]
_SENTENCES = re.compile(r"(?:.{45,}(?<![.!?])\n)*+.+\n?")  # A line, with those that it runs on to.
# Lists and webmail draw such a rule above their lines.
_FOOTER_RULE = re.compile(r"_{30,}\n|(?:-=){8,}-?\n")
_FIRST_PERSON = re.compile(r"\bI(?:['’]\w+)? [a-z]|\b(?:ich|Ich|je|Je|my|My) ")

_RULE = re.compile(r" *(?:[-_=*~] ?){2,}")
_CLOSING = re.compile(
    r" *(?:(?:(?:with|very|best|kind|kindest|warm|warmest|many|yours|thanks,? (?:and|&)) ){0,3}"
    r"(?:regards|wishes|thanks|sincerely|faithfully)|best|cheers|yours(?: truly)?|thank you|all the best"
    r"|thanks (?:again|in advance)|[\w ]{0,20}gr[üu]e?(?:ß|ss)(?:en?)?|(?:bien )?cordialement|bien à vous"
    r"|(?:un )?saludos?|atentamente|atenciosamente|cumprimentos|(?:cordiali |distinti )?saluti|mvh|pozdrawiam"
    r"|(?:met vriendelijke )?groet(?:en)?|(?:med )?(?:v[eä]n+lig\w* )?(?:hilsen|hälsning\w*)|s pozdravem"
    r"|terveisin|с уважением)[,.!]?",
    re.I,
)
_CONTACT = re.compile(r"\w@\w|www\.|://|\d[\d ()./-]{7}\d")
_POSTSCRIPT = re.compile(r"\s*(?:P\.? ?){1,2}S\b")
_PARTICLES = {"van", "von", "de", "der", "den", "da", "di", "la", "le", "of", "and"}
_LONGEST_SIGNATURE = 15  # lines
_LONGEST_MOTTO = 25  # words


def without_footers(passage: str) -> str:
    """Returns a passage of a message without what its sender did not write for it."""
    passage = _LAST_LINE.split(passage, maxsplit=1)[0]
    passage = _APP_LINE.sub("", _MARKS.sub("", passage))
    paragraphs = [_without_notice(each).strip("\n") for each in re.split(r"\n\s*\n", passage)]
    lines = "\n\n".join(filter(str.strip, paragraphs)).split("\n")
    lines = _without_signature([line if line == SIGNATURE_MARK else line.rstrip() for line in lines])
    while lines and (not lines[-1] or _RULE.fullmatch(lines[-1])):
        lines.pop()
    return re.sub(r"\n\s*\n", "\n\n", "\n".join(lines)).strip()


def _without_notice(paragraph: str) -> str:
    """A notice may share its paragraph with the sender's lines, which stay."""
    if _FOOTER_RULE.match(paragraph) and _CONTACT.search(paragraph) and not _FIRST_PERSON.search(paragraph):
        return ""
    is_disclaimer = _THIS_MESSAGE.search(paragraph) and _legal_signs(paragraph) >= 2
    if not is_disclaimer and not _STOCK_PHRASES.search(paragraph):
        return paragraph
    parts = _SENTENCES.findall(paragraph)
    signs = (_STOCK_PHRASES, _THIS_MESSAGE, *_LEGAL)
    marked = [at for at, part in enumerate(parts) if any(sign.search(part) for sign in signs)]
    if not marked or _FIRST_PERSON.search("".join(parts[marked[0] : marked[-1] + 1])):
        return paragraph
    if _RULE.fullmatch(parts[0].rstrip()) and marked[0] <= 1:
        return ""
    return "".join(parts[: marked[0]] + parts[marked[-1] + 1 :])


def _legal_signs(paragraph: str) -> int:
    return sum(bool(sign.search(paragraph)) for sign in _LEGAL)


def _without_signature(lines: list[str]) -> list[str]:
    """A signature begins with a name, or below a rule. The sender may go on below it."""
    last_sentence = next((at for at in reversed(range(len(lines))) if _is_sentence(lines[at], 3)), -1)
    for at in range(1, len(lines)):
        above = lines[at - 1] or lines[max(0, at - 2)]
        closed, ruled = _CLOSING.fullmatch(above), _RULE.fullmatch(above)
        if not lines[at] or not (closed or ruled or not lines[at - 1]):
            continue
        below = lines[at : at + _LONGEST_SIGNATURE]
        block = below[: below.index("")] if "" in below else below
        named, is_last = _is_name(lines[at]), at > last_sentence
        is_card = named and len(block) > 1 and any(map(_CONTACT.search, block))
        if closed:
            # "Thank you." may be a sentence, and what follows it a heading.
            found = named and (is_last or is_card or above.endswith(",") or bool(lines[at - 1]))
        elif above == SIGNATURE_MARK:
            found = named or is_last or sum(len(line.split()) for line in below) <= _LONGEST_MOTTO
        elif ruled:
            short = len(lines) - at <= _LONGEST_SIGNATURE
            found = is_card or (above.strip() == "--" and (is_last or (named and len(block) > 1)) and short)
        else:
            found = is_card and is_last and not above.endswith(":")
        if found:
            return lines[: at - bool(ruled)] + _afterthoughts(lines[at + 1 :])
    return lines


def _afterthoughts(lines: list[str]) -> list[str]:
    """Of the lines below a signature's first, those from a postscript or a paragraph of prose on."""
    for at, line in enumerate(lines):
        if _POSTSCRIPT.match(line):
            return ["", *lines[at:]]
        if at and not lines[at - 1] and _is_sentence(line, 7) and not line.lstrip().startswith(('"', "“")):
            paragraph = "\n".join(lines[at : at + _LONGEST_SIGNATURE]).partition("\n\n")[0]
            if _FIRST_PERSON.search(paragraph) or not (_legal_signs(paragraph) or _CONTACT.search(paragraph)):
                return ["", *lines[at:]]
    return []


def _is_name(line: str) -> bool:
    words = re.split(r"[,|(]", line.strip(" -~/*"))[0].split()
    capitalised = all(word[0].isupper() or word in _PARTICLES for word in words)
    return 0 < len(words) <= 5 and capitalised and not re.search(r"[a-z]{3}\.$|[,:?!]$|\b[a-z]{4}", line)


def _is_sentence(line: str, shortest: int) -> bool:
    """Names, titles and addresses are mostly in capitals, and end without a stop."""
    words, ended = line.split(), line.endswith((".", "?", "!"))
    small = sum(word[0].islower() and (word.isalpha() or not _CONTACT.search(word)) for word in words)
    if line.endswith(("。", "？")):
        return True
    return len(words) >= (shortest if ended else 7) and 2 * small >= len(words)
