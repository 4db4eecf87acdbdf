"""A message as plain values. Mail comes from anyone, so nothing in it may make a listing fail."""

import email
import re
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import getaddresses
from html.parser import HTMLParser
from typing import Any

_UNSEEN_ELEMENTS = frozenset({"script", "style", "title"})
_BLOCKS = frozenset({"br", "p", "div", "tr", "li", "blockquote", "table", "hr", "h1", "h2", "h3", "h4", "h5", "h6"})
_HEADER_CHARACTERS = 20_000


class _Lenient(Message):
    def get_param(self, param: str, failobj: Any = None, header: str = "content-type", unquote: bool = True) -> Any:
        try:
            value: Any = super().get_param(param, failobj, header, unquote)
        except (TypeError, ValueError):  # The library trips over some malformed RFC 2231 continuations.
            return failobj
        return _text(value[2].encode("raw-unicode-escape"), value[0]) if isinstance(value, tuple) else value


def parse(data: bytes) -> Message:
    # The newer policies raise on some malformed headers. The default one leaves headers as text.
    try:
        return email.message_from_bytes(data, _Lenient)
    except RecursionError:
        return email.message_from_bytes(re.split(rb"(?im)^content-type:", data)[0], _Lenient)


def raw_header(message: Message, name: str) -> str:
    values = ", ".join(str(value) for key, value in message.raw_items() if key.lower() == name)
    text = values.encode(errors="surrogateescape").decode(errors="replace")
    return re.sub(r"\r?\n", "", text).strip() if len(text) <= _HEADER_CHARACTERS else ""


def decoded(header: str) -> str:
    """With its encoded words spelled out."""

    def spell(words: re.Match[str]) -> str:
        try:
            return "".join(_text(part, charset) for part, charset in decode_header(words[0]))
        except HeaderParseError:
            return words[0]

    word = r"=\?[\w*.:-]+\?[bqBQ]\?[ ->@-~]*\?="
    return re.sub(rf"{word}(?:\s*{word})*", spell, header)


def _text(data: bytes | str, charset: str | None) -> str:
    if isinstance(data, str):
        return data
    try:
        return data.decode(charset or "utf-8", errors="replace").encode(errors="replace").decode()
    except (LookupError, ValueError):
        return data.decode(errors="replace")


def people(message: Message, name: str) -> list[tuple[str, str]]:
    try:
        return [(decoded(shown), address) for shown, address in getaddresses([raw_header(message, name)]) if address]
    except RecursionError:
        return []


def addresses(message: Message, *names: str) -> list[str]:
    return [address for name in names for _, address in people(message, name)]


def summary(message: Message, about: bytes, own_address: str) -> dict[str, Any]:
    name, sender = next(iter(people(message, "from")), ("", ""))
    return {
        "from": sender,
        "from_name": name,
        "to": addresses(message, "to"),
        "subject": decoded(raw_header(message, "subject")),
        "date": raw_header(message, "date"),
        "unread": b"\\seen" not in about.lower(),
        "own": bool(sender) and sender.lower() == own_address.lower(),
        "auto_reply": raw_header(message, "auto-submitted").lower().startswith("auto-replied"),
    }


def content(message: Message) -> dict[str, Any]:
    attachments: list[dict[str, Any]] = []
    text = _body(message, attachments)
    reply_to = addresses(message, "reply-to") or addresses(message, "from")
    return {"cc": addresses(message, "cc"), "reply_to": reply_to, "attachments": attachments, "text": text}


def _body(part: Message, attachments: list[dict[str, Any]]) -> str:
    kind, payload = part.get_content_type(), part.get_payload()
    if isinstance(payload, list):
        children = [child for child in payload if isinstance(child, Message)]
        if kind == "multipart/alternative":
            children.sort(key=lambda child: child.get_content_type() != "text/plain")
        texts = [text for child in children if (text := _body(child, attachments)).strip()]
        if kind == "message/rfc822" and children:
            heading = (f"{name.title()}: {decoded(raw_header(children[0], name))}" for name in ("from", "subject"))
            texts.insert(0, "\n".join(["[An enclosed message]", *heading]))
        return "\n\n".join(texts[:1] if kind == "multipart/alternative" else texts)
    data = part.get_payload(decode=True)
    data = data if isinstance(data, bytes) else b""
    if kind not in ("text/plain", "text/html") or part.get_content_disposition() == "attachment":
        name = decoded(str(part.get_filename(""))).encode(errors="replace").decode()
        attachments.append({"name": name, "type": kind.encode(errors="replace").decode(), "bytes": len(data)})
        return ""
    text = _text(data, part.get_content_charset()).replace("\r\n", "\n")
    return _Words.of(text) if kind == "text/html" else text


class _Words(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self._pieces: list[str] = []
        self._unseen = False
        self._link = ""

    @classmethod
    def of(cls, html: str) -> str:
        parser = cls()
        parser.feed(html.replace("<![", "<!x"))  # The parser asserts on marked sections that it does not know.
        parser.close()
        lines = (" ".join(line.split()) for line in "".join(parser._pieces).split("\n"))
        return "\n".join(filter(None, lines))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._unseen = tag in _UNSEEN_ELEMENTS
        self._pieces.append("\n" if tag in _BLOCKS else " " if tag in ("td", "th") else "")
        if tag == "a":
            self._link = dict(attrs).get("href") or ""

    def handle_endtag(self, tag: str) -> None:
        self._unseen = False
        self._pieces.append("\n" if tag in _BLOCKS else f" <{self._link}>" if tag == "a" and self._link else "")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self._pieces.append(data.replace("\n", " "))
