"""Chats that are exported as JSON: Slack, Telegram, Messenger, Instagram, Discord and Google Chat."""

import html
import json
import posixpath
import re
from collections.abc import Collection, Iterator
from typing import Any

from stylo_spark.corpus.chats.speakers import Message
from stylo_spark.corpus.failures import explain
from stylo_spark.corpus.includes import Fetch
from stylo_spark.corpus.signatures import opening_of

_SLACK = re.compile(r'\[\s*\{(?=.*"ts": ?"\d+\.\d+")(?=.*"type": ?"message")', re.S)
# One object, and not one a line, with keys that only these apps write.
_OTHER_APPS = re.compile(
    r'\{(?!.*\}\s*\n\{)(?:(?=.*"(?:personal_information|frequent_contacts)":)'
    r'|(?=.*"(?:chats|contacts)":\s*\{\s*"about")|(?=.*"messages":\s*\[)'
    r'(?=.*"(?:from_id|actor|sender_name|senderName|creator|isBot)":)'
    r'|\s*"participants":\s*\[\s*\{\s*"name")',
    re.S,
)
_DAY = re.compile(r"/\d{4}-\d\d-\d\d\.json$")
_USERS = "users.json"
_SLACK_LISTS = "channels groups dms mpims integration_logs canvases lists file_conversations"

_TYPED_IN_SLACK = (None, "thread_broadcast", "file_share", "me_message")
_SLACK_LINK = re.compile(r"<(?:https?|mailto|tel):[^<>|]*\|([^<>]*)>")
_SLACK_CODES = re.compile(r" ?<(?:[@#!]|https?:|mailto:|tel:)[^<>]*>")
_DISCORD_CODES = re.compile(r" ?<(?:[@#]|a?:\w+:|t:)[^<>]*>")
_EMOJI_NAME = re.compile(r" ?(?<![\w:])(?::(?:[a-z][\w+-]*|[+-]1|100):)+(?!\w)")
_QUOTED_REST = re.compile(r"^>>> ?(?s:.*)", re.M)
_NOT_TYPED_IN_TELEGRAM = ("link", "mention", "mention_name", "bot_command", "code", "pre", "blockquote")
# What follows the sender's name in a notice, which is not marked as one.
_META_NOTICE = re.compile(
    r"(?:sent (?:an? (?:attachment|photo|video|link|sticker|GIF|voice message|live location)|\d+ photos)"
    r"|[Ll]iked a message|[Rr]eacted \S+ to your message|unsent a message|(?:left|created) the group"
    r"|(?:added|removed) .{1,100} (?:to|from) the group|named the group .*|changed the (?:group|theme).*"
    r"|set (?:the|your|his own|her own|their own) nickname .*|set the (?:emoji|quick reaction) to \S+"
    r"|(?:joined|started) (?:the|an?) (?:video |audio )?(?:call|chat)|are now connected on Messenger)\.? ?"
)


def is_chat(data: bytes) -> bool:
    """Tells by its opening whether JSON is a chat, and not rows."""
    opening = opening_of(data)
    return bool(_SLACK.match(opening) or _OTHER_APPS.match(opening))


def slack_channels(urls: Collection[str], fetch: Fetch) -> dict[str, list[str]]:
    """Groups Slack's files, one a day, under each channel's first. The workspace's lists go with them."""
    folders: dict[str, list[str]] = {}
    for url in sorted(filter(_DAY.search, urls)):
        folders.setdefault(posixpath.dirname(url), []).append(url)
    channels = {}
    for folder, (first, *days) in folders.items():
        names = (_USERS, *(f"{name}.json" for name in _SLACK_LISTS.split()))
        lists = [url for name in names if (url := f"{posixpath.dirname(folder)}/{name}") in urls]
        try:
            if is_chat(fetch(first) or b""):
                channels[first] = days + lists
        except Exception as error:
            explain(error)  # It will fail again when it is read, and be rejected.
    return channels


def is_slack_file(url: str) -> bool:
    """Tells whether a file has the name of a channel's day, or of the list of members."""
    return bool(_DAY.search(url)) or posixpath.basename(url) == _USERS


def json_messages(export: str) -> list[Message]:
    """Returns what people typed, without notices, bots and forwarded messages."""
    parsed = json.loads(export, strict=False)
    return list(filter(None, map(_slack, parsed)) if isinstance(parsed, list) else _listed(parsed))


def _listed(export: dict[str, Any]) -> Iterator[Message]:
    for key in ("chats", "left_chats"):  # A whole Telegram account.
        for chat in export.get(key, {}).get("list", []):
            yield from _listed(chat) if chat.get("type") != "bot_chat" else ()
    messages = export.get("messages", [])
    # Meta lists the newest first.
    for message in sorted(messages, key=lambda each: each.get("timestamp_ms", 0)):
        read = next((read for key, read in _READERS.items() if key in message), None)
        if read and (found := read(message)):
            yield found


def _slack(message: dict[str, Any]) -> Message | None:
    if "id" in message and "ts" not in message:  # An entry of users.json gives an id its name.
        return Message(message["id"], _slack_name(message), "")
    user = message.get("user", "USLACKBOT")
    if message.get("subtype") not in _TYPED_IN_SLACK or message.get("bot_id") or user == "USLACKBOT":
        return None
    text = html.unescape(_SLACK_CODES.sub("", _SLACK_LINK.sub(r"\1", message.get("text") or "")))
    return Message(user, _slack_name(message.get("user_profile") or {}), _without_shorthand(text))


def _slack_name(user: dict[str, Any]) -> str | None:
    return user.get("real_name") or user.get("profile", {}).get("real_name") or user.get("name")


def _without_shorthand(text: str) -> str:
    return _EMOJI_NAME.sub("", _QUOTED_REST.sub("", text))


def _telegram(message: dict[str, Any]) -> Message | None:
    if message.keys() & {"forwarded_from", "saved_from", "via_bot"}:
        return None
    pieces = text if isinstance(text := message.get("text") or "", list) else [text]
    typed = (
        piece if isinstance(piece, str) else "" if piece["type"] in _NOT_TYPED_IN_TELEGRAM else piece["text"]
        for piece in pieces
    )
    return Message(str(message.get("from_id") or message["from"]), message.get("from"), "".join(typed))


def _meta(message: dict[str, Any]) -> Message | None:
    name = message.get("sender_name") or message.get("senderName")
    text = message.get("content") or message.get("text")
    # All who have closed their accounts have one name.
    if not name or not text or name.lower() in ("facebook user", "instagram user"):
        return None
    if (
        message.get("type") in ("Call", "Subscribe", "Unsubscribe", "placeholder")
        or "call_duration" in message
    ):
        return None
    deeds = (text.removeprefix(f"{who} ") for who in (name, name.partition(" ")[0], "You"))
    is_notice = any(_META_NOTICE.fullmatch(deed) for deed in deeds)
    return None if is_notice or message.get("is_unsent") else Message(name, name, text)


def _discord(message: dict[str, Any]) -> Message | None:
    author = message["author"]
    if author.get("isBot") or message.get("type", "Default") not in ("Default", "Reply"):
        return None
    text = _without_shorthand(_DISCORD_CODES.sub("", message.get("content") or ""))
    return Message(str(author.get("id") or author["name"]), author["name"], text)


def _google(message: dict[str, Any]) -> Message | None:
    creator = message["creator"]
    if creator.get("user_type") == "Bot":
        return None
    return Message(creator.get("email") or creator["name"], creator["name"], message.get("text") or "")


# By a key that only that app's messages have, in the order in which to try them.
_READERS = {
    "from": _telegram,
    "sender_name": _meta,
    "senderName": _meta,
    "creator": _google,
    "content": _discord,
}
