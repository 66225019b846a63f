"""Web addresses, which would be counted as words and punctuation."""

import re

_DOMAINS = ("com", "org", "net", "edu", "gov", "io", "co", "ly", "be", "me", "gl", "uk", "de", "fr", "ru")
# It begins with the slash, which a search finds quickly.
_SIGN = re.compile("/(?:(?<=:/)/|" + "|".join(rf"(?<=\.{domain}/)" for domain in _DOMAINS) + ")")
_CHARACTER = r"""[^\s<>"()\[\]«»\u2010-\U0010ffff]"""
_ADDRESS = (
    rf"(?:(?i:https?|ftp)://|(?<![\w.@/-])(?:www\.(?=[\w-]+\.\w)|(?:[\w-]++\.)+(?:{'|'.join(_DOMAINS)})/))"
    rf"(?:(?:{_CHARACTER}|\({_CHARACTER}*+\))+(?<![.,;:!?'*]))?"
)
_LINK = re.compile(rf" ?(?:<{_ADDRESS} ?>|\({_ADDRESS}\)|\[{_ADDRESS}\]|{_ADDRESS})")


def without_links(text: str) -> str:
    """Removes web addresses, with any brackets around them. The sentence keeps its punctuation."""
    return _LINK.sub("", text) if "www." in text or _SIGN.search(text) else text
