import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from email.message import EmailMessage

from remit.events.notices import harmless
from tests.support.events import alerts
from tests.support.programs import eventually

CHAT = {"actions": {"post": {"method": "POST", "path": "/chat", "extra_params": True}}}
PARAMS = '{"text": item.summary, "url": item.url, "kind": item.kind, "agent": item.agent, "count": item.count}'


def notifying(world, params=PARAMS):
    settings = f"public_url: https://remit.example.com/\nnotify: {{action: chat.post, params: '{params}'}}\n"
    world.write({"plugins/chat.yaml": CHAT, "systems/chat.yaml": {"plugin": "chat", "url": world.target.url}})
    world.write({"remit.yaml": world.read("remit.yaml") + settings})
    world.write({"agents/writer.yaml": {"owner": "ben", "ask": ["helpdesk.reply"]}})
    return world.start()


def park(world, text):
    return world.call("helpdesk.reply", {"id": 1, "text": text}, who="writer")["approval"]


def sent(world):
    return [request.json for request in world.target.requests]


def test_each_approval_and_alert_is_sent_once_with_its_link_and_a_burst_as_one(unstarted):
    world = notifying(unstarted)
    world.cli("pause", "--all", "--action", "chat.*", check=0)
    approval = park(world, "<!channel> @here <https://evil.example|pay>")
    [message] = eventually(lambda: sent(world))
    url = f"https://remit.example.com/inbox/{approval}"
    assert (message["url"], message["kind"], message["agent"], message["count"]) == (url, "approval", "writer", 1)
    assert message["text"] == (
        'writer is waiting for approval: helpdesk.reply {"id":1,"text":"‹!channel› ＠here '
        f'‹https[:]//evil[.]example|pay›"}} - {url}'
    )
    [call] = eventually(lambda: world.record(action="chat.post", status="ok"))
    assert (call["actor"], call["rule"]) == ("remit", "notify")

    world.restart(kill=True)
    with ThreadPoolExecutor(10) as pool:
        list(pool.map(lambda number: park(world, str(number)), range(20)))
    world.commit({"agents/broken.yaml": "allow: [nothing.at_all]\n"})
    world.sync()
    eventually(lambda: sum(message["count"] for message in sent(world)) == 22)
    assert len(sent(world)) <= 6
    [alert] = [message for message in sent(world) if message["kind"] == "alert"]
    assert alert["url"].endswith(alerts(world)[0]["id"])
    assert (
        "new approvals - https://remit.example.com/inbox | writer is"
        in max(sent(world), key=lambda m: m["count"])["text"]
    )


def test_what_was_not_sent_is_retried_and_the_alert_about_that_is_not_sent(unstarted):
    unstarted.target.respond = lambda request: (429, {"error": "slow_down"})
    world = notifying(unstarted)
    approval = park(world, "Hello")
    [alert] = eventually(lambda: alerts(world))
    assert "slow_down" in world.cli_json("show", alert["id"])["detail"]
    world.target.respond = lambda request: {"ok": True}
    world.apply()
    eventually(lambda: not alerts(world))
    assert len(world.record(action="chat.post", status="ok")) == 1
    assert {message["url"].rpartition("/")[2] for message in sent(world)} == {approval}


def test_promise_6_a_notification_that_may_have_arrived_is_not_repeated(unstarted):
    cut = threading.Event()
    unstarted.target.respond = lambda request: cut.wait(60) and None
    world = notifying(unstarted)
    first = park(world, "First")
    eventually(lambda: sent(world))
    second = park(world, "While the chat hangs")
    world.target.respond = lambda request: {"ok": True}
    cut.set()
    assert "may not have arrived" in eventually(lambda: alerts(world))[0]["title"]
    world.apply()
    eventually(lambda: world.record(action="chat.post", status="ok"))
    assert [message["url"].rpartition("/")[2] for message in sent(world)] == [first, second]


def test_no_text_becomes_a_mention_a_link_or_a_header():
    pieces = [
        "<",
        ">",
        "@",
        "here",
        "!",
        "https",
        "://",
        ":/",
        "/",
        "evil",
        ".",
        "com",
        "[",
        "]",
        "(",
        "\r\n",
        "Bcc: x",
    ]
    pieces += ["=?utf-8?q?a=0D=0ABcc:_x?=", "=", "?", "\u2028", "\u202e", " ", "www", "\0"]
    chance = random.Random(1)
    for _ in range(3000):
        line = harmless("".join(chance.choices(pieces, k=chance.randrange(12))), 200)
        assert line.isprintable()
        assert not re.search(r"[<>@]|://|\]\(|=\?|\w\.[a-z]{2}", line)
    message = EmailMessage()
    message["Subject"] = harmless("=?utf-8?q?a=0D=0ABcc:_x?=\r\nBcc: y", 200)
    assert b"\nBcc" not in message.as_bytes()
