"""Composing a message. Every header is built from checked or encoded pieces, so no value can start another."""

import email.policy
import re
from email.header import Header
from email.message import EmailMessage, Message
from email.utils import formataddr, formatdate, make_msgid, parseaddr

from remit.targets.installed import Call, NotSent
from remit.targets.mail.reading import decoded, raw_header

# Left to refold, the library would decode an encoded word, line breaks included.
_POLICY = email.policy.SMTP.clone(refold_source="none")
_ADDRESS = re.compile(r"[\w#$&'*+/=^`{|}~.-]+@[\w.-]+", re.ASCII)
_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,250}>")
_REFERENCES_KEPT = 20


def sender_of(call: Call) -> tuple[str, str]:
    """The name and the address."""
    return parseaddr(call.options["from"] or call.secrets["username"])


def compose(call: Call, subject: str, original: Message | None = None) -> tuple[bytes, str]:
    """The message and its Message-ID."""
    name, sender = sender_of(call)
    if not _ADDRESS.fullmatch(sender):
        raise NotSent("the mailbox has no sender's address; an operator must set its option `from`.")
    if not all(map(_ADDRESS.fullmatch, call.params["to"] + call.params["cc"])):
        raise NotSent("give each recipient as one bare address, like ann@example.com.")
    message_id = make_msgid(domain=sender.partition("@")[2])
    headers = {
        "From": formataddr((_one_line(name), sender)),
        "To": ",\n ".join(call.params["to"]),
        "Cc": ",\n ".join(call.params["cc"]),
        "Subject": _encoded(_one_line(subject)),
        "Date": formatdate(usegmt=True),
        "Message-ID": message_id,
        # It keeps two programs from answering each other for ever.
        "Auto-Submitted": "auto-generated" if original is None else "auto-replied",
    }
    if original is not None:
        parent = _MESSAGE_ID.findall(raw_header(original, "message-id"))[:1]
        thread = _MESSAGE_ID.findall(raw_header(original, "references")) + parent
        headers |= {"In-Reply-To": "".join(parent), "References": "\n ".join(thread[-_REFERENCES_KEPT:])}
    message = EmailMessage(_POLICY)
    for header, value in headers.items():
        if value:
            message.set_raw(header, value)
    message.set_content(call.params["text"], cte="quoted-printable")
    return message.as_bytes(), message_id


def reply_subject(original: Message) -> str:
    subject = decoded(raw_header(original, "subject"))[:900]
    return subject if subject.lower().startswith("re:") else f"Re: {subject}"


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f\x85\u2028\u2029]+", " ", text).strip()


def _encoded(text: str) -> str:
    plain = text.isascii() and "=?" not in text
    return text if plain else Header(text, "utf-8", header_name="Subject").encode()
