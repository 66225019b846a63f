"""Outlook's .msg, by python-oxmsg."""

from oxmsg import Message
from oxmsg.domain.constants import PID_RTF_COMPRESSED, PID_SENDER_SMTP_ADDRESS

from stylo_spark.corpus.decoding import unix_lines
from stylo_spark.corpus.failures import encrypted
from stylo_spark.corpus.formats.mail import as_plain, from_body, sender_in
from stylo_spark.corpus.records import Extracted, Unreadable
from stylo_spark.settings import Input


def read(data: bytes, settings: Input) -> Extracted:
    """Returns the sender's own words, with the sender and the date."""
    message = Message.load(data)
    if message.message_class.upper() == "IPM.NOTE.SMIME":
        raise encrypted()
    body = (message.body or "").strip("\0 \r\n") or as_plain(message.html_body or "")
    if not body and message.properties.binary_prop_value(PID_RTF_COMPRESSED):
        raise Unreadable("unsupported", "a message whose only body is Outlook's rich text; save it as text")
    # Within one Exchange server, `sender` has a directory's path in place of an address.
    address = message.properties.str_prop_value(PID_SENDER_SMTP_ADDRESS)
    about = sender_in((address or message.sender or "").replace("\0", ""))
    if message.sent_date:
        about["date"] = message.sent_date.isoformat()
    return from_body(unix_lines(body.replace("\0", "")), None, len(body.split()), about)
