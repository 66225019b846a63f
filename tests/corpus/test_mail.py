import base64
import gzip
import json
import struct
from email.message import EmailMessage

import pytest

OWN = "We’ll meet at the café by the mill.\n\nBring the key - and a lamp."
HEAD = "From: Ash, Zoë <Ash@example.org>\nTo: birch@example.org\nDate: Tue, 4 Mar 2014 09:12:00 +0100\n"
ABOUT = {"sender": "ash@example.org", "date": "2014-03-04T09:12:00+01:00"}


def mailbox(*bodies):
    return "".join(f"From ash@example.org Tue Mar  4 09:12:00 2014\n{HEAD}\n{body}\n\n" for body in bodies)


@pytest.mark.parametrize("name", ["a.eml", "1393920720.M1P2.host:2,S", "12."])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", " \n"])
def test_a_message_under_any_name(one, name, ending):
    text = one(name, f"{HEAD}\n{OWN}\n".replace("\n", ending))
    assert (text.text, json.loads(text.metadata), text.author) == (OWN, ABOUT, None)


@pytest.mark.parametrize("transfer", ["base64", "quoted-printable", "8bit"])
@pytest.mark.parametrize("charset", ["utf-8", "cp1252"])
def test_the_twin_and_the_attachments_are_dropped(one, charset, transfer):
    message, other = EmailMessage(), EmailMessage()
    message["From"] = "ash@example.org"
    message.set_content(OWN, charset=charset, cte=transfer)
    message.add_alternative("<p>The twin</p>", subtype="html")
    message.add_attachment("Notes", filename="notes.txt")
    other.set_content("Another's words")
    message.add_attachment(other, disposition="inline")
    assert one("a.eml", message.as_bytes()).text == OWN


@pytest.mark.parametrize(
    "rest",
    [
        "On Mon, 3 Mar 2014 at 18:02, Tom Birch\n<birch@example.org> wrote:\n\n> Where?\n>> When?",
        "Tom Birch writes:\n > Where?",
        "Il giorno 3 mar 2014, Tom ha scritto:\n> Dove?",
        " -----Original Message-----\nFrom: Birch\nSent: Monday\n\nWhere?",
        "Von: Birch\nGesendet: Montag\nAn: Ash\nBetreff: Wo\n\nWo?",
        "---------- Forwarded message ---------\nFrom: Birch\n\nWhere?",
        "Begin forwarded message:\n\n> From: Birch\n>\n> Where?",
        "------ Forwarded by Zoë Ash/Mill on 03/04/2014 09:12 AM ------\n\nWhere?",
        "Tom Birch\n03/03/2014 06:02 PM\nTo: Zoë Ash\ncc:\nSubject: Mill\n\nWhere?",
        "-- \nZoë Ash\nMiller",
        "Sent from my phone",
        "-- \nA mill cannot grind with the water that is past.",
        '>>> "Tom Birch" 03/03/14 06:02PM >>>\nWhere?',
        "On Monday, 3 March 2014, 18:02, Friends of the Mill <b@example.org> wrote: Where?\nAnd when?",
        "----- Přeposlaná zpráva ----- Od: Tom <b@example.org>Komu: Zoë\nKde?",
        "Begin forwarded message:\n\nFrom: Birch\nTo: Ash\n\nWhere?",
        "________________________________________\nGet free mail at http://example.org",
        "De\u00a0: Birch\nEnvoyé\u00a0: lundi 3 mars 2014 18:02\nÀ\u00a0: Ash\nObjet\u00a0: Où\n\nOù ça ?",
        "-----Messaggio originale-----\nDa: Birch\nInviato: lunedì\nA: Ash\nOggetto: Dove\n\nDove?",
        "________________________________\nOd: Birch\nWysłano: 3 marca\nDo: Ash\nTemat: Młyn\n\nGdzie?",
        "*Lähettäjä:* Birch [mailto:b@example.org]\n*Lähetetty:* 3.3.\n*Aihe:* Mylly\n\nMissä?",
        "发件人：Birch\n发送时间：2014年3月3日 18:02\n收件人：Ash\n主题：磨坊\n\n在哪里？",
        "From: Birch\n\nSent: Monday\n\nTo: Ash;\nCole\n\nSubject: Mill\n\nWhere?",
        "Inizio messaggio inoltrato:\n\nDa: Birch <b@example.org>\nOggetto: Dove\n\nDove?",
        "Anfang der weitergeleiteten Nachricht:\n\n> Von: Birch\n>\n> Wo?",
        "-------- Videresendt melding --------\nEmne: \tHvor\nDato: \t3. mars\nFra: \tBirch\n\nHvor?",
        "\tTom@MILL\n\t03/03/2014 06:02 PM\n\t\t \n\t\t To: Zoë\n\t\t cc: \n\t\t Subject: Mill\n\nWhere?",
        '"Tom" <b@example.org> on 03/03/2014 06:02:11 PM\nPlease respond to Tom\n'
        "To: Zoë\ncc:\nSubject: A\n\nWhy?",
        'On 03/03/2014, 18:02, "Tom" <b@example.org> wrote:\n\n    Where?\n\n    And when?',
        "On Mar 3, 2014, at 6:02 PM, Tom Birch wrote:\n\nWhere shall we meet?",
        "---- On Mon, 03 Mar 2014 18:02:11 +0100 Tom <b@example.org> wrote ----\n\nWhere?",
        "---- Tom Birch wrote ----\n\nWhere?",
        "--- Tom Birch <b@example.org> wrote:\n> Where?",
        "2014-03-03 18:02 GMT+01:00 Tom Birch <b@example.org>:\n\n> Where?",
        "2014/3/3 Tom Birch <b@example.org>\n\n> Where?",
        "Op ma 3 mrt. 2014 om 18:02 schreef Tom Birch, Molen <\nb@example.org>:\n\n> Waar?",
        "Le lun. 3 mars 2014 à 18:02, Tom Birch <b@example.org> a\nécrit :\n\n> Où ?",
        "W dniu 3.03.2014 o 18:02, Tom pisze:\n> Gdzie?",
        "пн, 3 мар. 2014 г. в 18:02, Tom <b@example.org>:\n\n> Где?",
        "On Mon, Mar 3, 2014 at 6:02 PM Thomas Birch of Weirs Ltd <\nb@example.org>\nwrote:\n\n> Where?",
        "On 3 March 2014 at 18:02, Tom wrote:\n| Where?\n| When?",
        "Envoyé de mon iPhone",
        "Von meinem Samsung Galaxy Smartphone gesendet.",
        "Inviato da iPad",
        "Get Outlook for iOS<https://example.org/app>",
        "Sent from Mail for Windows 10",
        "发自我的iPhone",
        "iPhoneから送信",
        "Zoë Ash\nHead Miller\nTel: +44 1632 960 000",
        "--\nZoë Ash\nHead miller, who grinds for all the valley.",
        "NOTICE: This e-mail is private and meant for its addressee\nalone. Copying is prohibited.",
        "*****\nIf you are not the intended recipient, destroy it.\n*****",
        "Diese E-Mail ist vertraulich. Falls Sie sie irrtümlich erhalten haben, löschen Sie sie bitte.",
        "Ce message est confidentiel et réservé à ses destinataires.",
        "_______________________________________________\nMills mailing list\nmills@example.org",
        "-- \nYou received this message because you are subscribed to Mills.\nTo unsubscribe, write to us.",
        "\t[[alternative HTML version deleted]]\n\n-------------- next part --------------\nName: a.png",
        "[image: logo.png] <https://example.org/>",
    ],
)
def test_what_follows_the_senders_words_is_dropped(one, rest):
    assert one("a.eml", f"{HEAD}\n{OWN}\n\n{rest}\n").text == OWN


@pytest.mark.parametrize(
    ("body", "own"),
    [
        ("> Where?\nAt the mill.\n\n> When?\n\nAt noon.", "At the mill.\n\nAt noon."),
        (
            "Yes.\n\nRegards,\nZoë Ash\nMiller\n\nThis is private.\n\nP.S. Come.",
            "Yes.\n\nRegards,\n\nP.S. Come.",
        ),
        ("Thanks,\nI will.\n- flour\n- salt\n\nOn this point Cole wrote:\nno.", None),
        ("Date: Friday\nSubject: the wheel\n\nCome early.", None),
        ("My trip:\nFrom: Leeds\nTo: York\nDate: 3 May 2014\n\nCan you meet me?", None),
        ("On Monday, the director wrote:\n\nClose the mill.\n\nI think that is wrong.", None),
        ("On 3 March 2014 at 18:02, the director wrote:\nClose it.\n\nI refused.", None),
        ("So she wrote:\nno.\n\nFrom: Birch\nSent: Monday\nTo: Ash\n\nWhere?", "So she wrote:\nno."),
        ("Thank you.\n\nThe Wheel\n\nIt is sound.", None),
        ("First, the wheel.\n--\nSecond, the weir is silted up.", None),
        ("First, the wheel.\n\n--\n\nThe Weir\n\nIt is silted up.", None),
        ("One.\n______________________\nTwo, and it is the last.", None),
        ("It failed.\n----- Error message -----\nNo flour.\nWhat now?", None),
        ("This message is confidential, and I am its only recipient.", None),
        ("Sent from my office, the parcel should be with you soon.", None),
        ("Get an iPhone if you can.\nSent the tablet back.", None),
        ("How do I unsubscribe? I tried to unsubscribe twice.", None),
        (
            "Yes.\n\nThanks,\nZoë\n\nOh, and bring the big ladder with you.",
            "Yes.\n\nThanks,\n\nOh, and bring the big ladder with you.",
        ),
        ("Warning: the links in my notes are dead, and the external wall is damp.", None),
        ("Il a dit << non >> hier.", None),
        ("ACHTUNG: Diese Mail kommt von extern.\n\nKomm um zwölf.", "Komm um zwölf."),
        ("Cheers,\nZoë\n\n> When?\n\nAt noon.", "Cheers,\n\nAt noon."),
        ("On 3/3/14, Tom <b@example.org> wrote:\n\n    Where?\n\nAt the mill.", "At the mill."),
        ("See you at 10:30\nTom wrote:\n> When?", "See you at 10:30"),
        ("CAUTION: External email. Beware of links.\nCome at noon.", "Come at noon."),
        ("[EXTERNAL]\n\nSee the plan<https://example.org/a?b=c> first.", "See the plan first."),
        ("Come at noon.\nThis email is confidential and may be privileged.", "Come at noon."),
    ],
)
def test_none_of_the_senders_words_is_lost(one, body, own):
    assert one("a.eml", f"{HEAD}\n{body}").text == (own or body)


def test_a_message_in_html_alone(one):
    body = """<p>At the <b>mill</b>.</p><div class="gmail_signature">Miller</div><div class="gmail_quote">
    <div>On Monday at 18:02, Tom wrote:</div>
    <blockquote class="gmail_quote">Where?</blockquote>At noon.</div>"""
    assert one("a.eml", f"{HEAD}Content-Type: text/html\n\n{body}").text == "At the mill.\n\nAt noon."


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_a_short_message_that_claims_to_be_latin_1(one, encoding):
    head = f"{HEAD}Content-Type: text/plain; charset=ISO-8859-1\n\n"
    assert one("a.eml", f"{head}It’s Zoë.".encode(encoding)).text == "It’s Zoë."


def test_a_typed_letter_is_not_mail(one):
    letter = "From: Zoë Ash\nTo: Tom Birch\n\nDear Tom,\n\n-- \nZoë"
    assert one("a.txt", letter).text == letter


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (f"{HEAD}\n> Where?", "empty"),
        (f"{HEAD}Content-Type: multipart/encrypted; boundary=b\n\n", "encrypted"),
        (f"{HEAD}Content-Type: multipart/mixed; boundary=b\n\nCut", "damaged"),
        ("Only some words.", "damaged"),
    ],
)
def test_unreadable_messages(one, content, reason):
    assert one("a.eml", content).reason == reason


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("a.mbox", str.encode),
        ("Inbox", lambda text: text.replace("\n", "\r").encode()),
        ("a.mbox.gz", lambda text: gzip.compress(text.encode("utf-16"))),
    ],
)
def test_each_message_of_a_mailbox_is_a_text_whose_id_lasts(write, read, name, pack):
    bodies = [OWN, "Come.\n\nFrom the mill, turn left.\n>From there, right."]
    before, _ = read(write({name: pack(mailbox(*bodies))}))
    after, _ = read(write({name: pack(mailbox("New.", *bodies))}))
    assert [text.text for text in before] == [OWN, bodies[1].replace(">", "")]
    assert [text.doc_id for text in before] == [text.doc_id for text in after[1:]]
    assert len({text.doc_id for text in after}) == 3


def test_the_limit_is_for_each_message(write, read):
    large = base64.encodebytes(bytes(2000)).decode()
    texts, (reject,) = read(write({"Inbox": mailbox(OWN, large, "Last.")}), max_text_mb=0.001)
    assert [text.text for text in texts] == [OWN, "Last."]
    assert (reject.reason, reject.source[-9:]) == ("too-large", "message 2")


def test_a_maildirs_folders_are_read_and_are_not_authors(write, read):
    corpus = write(dict.fromkeys(["cur/1", "new/2", ".Sent/cur/3", "dovecot-uidlist"], f"{HEAD}\n{OWN}"))
    assert [text.author for text in read(corpus)[0]] == [None] * 3
    assert [text.author for text in read(corpus, sender_as_author=True)[0]] == [ABOUT["sender"]] * 3
    assert read(corpus, [corpus / "cur/1"], sender_as_author=True)[0][-1].author is None


@pytest.mark.parametrize("label", ["iso-8859-15", "koi8-r", "gb2312", "us-ascii", "x-unknown"])
def test_utf8_under_a_wrong_label(one, label):
    assert one("a.eml", f"{HEAD}Content-Type: text/plain; charset={label}\n\n{OWN}").text == OWN


@pytest.mark.parametrize(
    ("words", "label"),
    [
        ("Да.", "koi8-r"),
        ("5 €", "iso-8859-15"),
        ("Młyn", "iso-8859-2"),
        ("水車", "iso-2022-jp"),
        ("磨坊", "gb2312"),
    ],
)
def test_a_few_words_under_the_right_label(one, words, label):
    message = f"From: ash@example.org\nContent-Type: text/plain; charset={label}\n\n{words}"
    assert one("a.eml", message.encode(label)).text == words


@pytest.mark.parametrize("transfer", ["7bit", "base64"])
@pytest.mark.parametrize(
    ("delsp", "body"), [("yes", "At the mi \nll by  \nnoon."), ("no", "At the mill \nby noon.")]
)
def test_flowed_text_is_unwrapped(one, delsp, body, transfer):
    body = f"> Where \n> and when? \n{body}\n-- \nZoë"
    body = base64.b64encode(body.encode()).decode() if transfer == "base64" else body
    head = f"Content-Type: text/plain; format=flowed; delsp={delsp}\nContent-Transfer-Encoding: {transfer}\n"
    assert one("a.eml", f"{HEAD}{head}\n{body}").text == "At the mill by noon."


@pytest.mark.parametrize(
    ("field", "sender"),
    [
        ("Ash (Mills, Ltd) <Ash@example.org>", "ash@example.org"),
        ('"birch@example.org" <ash@example.org>', "ash@example.org"),
        ("ash@example.org (Zoë (the miller) Ash)", "ash@example.org"),
        ("o'ash@example.org, birch@example.org", "o'ash@example.org"),
        ("ash at north.example.org (Zoë Ash)", "ash@north.example.org"),
        ("Zoë <ash at south.example.org>", "ash@south.example.org"),
        ("Zoë Ash [mailto:ash@example.org]", "ash@example.org"),
        ("Zoë Ash via Mills <mills@example.org>", "Zoë Ash"),
        ("=?utf-8?q?Zo=C3=AB_Ash_via_Mills?= <mills@example.org>", "Zoë Ash"),
        ('"Ash, Zoë" </O=MILL/OU=VALLEY/CN=ASH>', "Ash, Zoë"),
    ],
)
def test_the_sender(one, field, sender):
    assert one("a.eml", f"From: {field}\nTo: b@example.org\n\nYes.", sender_as_author=True).author == sender


@pytest.mark.parametrize("separator", ["From ash@example.org", "From -", "From ", "From Zoë Ash"])
@pytest.mark.parametrize("name", ["a.mbox", "Inbox"])
def test_separators_without_a_date(write, read, name, separator):
    bodies = ["One.\n\nFrom here at 10:30 in May 2014\nwe walked.", "Two."]
    texts, _ = read(write({name: "".join(f"{separator}\n{HEAD}\n{body}\n\n" for body in bodies)}))
    assert [text.text for text in texts] == bodies


THREAD = "\n\nFrom: Birch\nSent: Monday\nTo: Ash\nSubject: Mill\n\nWhere?"


@pytest.mark.parametrize(
    ("head", "sender"),
    [
        (HEAD, "ash@example.org"),
        (
            "From:\tAsh, Zoë\nSent:\t4 March 2014 09:12\nTo:\tBirch\nSubject:\tMill\nAttachments:\ta.pdf\n",
            "Ash, Zoë",
        ),
        ("От:\tZoë Ash\nОтправлено:\t4 марта 2014 г. 9:12\nКому:\tBirch\nТема:\t\n", "Zoë Ash"),
        (
            "Subject:\nMill\nFrom:\nZoë <ash@example.org>\nDate:\n04/03/2014, 09:12\nTo:\nBirch\n",
            "ash@example.org",
        ),
        ("Tom Birch\n____________\nFrom: Ash\nSent: 4 March 2014 09:12\nSubject: Mill\n", "Ash"),
        ("", None),
    ],
)
def test_mail_as_text_or_in_a_cell(one, head, sender):
    message = f"{head}\n{OWN}{THREAD}"
    for name, content in {
        "a.txt": message.encode("utf-16"),
        "a.jsonl": json.dumps({"text": message}),
    }.items():
        text = one(name, content, sender_as_author=True)
        assert (text.text, text.author) == (OWN, sender)


def test_a_memo_is_not_mail(one):
    memo = "From: Zoë Ash\nTo: All staff\nDate: 4 March 2014\nSubject: The wheel\n\nIt is mended."
    assert one("a.txt", memo).text == memo
    assert one("a.txt", f"MEMO\n\n{memo}").text == f"MEMO\n\n{memo}"


def outlook_message(strings):
    """A compound file of 4096-byte sectors: the table, the directory, and one for each stream."""
    end, free = 0xFFFFFFFE, 0xFFFFFFFF
    streams = {f"__substg1.0_{key:04X}001F": value.encode("utf-16-le") for key, value in strings.items()}
    listed = b"".join(struct.pack("<HHIQ", 0x1F, key, 6, 0) for key in strings)
    streams["__properties_version1.0"] = bytes(32) + listed

    def entry(name, kind, right, child, start, size):
        return struct.pack(
            "<64sHBB3I36xIQ",
            name.encode("utf-16-le"),
            2 * len(name) + 2,
            kind,
            1,
            free,
            right,
            child,
            start,
            size,
        )

    directory = entry("Root Entry", 5, free, 1, end, 0) + b"".join(
        entry(name, 2, at + 1 if at < len(streams) else free, free, at + 1, 4096)
        for at, name in enumerate(streams, 1)
    )
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H6x10I", 62, 4, 0xFFFE, 12, 6, 1, 1, 1, 0, 4096, end, 0, end, 0, 0
    )
    table = struct.pack(f"<{len(streams) + 2}I", 0xFFFFFFFD, *[end] * (len(streams) + 1)).ljust(4096, b"\xff")
    sectors = [header.ljust(512, b"\xff"), table, directory, *streams.values()]
    return b"".join(sector.ljust(4096, b"\0") for sector in sectors)


@pytest.mark.parametrize(
    "body", [{0x1000: OWN + THREAD}, {0x1013: "<p>" + (OWN + THREAD).replace("\n", "<br>")}]
)
def test_outlooks_msg(one, body):
    content = outlook_message({0x0C1A: "Zoë Ash", 0x0C1F: "/O=MILL/CN=ASH", 0x5D01: "Ash@example.org"} | body)
    text = one("a.msg", content, sender_as_author=True)
    assert (text.text, text.author) == (OWN, "ash@example.org")
