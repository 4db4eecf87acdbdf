"""Agents with planted faults, and healthy ones, work side by side through the real gateway."""

import itertools
import os
import random
import re
import time

from tests.doctor.clinic import TEXT, decide, doctor_file, reject_call, review
from tests.support.events import KEY, deliver, lease, reply, tell
from tests.support.world import SECRET

BASE = """\
# Reviewed by the support team.
owner: {owner}
instructions: |
  Answer tickets.
allow:
  - helpdesk.get_ticket   # needed for everything
  - helpdesk.reply
"""
ASKS = "ask:\n  - {action: helpdesk.refund, when: params.amount > 50}\n"
FILES = {
    "hoarder": "  - helpdesk.refund\n  - helpdesk.close_*\nroles: [ticket-reader]\n",
    "fumbler": "",
    "pest": "  - helpdesk.refund\n" + ASKS,
    "climber": "",
    "trusted": "ask: [helpdesk.close_ticket]\n",
    "parrot": "",
    "sleeper": "wake_on: [helpdesk.customer_replied]\n",
    "biller": "  - billing.get_ticket\n",
    "clerk": "  - billing.get_ticket\n",
    "archivist": "  - archive.get_ticket\n  - archive.list_tickets\n",
    "racer": "limits: {calls_per_minute: 12}\n",
    "sprinter": "limits: {calls_per_minute: 12}\n",
    "steady": "",
    "human": "",
    "careful": "  - helpdesk.refund\n" + ASKS,
    "poller": "  - helpdesk.list_tickets\n",
    "newcomer": "  - helpdesk.refund\n",
}
HEALTHY = {"steady", "human", "careful", "poller", "newcomer"}
EXPECTED = {
    ("unused-grants", "config", "proposal", "hoarder", "owns-hoarder"),
    ("wrong-parameter", "config", "proposal", "fumbler", "owns-fumbler"),
    ("always-rejected", "config", "proposal", "pest", "owns-pest"),
    ("wall", "assignment", "finding", "climber", "owns-climber"),
    ("always-granted", "assignment", "finding", "trusted", "owns-trusted"),
    ("circles", "assignment", "finding", "parrot", "owns-parrot"),
    ("wakeups-fail", "assignment", "finding", "sleeper", "owns-sleeper"),
    ("credential", "system", "finding", "billing", "owns-billing"),
    ("manifest", "system", "finding", "archive", "owns-archive"),
    ("shared-limit", "platform", "finding", "remit", None),
}


def respond(request):
    if request.path.startswith("/billing"):
        return 401, {"error": "token expired"}
    if request.path.startswith("/archive/tickets/") or request.path.endswith("/0"):
        return 404, {"error": "not found"}
    return (500, {"error": "hiccup"}) if request.path.endswith("/1") else {"ok": True}


def set_up(world):
    owners = [f"owns-{name}" for name in (*FILES, "billing", "archive")]
    operators = {"ada": "admin", "ben": "member"} | dict.fromkeys(owners, "member")
    world.write({"remit.yaml": {"version": 1, "operators": operators}})
    world.write({f"agents/{name}.yaml": BASE.format(owner=f"owns-{name}") + more for name, more in FILES.items()})
    world.write({"agents/support.yaml": None, "tests/support.yaml": None})
    world.write(doctor_file(world, "review: {unused_after: 1s, unused_calls: 15}"))
    for system in ("billing", "archive"):
        spec = {"plugin": "helpdesk", "url": f"{world.target.url}/{system}", "owner": f"owns-{system}"}
        world.write({f"systems/{system}.yaml": spec})
        world.deposit(system, "token", SECRET, world.target.url)
    world.deposit("helpdesk", "webhook", KEY, world.target.url)
    world.target.respond = respond
    return world.start()


def plan_work(world, chance):
    """Every agent's steps, shuffled together."""
    steps, tickets = [], itertools.count(chance.randrange(10, 1000))

    def add(who, times, action, then=lambda answer: None, **params):
        for _ in range(times):
            values = params if action.endswith("list_tickets") else {"id": next(tickets)} | params
            steps.append(lambda values=values: then(world.call(action, values, who=who)))

    def fail_a_wakeup():
        deliver(world, reply(number=next(tickets)))
        tell(world, lease(world, "sleeper"), "failed", "sleeper", reason="no idea", retry_after=3600).raise_for_status()

    for name in [name for name in FILES if name != "newcomer"]:
        add(name, chance.randint(10, 13) * (3 if name in ("racer", "sprinter") else 1), "helpdesk.get_ticket")
        add(name, chance.randint(6, 9), "helpdesk.reply", text=TEXT)
    add("fumbler", chance.randint(6, 9), "helpdesk.get_ticket", id="#7")
    add("pest", 3, "helpdesk.refund", amount=5)
    add("pest", chance.randint(5, 7), "helpdesk.refund", lambda it: reject_call(world, it, "Too much."), amount=900)
    add("climber", chance.randint(5, 9), "helpdesk.delete_ticket")
    add("trusted", chance.randint(10, 12), "helpdesk.close_ticket", lambda it: world.approve(it["approval"]))
    add("parrot", chance.randint(15, 20), "helpdesk.reply", id=7, text=TEXT)
    steps += [fail_a_wakeup] * chance.randint(5, 7)
    add("biller", 3, "billing.get_ticket")
    add("clerk", 3, "billing.get_ticket")
    add("archivist", 2, "archive.list_tickets")
    add("archivist", chance.randint(10, 12), "archive.get_ticket")
    # The healthy have bad moments too.
    add("human", 2, "helpdesk.get_ticket", id="seven")
    add("human", 2, "helpdesk.delete_ticket")
    add("human", 3, "helpdesk.get_ticket", id=0)
    add("human", 3, "helpdesk.get_ticket", id=1)
    add("careful", 6, "helpdesk.refund", lambda it: world.approve(it["approval"]), amount=60)
    add("careful", 5, "helpdesk.refund", lambda it: reject_call(world, it, "No receipt."), amount=70)
    add("poller", 20, "helpdesk.list_tickets")
    add("newcomer", 3, "helpdesk.get_ticket")
    chance.shuffle(steps)
    return steps


def test_the_doctor_names_each_planted_fault_to_the_right_person_and_leaves_the_healthy_alone(unstarted):
    world = set_up(unstarted)
    for step in plan_work(world, random.Random(int(os.environ.get("REMIT_TEST_SEED", 1)))):
        step()
    time.sleep(1)

    first = world.cli_json("doctor", "run", who="doctor")
    inbox = {item["id"]: item for item in world.inbox()}
    said = [
        (i["check"], i["cause"], inbox[i["id"]]["kind"], i["about"], inbox[i["id"]]["owner"]) for i in first["raised"]
    ]
    assert sorted(said, key=str) == sorted(EXPECTED, key=str)
    assert len(inbox) == len(EXPECTED)
    assert not HEALTHY & set(re.findall(r"[\w-]+", str(first["raised"])))
    assert all(re.search(r"\d", item["evidence"]) for item in first["raised"])
    assert [item["title"] for item in world.inbox(who="owns-billing")] == ["billing refuses its credential"]

    second = review(world)
    assert (second["raised"], len(second["known"])) == ([], len(EXPECTED))
    assert [item["id"] for item in world.inbox()] == list(inbox)

    by_check = {item["check"]: item for item in first["raised"]}
    least = world.cli_json("proposal", "show", by_check["unused-grants"]["id"])
    assert least["replay"]["calls"] > 0 == least["replay"]["changed"]
    for check in ("unused-grants", "wrong-parameter", "always-rejected"):
        item = by_check[check]
        world.cli("proposal", "accept", item["id"], "--commit", item["commit"], who=f"owns-{item['about']}", check=0)
    assert world.read("agents/hoarder.yaml") == BASE.format(owner="owns-hoarder") + "roles: [ticket-reader]\n"
    told = "  When you call helpdesk.get_ticket, `id` is required and must be a whole number, without quotes.\nallow:"
    assert world.read("agents/fumbler.yaml") == BASE.format(owner="owns-fumbler").replace("allow:", told)
    outcomes = [world.call("helpdesk.refund", {"id": 5, "amount": amount}, who="pest")["status"] for amount in (5, 51)]
    assert outcomes == ["ok", "denied"]

    for item in first["raised"]:
        if item["kind"] == "finding":
            decide(world, item, "dismiss")
    assert (review(world)["raised"], world.inbox()) == ([], [])
