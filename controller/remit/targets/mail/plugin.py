"""The entry point: the manifest, and one function for each of its actions."""

import dataclasses
from collections.abc import Callable
from email.message import Message
from importlib.resources import files
from typing import Any

from remit.targets.installed import Call, NotSent
from remit.targets.mail import reading, smtp, writing
from remit.targets.mail.imap import open_mailbox

manifest = files("remit.targets.mail").joinpath("manifest.yaml").read_text(encoding="utf-8")

# So that no sender can push a full page past `max_result`, and stop the poll for new mail.
_LISTED_CHARACTERS = 2000


def perform(call: Call) -> dict[str, Any]:
    return _ACTIONS[call.action](call)


def _check(call: Call) -> dict[str, Any]:
    with open_mailbox(call) as mailbox:
        folders = mailbox.folders()
    if not call.options["smtp"]:
        return {"folders": folders, "can_send": False}
    with smtp.signed_in(call):
        return {"folders": folders, "can_send": True}


def _find(call: Call) -> dict[str, Any]:
    limit = int(call.params["limit"])
    with open_mailbox(call) as mailbox:
        mailbox.open(call.params["folder"])
        uids = mailbox.find(call.params)
        fetched = mailbox.headers(uids[:limit])
    messages = [
        _summary(call, mailbox.id_of(uid), reading.parse(fetched[uid][1]), fetched[uid][0])
        for uid in uids[:limit]
        if uid in fetched
    ]
    for message in messages:
        del message["to"][10:]
        # Left out whole: a cut could split a secret, which redaction would then miss.
        message |= {key: "[too long]" for key, value in message.items() if len(ascii(value)) > _LISTED_CHARACTERS}
    return {"messages": messages, "next": mailbox.id_of(uids[limit - 1]) if len(uids) > limit else None}


def _summary(call: Call, message_id: str, message: Message, about: bytes) -> dict[str, Any]:
    place = {"id": message_id, "folder": call.params["folder"]}
    return place | reading.summary(message, about, writing.sender_of(call)[1])


def _read(call: Call) -> dict[str, Any]:
    with open_mailbox(call) as mailbox:
        mailbox.open(call.params["folder"])
        about, data = mailbox.one(call.params["id"], whole=True)
    message = reading.parse(data)
    return _summary(call, call.params["id"], message, about) | reading.content(message)


def _reply(call: Call) -> dict[str, Any]:
    with open_mailbox(call) as mailbox:
        mailbox.open(call.params["folder"])
        original = reading.parse(mailbox.one(call.params["id"])[1])
    known = {address.lower() for address in reading.addresses(original, "from", "reply-to", "to", "cc")}
    if strangers := [address for address in call.params["to"] + call.params["cc"] if address.lower() not in known]:
        raise NotSent(f"a reply goes only to people on the message, and {', '.join(strangers)} is not on it.")
    return _deliver(call, writing.reply_subject(original), original)


def _send(call: Call) -> dict[str, Any]:
    return _deliver(call, call.params["subject"], None)


def _deliver(call: Call, subject: str, original: Message | None) -> dict[str, Any]:
    message, message_id = writing.compose(call, subject, original)
    recipients = list(dict.fromkeys(call.params["to"] + call.params["cc"]))
    smtp.deliver(call, writing.sender_of(call)[1], recipients, message)
    result: dict[str, Any] = {"message_id": message_id, "recipients": recipients}
    if folder := call.options["sent_folder"]:
        # With less time, so that a slow mailbox does not turn a sent message into an unknown one.
        try:
            with open_mailbox(dataclasses.replace(call, timeout=call.timeout / 6)) as mailbox:
                mailbox.keep_copy(folder, message)
        except NotSent as error:
            result["warning"] = f"It was sent, but no copy was kept in {folder!r}: {error}"
    return result


def _move(call: Call) -> dict[str, Any]:
    with open_mailbox(call) as mailbox:
        mailbox.open(call.params["folder"], to_change=True)
        return {"id": mailbox.move(call.params["id"], call.params["to_folder"]), "folder": call.params["to_folder"]}


_ACTIONS: dict[str, Callable[[Call], dict[str, Any]]] = {
    "check": _check,
    "list": _find,
    "search": _find,
    "read": _read,
    "reply": _reply,
    "send": _send,
    "move": _move,
}
