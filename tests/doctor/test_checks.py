"""The rarer checks, each with the smallest story that sets it off."""

from tests.doctor.clinic import doctor_file, misspell, review, work_record
from tests.support.programs import eventually

READER = "owner: ben\nallow: [helpdesk.get_ticket, helpdesk.list_tickets]\n"


def respond(request):
    if request.path.startswith("/api/tickets?status=closed"):
        return 429, {}
    return (404, {}) if request.path.startswith("/api/tickets/9") else {}


def test_a_fault_that_several_agents_share_is_the_systems_and_a_lone_one_is_the_agents(unstarted):
    names = ["misled-1", "misled-2", "misled-3", "busy-1", "busy-2", "lost", "spinner", "inventor"]
    unstarted.write({f"agents/{name}.yaml": READER for name in names} | doctor_file(unstarted))
    unstarted.write({"agents/racer.yaml": READER + "limits: {calls_per_minute: 1}\n"})
    unstarted.write({"remit.yaml": unstarted.read("remit.yaml").replace("24h", "1ms")})
    unstarted.target.respond = respond
    world = unstarted.start()
    for number in range(12):
        world.call("helpdesk.refund", {"id": number, "amount": 99})
        world.call("helpdesk.get_ticket", {"id": 900 + number}, who="lost")
        world.call("helpdesk.list_tickets", {"status": "closed"}, who=f"busy-{number % 2 + 1}")
        world.call("helpdesk.get_ticket", {"id": number}, who="racer")
        world.call("helpdesk.fetch%1B", who="inventor")
    for name in names[:3]:
        misspell(world, 5, name)
    for _ in range(125):
        world.call("helpdesk.get_ticket", {"id": 1}, who="spinner")
    eventually(lambda: [row["expired"] for row in work_record(world)["approvals"]] == [12])

    raised = review(world)["raised"]
    assert sorted((item["check"], item["cause"], item["about"]) for item in raised) == [
        ("approvals-expire", "assignment", "support"),
        ("circles", "assignment", "spinner"),
        ("limit", "assignment", "racer"),
        ("misleading-parameter", "system", "helpdesk"),
        ("refused-by-target", "assignment", "lost"),
        ("shared-limit", "system", "helpdesk"),
        ("wall", "assignment", "inventor"),
    ]
    assert "inventor keeps being denied «helpdesk.fetch\\u001b»" in [item["title"] for item in raised]
    assert review(world)["raised"] == []


def test_trouble_that_a_commit_has_mended_is_not_raised(unstarted):
    unstarted.write(doctor_file(unstarted))
    unstarted.write({"remit.yaml": unstarted.read("remit.yaml").replace("deny: []", "deny: [helpdesk.close_ticket]")})
    world = unstarted.start()
    misspell(world, 5)
    world.apply({"agents/support.yaml": world.read("agents/support.yaml").replace("Answer", "Ids are numbers. Answer")})
    for number in range(5):
        assert world.call("helpdesk.close_ticket", {"id": number})["status"] == "denied"
    world.apply({"remit.yaml": world.read("remit.yaml").replace("[helpdesk.close_ticket]", "[]")})
    assert review(world)["raised"] == []
