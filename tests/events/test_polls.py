import json

from tests.support.events import alerts, drain, lease
from tests.support.programs import eventually
from tests.support.world import SECRET

POLLED = """
  ticket_opened:
    when: body.author != "remit"
    id: body.id
    title: body.title
    poll: {action: list_tickets, every: 100ms, items: body.tickets}
"""


def ticket(number, **more):
    return {"id": number, "title": f"Ticket {number}", "author": "kim"} | more


def polling(world, tickets):
    world.target.respond = lambda request: {"tickets": tickets}
    world.write({"plugins/helpdesk.yaml": world.read("plugins/helpdesk.yaml") + POLLED})
    world.write({"agents/triage.yaml": {"wake_on": ["helpdesk.ticket_opened"]}})
    return world


def primed(world, times=1):
    eventually(lambda: len(world.record(events=True, action="poll", status="primed")) == times)


def test_only_new_items_wake_and_a_restart_loses_and_repeats_none(unstarted):
    # Together they are longer than `max_result`.
    tickets = [ticket(number, text="x" * 200) for number in range(600)]
    world = polling(unstarted, tickets).start()
    primed(world)
    tickets += [ticket(600, text=SECRET), ticket(601, author="remit")]
    first = lease(world, "triage", wait=30)
    assert (first["title"], first["payload"]["text"]) == ("Ticket 600", "[redacted]")
    world.stop(kill=True)
    tickets += [ticket(602), ticket(602)]
    tickets[0]["title"] = "Edited"
    world.start()
    assert lease(world, "triage", wait=30)["title"] == "Ticket 602"
    assert lease(world, "triage") is None

    call = world.record(action="helpdesk.list_tickets", status="ok")[0]
    assert (call["actor"], call["rule"], call["params"]) == ("remit", "poll helpdesk.ticket_opened", {"status": "open"})
    assert world.target.requests[0].headers["authorization"] == f"Bearer {SECRET}"

    world.apply({"plugins/helpdesk.yaml": world.read("plugins/helpdesk.yaml").replace("id: body.id", "id: body.title")})
    primed(world, 2)
    assert lease(world, "triage") is None


def test_a_poll_that_keeps_failing_is_an_alert_until_it_works(unstarted):
    world = polling(unstarted, [])
    world.target.respond = lambda request: (500, {"error": "down"})
    world.start()
    [alert] = eventually(lambda: alerts(world))
    assert (alert["system"], "helpdesk.ticket_opened" in alert["title"]) == ("helpdesk", True)
    cut_emoji = json.dumps({"tickets": [ticket(1, text="\ud83c")]}).encode()
    world.target.respond = lambda request: (200, cut_emoji, {"Content-Type": "application/json"})
    primed(world)
    assert (alerts(world), drain(world, "triage")) == ([], [])
