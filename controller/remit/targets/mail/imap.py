"""A mailbox over IMAP. Text from an agent goes out only as a literal or an encoded folder name, never as syntax."""

import contextlib
import imaplib
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from typing import Any

from remit.limits import LIMITS
from remit.targets.installed import Call, Failed, NotSent
from remit.targets.mail.servers import decode_folder, encode_folder, quoted, said, sasl_plain, server_at

_HEADERS = "FROM TO CC REPLY-TO SUBJECT DATE MESSAGE-ID REFERENCES AUTO-SUBMITTED"
_LISTED = re.compile(rb'\((?P<flags>[^)]*)\) (?:"(?:\\.|[^"])"|NIL) (?P<name>.*)')
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_BROKEN = (OSError, imaplib.IMAP4.error)


@contextlib.contextmanager
def open_mailbox(call: Call) -> Iterator["Mailbox"]:
    """Until `Mailbox.changed` is set, any failure is `NotSent`."""
    server = server_at(call.url, "imap", has_ca_file=call.has_ca_file)
    mailbox = None
    try:
        if server.protection == "tls":
            imap: Any = imaplib.IMAP4_SSL(server.host, server.port, ssl_context=call.tls, timeout=call.timeout)
        else:
            imap = imaplib.IMAP4(server.host, server.port, timeout=call.timeout)
        try:
            if server.protection == "starttls":
                if "STARTTLS" not in imap.capabilities:
                    raise NotSent(f"{call.url} does not offer STARTTLS, and the password travels only under TLS.")
                imap.starttls(call.tls)
            _sign_in(imap, call)
            yield (mailbox := Mailbox(imap))
        finally:
            with contextlib.suppress(*_BROKEN):
                imap.sock.settimeout(1)
                imap.logout()
            with contextlib.suppress(OSError):
                imap.shutdown()
    except _BROKEN as error:
        if mailbox and mailbox.changed:
            raise
        raise NotSent(f"{call.url}: {said(error.args if isinstance(error, imaplib.IMAP4.error) else error)}") from None


def _sign_in(imap: Any, call: Call) -> None:
    username, password = call.secrets["username"], call.secrets["password"]
    if "AUTH=PLAIN" in imap.capabilities:
        imap.authenticate("PLAIN", lambda _: sasl_plain(call))
    elif (both := username + password).isascii() and both.isprintable():
        imap.login(quoted(username), password)
    else:
        raise NotSent(f"{call.url} takes only printable ASCII in a user name and password; deposit them again.")


class Mailbox:
    def __init__(self, imap: Any) -> None:
        self.changed = False
        self._imap = imap
        self._folder = ""
        self._validity = ""
        self._count = 0

    def folders(self) -> list[str]:
        names = []
        for line in self._ok(self._imap.list()):
            head, literal = line if isinstance(line, tuple) else (line, None)
            if (listed := _LISTED.match(head or b"")) and b"\\noselect" not in listed["flags"].lower():
                name = literal or re.sub(rb'^"|"$|\\(.)', rb"\1", listed["name"])
                names.append(decode_folder(name.decode(errors="replace")))
        return sorted(names)

    def open(self, folder: str, *, to_change: bool = False) -> None:
        status, reply = self._imap.select(encode_folder(folder), readonly=not to_change)
        if status != "OK":
            raise NotSent(f"the folder {folder!r} cannot be opened. The folders are: {', '.join(self.folders())}.")
        self._folder, self._count = folder, int(reply[-1] or 0)
        self._validity = said(self._imap.response("UIDVALIDITY")[1])

    def id_of(self, uid: int) -> str:
        """A UID means another message once the server renumbers the folder, so an id names the numbering too."""
        return f"{self._validity}-{uid}"

    def uid_of(self, message_id: str) -> int:
        validity, _, uid = message_id.partition("-")
        if validity != self._validity:
            raise self._missing(message_id)
        return int(uid)

    def find(self, wanted: dict[str, Any]) -> list[int]:
        """The UIDs that match, newest first. There may be more than `limit`."""
        terms = ["UNDELETED", *(["UNSEEN"] if wanted["unread"] else [])]
        terms += [f"{key.upper()} {_day(wanted[key])}" for key in ("since", "before") if key in wanted]
        if "days" in wanted:
            terms.append(f"SINCE {_day(str(datetime.now(UTC).date() - timedelta(wanted['days'])))}")
        phrases = {key: wanted[key] for key in ("text", "from", "to", "subject") if wanted.get(key)}
        below = self.uid_of(wanted["older_than"]) if "older_than" in wanted else None
        found: list[int] = []
        # In windows from the newest down, so that a folder of a million messages costs no more than it must.
        top, window = self._count, 1000
        while top > 0 and len(found) <= wanted["limit"]:
            scope = [f"{max(1, top - window + 1)}:{top}", *terms]
            matches = [self._search([*scope, key.upper()], phrase) for key, phrase in phrases.items()]
            uids = set.intersection(*matches) if matches else self._search(scope, None)
            found += sorted((uid for uid in uids if below is None or uid < below), reverse=True)
            top, window = top - window, min(window * 8, 64_000)
        return found

    def _search(self, terms: list[str], phrase: str | None) -> set[int]:
        self._imap.literal = phrase and phrase.encode()
        reply = self._ok(self._imap.uid("SEARCH", *(["CHARSET", "UTF-8"] if phrase else []), *terms))
        return {int(uid) for line in reply for uid in (line or b"").split()}

    def headers(self, uids: list[int]) -> dict[int, tuple[bytes, bytes]]:
        """For each UID, what the server says about the message, and its headers."""
        return self._fetch(uids, f"FLAGS RFC822.SIZE BODY.PEEK[HEADER.FIELDS ({_HEADERS})]") if uids else {}

    def one(self, message_id: str, *, whole: bool = False) -> tuple[bytes, bytes]:
        uid = self.uid_of(message_id)
        found = self.headers([uid]).get(uid)
        if found and whole:
            if (size := re.search(rb"RFC822\.SIZE (\d+)", found[0])) and int(size[1]) > LIMITS.response_bytes:
                raise Failed(f"the message is too large to read; {LIMITS.describe('response_bytes')}.")
            found = self._fetch([uid], "FLAGS BODY.PEEK[]").get(uid)
        if found is None:
            raise self._missing(message_id)
        return found

    def _fetch(self, uids: list[int], items: str) -> dict[int, tuple[bytes, bytes]]:
        reply = self._ok(self._imap.uid("FETCH", ",".join(map(str, uids)), f"(UID {items})"))
        fetched = {}
        for part, after in zip(reply, [*reply[1:], b""], strict=True):
            if isinstance(part, tuple):
                about = part[0] + (after if isinstance(after, bytes) else b"")  # Items may follow the literal.
                if uid := re.search(rb"[( ]UID (\d+)", about):
                    fetched[int(uid[1])] = about, part[1]
        return fetched

    def move(self, message_id: str, folder: str) -> str | None:
        """Returns the message's new id, if the server tells it."""
        self.one(message_id)
        uid, abilities = str(self.uid_of(message_id)), said(self._ok(self._imap.capability())).upper().split()
        if "MOVE" not in abilities and "UIDPLUS" not in abilities:
            raise NotSent("this server cannot move one message without erasing others that are marked as deleted.")
        self.changed = True
        status, reply = self._imap.uid("MOVE" if "MOVE" in abilities else "COPY", uid, encode_folder(folder))
        if status != "OK":
            raise Failed(f"it cannot be moved to {folder!r}. The folders are: {', '.join(self.folders())}.")
        copied = re.fullmatch(r"(\d+) \d+ (\d+)", said(self._imap.response("COPYUID")[1]))
        if "MOVE" not in abilities:
            for command in (("STORE", uid, "+FLAGS.SILENT", r"(\Deleted)"), ("EXPUNGE", uid)):
                status, reply = self._imap.uid(*command)
                if status != "OK":
                    raise Failed(f"it was copied to {folder!r}, but is still in {self._folder!r}: {said(reply)}")
        return f"{copied[1]}-{copied[2]}" if copied else None

    def keep_copy(self, folder: str, message: bytes) -> None:
        self._ok(self._imap.append(encode_folder(folder), r"(\Seen)", None, message))

    def _ok(self, answer: tuple[str, list[Any]]) -> list[Any]:
        if answer[0] != "OK":
            raise NotSent(said(answer[1]))
        return answer[1]

    def _missing(self, message_id: str) -> NotSent:
        return NotSent(f"{self._folder!r} has no message {message_id}; take the id and folder from list or search.")


def _day(text: str) -> str:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise NotSent(f"{text!r} is not a day; write it like 2027-01-31.") from None
    return f"{day.day}-{_MONTHS[day.month - 1]}-{day.year:04}"
