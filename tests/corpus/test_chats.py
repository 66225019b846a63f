import json

import pytest

SAID = {"Zoë Ash": "Note: it’s the wheel\n\nand the weir", "Tom Birch": "Again?\nSurely not"}


def said(result):
    texts, rejects = result
    assert not rejects
    return {text.author: text.text for text in texts}


@pytest.mark.parametrize(
    "stamp",
    [
        "04/03/2014, 09:12 - ",
        "3/4/14, 9:12\u202fAM - ",
        "04.03.14, 09:12 - ",
        "4/3/14 9:12 a.\u00a0m. - ",
        "2014-03-04 09:12 - ",
        "2014/3/4 上午9:12 - ",
        "4.3.2014 klo 9.12 - ",
        "04/03/2014 à 09:12 - ",
        "[04/03/2014, 09:12:33] ",
        "\u200e[3/4/14, 9:12:33\u202fPM] ",
        "[09:12, 04/03/2014] ",
    ],
)
def test_whatsapp(write, read, stamp):
    lines = [
        "Messages and calls are end-to-end encrypted.",
        'Tom Birch changed the subject to "Mill: repairs"',
        "Mill: \u200eTom Birch added you",
        "Zoë Ash: Note: it’s the wheel",
        "Tom Birch: <Medien ausgeschlossen>",
        "Tom Birch: \u200eimage omitted",
        "Tom Birch: IMG-1.jpg (file attached)\nAgain?\nSurely not",
        "Zoë Ash: You deleted this message",
        "~\u202fZoë Ash: and the weir https://example.org <This message was edited>",
    ]
    assert said(read(write({"Ash/chat.txt": "".join(f"{stamp}{line}\r\n" for line in lines)}))) == SAID


def test_a_diary_is_not_a_chat(one):
    diary = "04/03/2014, 09:12 - Went to the mill: shut.\n05/03/2014, 10:00 - Rain all day."
    assert one("a.txt", diary).text == diary


def test_messages_are_joined_into_texts_whose_ids_last(write, read):
    def chat(count):
        return {"c.txt": "".join(f"4/3/14, 09:12 - {'AB'[n % 2]}: {f'w{n} ' * 10}\n" for n in range(count))}

    before, after = read(write(chat(260)))[0], read(write(chat(300)))[0]
    assert [(text.doc_id, len(text.text.split())) for text in before[:2]] == [
        ("c.txt/A/1", 500),
        ("c.txt/A/2", 800),
    ]
    assert before[0] == after[0] and len(after) == 6
    asked = read(write({"a.txt": "Words."}, "known"), [write({}) / "c.txt"])[0][1]
    assert (asked.doc_id, asked.author) == ("questioned/c.txt/A/1", None)


def telegram(name, text, **more):
    return {"type": "message", "from": name, "from_id": f"user{len(name)}", "text": text} | more


def meta(name, text, time):
    return {
        "sender_name": name.encode().decode("latin-1"),
        "timestamp_ms": time,
        "content": text.encode().decode("latin-1"),
    }


def discord(name, text, **more):
    return {"type": "Default", "content": text, "author": {"id": name, "name": name, "isBot": False} | more}


TELEGRAM = {
    "name": "Mill",
    "messages": [
        {"type": "service", "actor": "Tom Birch", "action": "pin_message", "text": ""},
        telegram(
            "Zoë Ash", ["Note: it’s the ", {"type": "bold", "text": "wheel"}, {"type": "pre", "text": "x"}]
        ),
        telegram("Tom Birch", "Another's words", forwarded_from="Cole"),
        telegram("Tom Birch", SAID["Tom Birch"]),
        telegram("Zoë Ash", "and the weir"),
    ],
}
EXPORTS = {
    "telegram": TELEGRAM,
    "account": {"about": "Your data", "chats": {"about": "Your chats", "list": [TELEGRAM]}},
    "messenger": {
        "participants": [{"name": "Tom Birch"}],
        "messages": [
            meta("Zoë Ash", "and the weir", 4),
            meta("Tom Birch", "Tom sent an attachment.", 3),
            meta("Tom Birch", SAID["Tom Birch"], 2),
            meta("Zoë Ash", "Note: it’s the wheel", 1),
            {"sender_name": "Tom Birch", "timestamp_ms": 0, "photos": []},
        ],
    },
    "discord": {
        "guild": {},
        "messages": [*(discord(*each) for each in SAID.items()), discord("Bot", "Hi", isBot=True)],
    },
    "google": {"messages": [{"creator": {"name": name}, "text": text} for name, text in SAID.items()]},
}


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("app", EXPORTS)
def test_exports_in_json(write, read, app, indent):
    assert said(read(write({"a.json": json.dumps(EXPORTS[app], indent=indent)}), part_mb=1e-4)) == SAID


def test_namesakes_stay_apart(write, read):
    chat = {"messages": [telegram("Tom", "One"), telegram("Tom", "Two", from_id="user9")]}
    assert said(read(write({"a.json": json.dumps(chat)}))) == {"Tom (user3)": "One", "Tom (user9)": "Two"}


def test_rows_that_mention_messages_are_still_rows(write, read):
    rows = "".join(
        json.dumps({"author": name, "text": "Words.", "messages": [], "actor": 1}) + "\n" for name in "AB"
    )
    assert said(read(write({"a.jsonl": rows}))) == {"A": "Words.", "B": "Words."}


@pytest.mark.parametrize("packed", ["", "zip", "tar"])
def test_a_slack_channels_days_are_joined(write, read, zipped, tarred, packed):
    def message(user, text, **more):
        return {"type": "message", "user": user, "text": text, "ts": "1.1"} | more

    export = {
        "users.json": [
            {"id": "U1", "real_name": "Zoë Ash"},
            {"id": "U2", "profile": {"real_name": "Tom Birch"}},
        ],
        "channels.json": [{"id": "C1", "name": "mill"}],
        "mill/2014-03-04.json": [
            message("U2", "<@U2> has joined the channel", subtype="channel_join"),
            message("U1", "<!here> Note: it’s <https://example.org|the wheel> :cry::skin-tone-2:"),
            message("U3", "Build passed", bot_id="B1"),
        ],
        "mill/2014-03-05.json": [
            message("U2", "&gt; the wheel\nAgain? <#C1|mill>\nSurely not ```x = 1```"),
            message("U1", "and the weir"),
        ],
    }
    files = {name: json.dumps(content) for name, content in export.items()}
    pack = {"zip": zipped, "tar": tarred}.get(packed)
    assert said(read(write({f"a.{packed}": pack(files)} if pack else files))) == SAID


def test_a_chat_that_cannot_be_read_says_why(one):
    assert "JSON" in one("messages.html", '<div class="message default clearfix">Hi</div>').detail
    assert one("a.json", json.dumps(TELEGRAM)[:-20]).reason == "damaged"
