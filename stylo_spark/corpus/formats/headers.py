"""Mail headers as programs show them to people: above a quoted message, or in one that was saved as text."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_LABELS = {
    "from": "from|von|absender|de|expéditeur|da|mittente|van|fra|från|od|nadawca|šalje|lähettäjä|feladó"
    "|de la|kimden|gönderen|от|от кого|отправитель|від|від кого|από|מאת|من|dari|từ|发件人|寄件者|寄件人"
    "|差出人|送信者|보낸 사람",
    "sent": "sent|gesendet|envoyé|envoyé le|inviato|enviado|enviado el|enviados|enviada|enviada em|enviado em"
    "|enviadas|verzonden|sendt|skickat|wysłano|wysłane|odesláno|odoslané|poslano|lähetetty|elküldve|küldve"
    "|trimis|gönderildi|gönderilen|отправлено|надіслано|στάλθηκε|נשלח|تم الإرسال|dikirim|đã gửi|发送时间"
    "|寄件日期|傳送時間|送信日時|보낸 날짜",
    "date": "date|datum|dátum|data|dată|dato|fecha|päivämäärä|päiväys|tarih|дата|ημερομηνία|日期|时间|日付"
    "|日時|날짜",
    "to": "to|an|à|a|pour|para|aan|til|till|do|adresat|komu|prima|vastaanottaja|címzett|către|kime|кому"
    "|получатель|προς|אל|إلى|kepada|đến|收件人|收件者|宛先|받는 사람",
    "subject": "subject|betreff|objet|sujet|oggetto|asunto|assunto|onderwerp|emne|ämne|temat|předmět|predmet"
    "|aihe|tárgy|subiect|subiectul|konu|тема|θέμα|נושא|الموضوع|subjek|chủ đề|主题|主旨|件名|제목",
    "other": "cc|bcc|cco|cci|dw|kopi|kopia|kopie|kopio|копия|抄送|副本|참조|reply-to|antwort an|répondre à"
    "|importance|priority|attachments|anlagen|pièces jointes|allegati|datos adjuntos|bijlagen|categories",
}
_FIELDS = {label.replace(" ", ""): field for field, each in _LABELS.items() for label in each.split("|")}
_LABELLED = re.compile(r"[\s*]*+([\w -]{1,20})[\s*]*+[:：][\s*]*+(.*)")
_LONGEST_BLOCK = 60  # lines; a list of recipients may take many.

ADDRESS = re.compile(r"\w@[\w-]+\.\w|\w at [\w-]+\.\w+[\w.]*>")
TIME = re.compile(r"\d[:h]\d\d|\b\d\d?\.\d\d\b(?![./]\d)")

_BRACKETED = re.compile(r"[<\[](?:mailto:|smtp:)?([^<>\[\]\s]++(?: at [^<>\[\]\s]++)?)[>\]]", re.I)
_COMMENT = re.compile(r"\((?:[^()]|\([^()]*\))*+\)")
_SPELLED_OUT = re.compile(r"^(\S+) (?:at|en) (\S+\.\S+)$", re.I)  # Mailman hides the @.
_BARE = re.compile(r"""(?<![^\s,;"'])[^\s,;"@|]+@[^\s,;"'@|]+(?![^\s,;"'])""")
_PRINTED_HEADING = re.compile(r"\A\s*+(?:(?:.{1,60}\n+)?[-_]{10,}\s*+)?")
_LONGEST_FIELD, _LONGEST_OPENING = 1000, 2**14


class Headers(NamedTuple):
    fields: dict[str, str]  # By the keys of _LABELS.
    end: int  # The first line after them.

    @property
    def are_mail(self) -> bool:
        """Whether they tell of a message, and not of a journey's "From", "To" and "Date"."""
        has = self.fields.keys()
        if "from" not in has:
            return False
        if ADDRESS.search(self.fields["from"]):
            return len(has) > 1
        return "sent" in has or (len(has) > 2 and "subject" in has)


def headers_at(lines: Sequence[str], start: int) -> Headers | None:
    """Reads the headers that begin at a line. A value may be wrapped, or stand below its label."""
    fields: dict[str, str] = {}
    end, unfilled = start, None
    for at in range(start, min(start + _LONGEST_BLOCK, len(lines))):
        labelled = _LABELLED.match(lines[at])
        field = _FIELDS.get(labelled[1].lower().replace(" ", "")) if labelled else None
        if labelled and field and (field == "other" or field not in fields):
            fields[field], end = labelled[2], at + 1
            unfilled = None if labelled[2] else field
        elif not fields or (labelled and field):
            break
        elif unfilled and lines[at].strip() and (unfilled != "subject" or at == end):
            fields[unfilled], end, unfilled = lines[at].strip(), at + 1, None
        elif lines[at].strip() and not lines[at - 1].strip():
            break
    return Headers(fields, end) if fields else None


def saved_message(text: str) -> tuple[str, str] | None:
    """Returns the sender and the body of a message that a program saved as text.

    A typed memo has such headers too, but no address and no time of day.
    """
    # Outlook prints the mailbox's owner and a rule above them.
    opening = _PRINTED_HEADING.sub("", text[:_LONGEST_OPENING], count=1)
    if not _LABELLED.match(opening) or not (headers := headers_at(lines := opening.split("\n"), 0)):
        return None
    when = headers.fields.get("sent") or headers.fields.get("date", "")
    if not headers.are_mail or not (ADDRESS.search(headers.fields["from"]) or TIME.search(when)):
        return None
    return sender_of(headers.fields["from"]) or "", "\n".join(lines[headers.end :]) + text[_LONGEST_OPENING:]


def sender_of(field: str) -> str | None:
    """Returns the address in a From header, in lower case, or else the name.

    email.utils finds none beside an unquoted comma from Python 3.11.10 on, and cuts Mailman's short.
    """
    field = " ".join(field[:_LONGEST_FIELD].split())
    plain = _COMMENT.sub("", field).strip()
    name = _BRACKETED.sub("", plain).strip(" \"'<>")
    # A list that rewrites the header puts its own address under everybody's name.
    if via := re.match(r"""["']*(.+?)["']? via \S""", name):
        return via[1]
    for candidate in (*_BRACKETED.findall(re.sub(r'"[^"]*" ', "", plain)), plain, field.replace(")", " ")):
        if address := _BARE.search(_SPELLED_OUT.sub(r"\1@\2", candidate.strip(" <>"))):
            return address[0].strip("<>(").lower()
    return name or plain.strip("<>") or None
