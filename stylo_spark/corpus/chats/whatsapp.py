"""WhatsApp's export as text, from Android or an iPhone, with the dates of any country."""

import re

from stylo_spark.corpus.chats.speakers import Message

_WHEN = (
    r"\d{1,4}[./-] ?\d\d?[./-] ?\d{1,4}[.,،]{0,2} (?:[^\W\d]{1,6}\.? ?)?\d\d?[:.]\d\d(?:[:.]\d\d)?"
    r"(?: ?[^\W\d][^\d\]\n:-]{0,14}?)?"
)
_COPIED = r"\d\d?:\d\d(?: [AaPp][Mm])?, \d{1,4}[./-]\d\d?[./-]\d{1,4}"  # From the app's window.
_STAMP = re.compile(rf"^(?:\[(?:{_WHEN}|{_COPIED})\] |{_WHEN}(?: [-–] |: ))", re.M)
_SPEAKER = re.compile(r"""(?:~ ?)?([^:"“”„«\n]{1,60}):(?: |$)""", re.M)
_LAYOUT = {0x202F: " ", 0xA0: " "} | dict.fromkeys([0x200F, *range(0x202A, 0x202F)])
# An iPhone begins each notice with a left-to-right mark, in any language. Android's are known by their form.
_NOTICE = re.compile(
    r"\A(?:\u200e.*|<[^<>\n]+>|null|POLL:\n(?s:.*)|(?:live )?location(?: shared|: http.*)"
    r"|Missed (?:group )?(?:voice|video) call|Waiting for this message.*"
    r"|(?:image|video|audio|sticker|GIF|document|Contact card) omitted"
    r"|[^\n]{1,200}\.(?i:jpe?g|png|webp|gif|mp[34]|opus|m4a|aac|pdf|docx?|xlsx?|pptx?|vcf|zip)"
    r" (?:\([^()\n]{5,30}\)|(?:• .{1,30})?\u200e.*)"
    r"|(?:This message was deleted|You deleted this message|Diese Nachricht wurde gelöscht"
    r"|Du hast diese Nachricht gelöscht|Ce message a été supprimé|Vous avez supprimé ce message"
    r"|Se eliminó este mensaje|Este mensaje fue eliminado|Eliminaste este mensaje|Mensagem apagada"
    r"|Es[st]a mensagem foi apagada|Você apagou esta mensagem|Questo messaggio è stato eliminato"
    r"|Hai eliminato questo messaggio|Dit bericht is verwijderd|(?:Je hebt|U hebt) dit bericht verwijderd"
    r"|Данное сообщение удалено|Вы удалили данное сообщение|Bu mesaj silindi"
    r"|Pesan ini (?:telah )?dihapus)\.?)$"
    r"| ?\u200e?<(?:[^<>\n]+ )?(?:edited|bearbeitet|modifié|editó|editada|modificato|bewerkt)\b[^<>\n]*>$"
    r"| \u200e(?:<[^<>\n]+>|(?:\w+ ){1,2}\w+)$|@\u2068[^\u2069\n]{1,60}\u2069|@\d{8,15}\b",
    re.M,
)
_OPENING = 200  # So many characters may stand above the first message.


def whatsapp_messages(text: str) -> list[Message] | None:
    """Returns the messages without the app's notices, or None if this is no such export."""
    if not _STAMP.search(_plain(text[: 2 * _OPENING]), 0, _OPENING):
        return None
    entries = _STAMP.split(_plain(text))[1:]
    spoken = [
        (found[1].strip("\u200e "), each[found.end() :])
        for each in entries
        if (found := _SPEAKER.match(each))
    ]
    names = {name for name, _ in spoken}
    # A diary or a log has times too, but no names that come again.
    named = len(names) < len(spoken) or all(name == name.title() for name in names)
    if 3 * len(spoken) < len(entries) or not (named or any("omitted" in each for each in entries)):
        return None
    return [Message(name, name, _NOTICE.sub("", words.strip())) for name, words in spoken]


def _plain(text: str) -> str:
    return text.translate(_LAYOUT).removeprefix("\u200e").replace("\n\u200e", "\n")
