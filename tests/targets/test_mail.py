"""The built-in mail plugin against dovecot and aiosmtpd."""

import contextlib
import email
import email.policy
import itertools
import sqlite3
import ssl

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remit.targets.installed import Call
from remit.targets.mail import reading, writing
from remit.targets.mail.servers import decode_folder, encode_folder, server_at
from tests.support.certificates import Authority
from tests.support.mail import Dovecot, Smtp
from tests.support.postgres import sqlite_only
from tests.support.programs import eventually

PASSWORD = 'pä"ss\\word-Hq72'
USERS = [f"desk{number}@example.com" for number in range(10)]
_users = itertools.cycle(USERS)

QUESTION = """\
From: =?utf-8?q?Ann_M=C3=BCller?= <ann@example.org>
To: desk@example.com
Cc: bob@example.org
Subject: =?iso-8859-1?q?Gr=FC=DFe?= and a "question"
Message-ID: <2@example.org>
References: <1@example.org>
Content-Type: multipart/mixed; boundary=b

--b
Content-Type: text/html; charset=iso-8859-1
Content-Transfer-Encoding: quoted-printable

<style>p {}</style><p>Wo ist mein P=E4ckchen?</p><a href=3D"https://example.org/1">Order</a>
--b
Content-Type: application/pdf
Content-Disposition: attachment; filename=bill.pdf
Content-Transfer-Encoding: base64

JVBERg==
--b--
"""


@pytest.fixture(scope="module")
def authority():
    return Authority()


@pytest.fixture(scope="module")
def dovecot(authority):
    with contextlib.closing(Dovecot(authority, USERS, PASSWORD)) as server:
        yield server


@pytest.fixture
def smtp():
    with contextlib.closing(Smtp(PASSWORD)) as server:
        yield server


def connect(world, url, smtp_url, name="mail", user=None, password=PASSWORD, ca_file="", **options):
    user = user or next(_users)
    system = {"plugin": "mail", "url": url, "ca_file": ca_file, "options": {"smtp": smtp_url, **options}}
    world.write({f"systems/{name}.yaml": system, "agents/bot.yaml": {"owner": "ben", "allow": ["*"]}})
    world.deposit(name, "username", user, url, smtp_url)
    world.deposit(name, "password", password, url, smtp_url)
    return user


@pytest.fixture
def desk(unstarted, dovecot, smtp):
    urls = f"imap://127.0.0.1:{dovecot.port}", f"smtp://127.0.0.1:{smtp.port}"
    unstarted.user = connect(unstarted, *urls, sent_folder="Sent")
    with dovecot.client(unstarted.user) as imap:
        imap.create("Sent")
        imap.create('"Erledigt &- gepr&APw-ft"')
    return unstarted


def done(world, action, **params):
    answer = world.call(f"mail.{action}", params, who="bot")
    assert answer["status"] == "ok", answer
    return answer["result"]


def subjects(world, action="list", **params):
    return [message["subject"] for message in done(world, action, **params)["messages"]]


def test_an_agent_lists_searches_reads_answers_and_files_mail(desk, dovecot, smtp):
    dovecot.put(desk.user, QUESTION, *(f"From: x@example.org\nSubject: n{number}\n\nhello" for number in range(3)))
    world = desk.start()
    assert done(world, "check") == {"folders": ["Erledigt & geprüft", "INBOX", "Sent"], "can_send": True}
    page = done(world, "list", limit=3)
    assert [message["subject"] for message in page["messages"]] == ["n2", "n1", "n0"]
    (found,) = done(world, "list", older_than=page["next"])["messages"]
    assert (found["from"], found["from_name"]) == ("ann@example.org", "Ann Müller")
    assert subjects(world, "search", text="Päckchen", subject='"question"', since="2020-01-31") == [found["subject"]]
    assert (
        subjects(world, "search", text="hello", subject="Grüße") == subjects(world, "search", before="2020-01-31") == []
    )

    read = done(world, "read", id=found["id"])
    assert read["text"] == "Wo ist mein Päckchen?\nOrder <https://example.org/1>"
    assert read["attachments"] == [{"name": "bill.pdf", "type": "application/pdf", "bytes": 4}]
    assert len(subjects(world, unread=True)) == 4

    done(world, "reply", id=found["id"], to=read["reply_to"], cc=read["cc"], text="Unterwegs, schön.\n.\nEnde")
    (envelope,) = smtp.envelopes
    sent = email.message_from_bytes(envelope.content, policy=email.policy.default)
    assert (envelope.mail_from, envelope.rcpt_tos) == (desk.user, ["ann@example.org", "bob@example.org"])
    assert sent["Subject"] == 'Re: Grüße and a "question"'
    assert (sent["In-Reply-To"], sent["References"]) == ("<2@example.org>", "<1@example.org> <2@example.org>")
    assert sent.get_content().splitlines() == ["Unterwegs, schön.", ".", "Ende"]
    assert subjects(world, folder="Sent") == [sent["Subject"]]

    moved = done(world, "move", id=found["id"], to_folder="Erledigt & geprüft")
    assert done(world, "read", **moved)["subject"] == found["subject"]
    assert subjects(world) == ["n2", "n1", "n0"]
    for action, params, cause in [
        ("read", {"id": found["id"]}, "has no message"),
        ("read", {"id": "1-2"}, "has no message"),
        ("move", {"id": page["next"], "to_folder": "Nowhere"}, "The folders are: Erledigt"),
        ("search", {"since": "2027-02-30"}, "not a day"),
        ("reply", {"id": page["next"], "to": ["eve@example.net"], "text": "Hi"}, "eve@example.net is not on it"),
    ]:
        answer = world.call(f"mail.{action}", params, who="bot")
        assert (answer["status"], cause in answer["message"]) == ("failed", True), answer


def test_no_value_becomes_a_header_or_a_command(desk, dovecot, smtp):
    hostile = (
        "Subject: =?utf-8?q?Hi=0D=0ABcc:_eve@example.net?=\nFrom: ann@example.org\nMessage-ID: <a>\rBcc: e@x\n\nHi"
    )
    dovecot.put(desk.user, hostile)
    world = desk.start()
    mail = {"to": ["ann@example.org"], "subject": "Hi", "text": "Hi"}
    for action, params in [
        ("send", mail | {"subject": "Hi\r\nBcc: eve@example.net"}),
        ("send", mail | {"subject": "Hi\n"}),
        ("send", mail | {"to": ["ann@example.org\n"]}),
        ("send", mail | {"to": ["ann@example.org>\r\nRCPT TO:<eve@example.net"]}),
        ("send", mail | {"to": ["eve@example.net, ann@example.org"]}),
        ("search", {"text": "a\r\nx DELETE Sent"}),
        ("read", {"id": "1-1:*"}),
    ]:
        assert world.call(f"mail.{action}", params, who="bot")["status"] == "invalid", params
    for phrase in ('" OR ALL "', "x) ALL (", "{5}", "\\", "*"):
        assert subjects(world, "search", subject=phrase) == []
        assert "cannot be opened" in world.call("mail.list", {"folder": f"INBOX{phrase}"}, who="bot")["message"]
    done(
        world, "reply", id=done(world, "list")["messages"][0]["id"], to=mail["to"], text="a\r.\r\nMAIL FROM:<e@x>\n.\n"
    )
    done(world, "send", **mail | {"subject": "=?utf-8?q?Hi=0D=0ABcc:_eve@example.net?=" * 3})
    for envelope in smtp.envelopes:
        assert (envelope.rcpt_tos, email.message_from_bytes(envelope.content)["Bcc"]) == (mail["to"], None)
    assert len(smtp.envelopes) == 2


def test_promise_6_a_message_goes_to_all_or_none_and_never_twice(desk, smtp):
    world, mail = desk.start(), {"to": ["ann@example.org"], "subject": "Hi", "text": "Hi"}
    refused = world.call("mail.send", mail | {"cc": ["nobody@example.org"]}, who="bot")
    assert (refused["status"], "nobody@example.org: 550" in refused["message"], smtp.envelopes) == ("failed", True, [])
    smtp.drops = True
    assert [world.call("mail.send", mail, who="bot")["status"] for _ in range(2)] == ["unknown", "parked"]
    assert len(smtp.envelopes) == 1


def test_promise_3_the_password_goes_only_to_its_hosts_under_trusted_tls(unstarted, authority, dovecot, smtp):
    world, context = unstarted, authority.server_context
    with (
        contextlib.closing(Smtp(PASSWORD, starttls=context)) as upgrading,
        contextlib.closing(Smtp(PASSWORD, tls=context)) as secure,
    ):
        imap, imaps = f"imap://127.0.0.1:{dovecot.port}", f"imaps://127.0.0.1:{dovecot.tls_port}"
        plain, smtps = f"smtp://127.0.0.1:{smtp.port}", f"smtps://127.0.0.1:{secure.port}"
        world.write({"ca.pem": authority.pem})
        connect(world, imap, f"smtp://127.0.0.1:{upgrading.port}", "starttls", USERS[0], ca_file="ca.pem")
        connect(world, imaps, smtps, "tls", USERS[0], ca_file="ca.pem")
        connect(world, imaps, smtps, "untrusted", USERS[0])
        connect(world, imap, smtps, "untrusted-smtp", USERS[0])
        connect(world, imap, plain, "stripped", USERS[0], ca_file="ca.pem")
        connect(world, imap, plain, "wrong", USERS[0], "a-wrong-password")
        connect(world, imap, smtps, "repointed", USERS[0])
        world.write({"systems/repointed.yaml": {"plugin": "mail", "url": imap, "options": {"smtp": plain}}})
        world.start()
        for system, words in {
            "starttls": "Done",
            "tls": "Done",
            "untrusted": "certificate verify failed",
            "untrusted-smtp": "certificate verify failed",
            "stripped": "does not offer STARTTLS",
            "wrong": "Authentication failed",
            "repointed": "was not deposited for",
        }.items():
            assert words in world.call(f"{system}.check", who="bot")["message"], system
        assert (len(upgrading.logins), smtp.logins) == (1, [])


@pytest.mark.parametrize("host", ["mail.example.com", "192.0.2.1", "localhost.example.com", "127.0.0.1.example.com"])
def test_only_loopback_may_go_without_tls(host):
    assert server_at(f"imap://{host}", "imap", has_ca_file=False).protection == "starttls"
    assert server_at("smtp://[::1]:25", "smtp", has_ca_file=False).protection == "none"


@sqlite_only
def test_new_mail_wakes_an_agent_but_old_own_and_automatic_mail_does_not(desk, dovecot):
    dovecot.put(desk.user, "From: ann@example.org\nSubject: Old\n\n.")
    desk.write({"agents/bot.yaml": {"owner": "ben", "allow": ["mail.*"], "wake_on": ["mail.new_mail"]}})
    world = desk.start()
    eventually(lambda: any(entry["status"] == "primed" for entry in world.record(events=True)))
    dovecot.put(
        desk.user,
        f"From: {desk.user}\nSubject: Own\n\n.",
        "From: ann@example.org\nSubject: Away\nAuto-Submitted: auto-replied\n\n.",
        "From: ann@example.org\nSubject: New\n\n.",
    )
    world.stop()
    with contextlib.closing(sqlite3.connect(world.state / "remit.db")) as store, store:
        store.execute("UPDATE timers SET due_at = 0")  # A minute passes.
    world.start()
    wakeup = world.api("POST", "/v1/wakeups/next?wait=30", who="bot").json()
    assert (wakeup["event"], wakeup["title"]) == ("mail.new_mail", "New")
    world.api("POST", f"/v1/wakeups/{wakeup['id']}/done", who="bot")
    assert world.api("POST", "/v1/wakeups/next?wait=0", who="bot").status_code == 204


@given(st.text())
def test_any_subject_and_folder_arrive_as_one_value(words):
    params = {"to": ["a@example.org"], "cc": [], "text": words}
    call = Call("send", params, "", {"from": "Désk <d@example.com>"}, {}, 1, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    data = writing.compose(call, words)[0]
    names = ["From", "To", "Subject", "Date", "Message-ID", "Auto-Submitted", "Content-Type"]
    assert set(email.message_from_bytes(data)) <= {*names, "Content-Transfer-Encoding", "MIME-Version"}
    assert data.isascii() and not {10, 13} & set(data.replace(b"\r\n", b""))
    encoded = encode_folder(words)
    assert encoded.isascii() and encoded.isprintable()
    assert decode_folder(orjson.loads(encoded)) == words


_PIECES = [
    *(b"From: ", b"To: ", b"Subject: ", b"\n", b"\n\n", b"(", b"<", b'"', b":;", b"@", b"\xff", b"\0", b"\n--b\n"),
    *(b"=?utf-8?b?", b"=?x?q?", b"=?utf-7?q?+2AA-?=", b"?=", b"A", b"<![x", b"&#xd800;", b"; charset=", b"idna"),
    *(b"Content-Type: text/html", b"Content-Type: multipart/mixed; boundary=b", b"Content-Type: message/rfc822"),
    *(b"Content-Transfer-Encoding: base64", b"Content-Disposition: attachment", b"; filename*=", b"utf-8''%ff"),
    *(b"; filename*0*=a; filename*=b", b"; charset*=\0''a", b"; boundary*=idna''a"),
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(_PIECES), max_size=14).map(b"".join))
def test_any_message_can_be_read(data):
    message = reading.parse(data)
    assert "text" in orjson.loads(orjson.dumps(reading.summary(message, b"", "") | reading.content(message)))
