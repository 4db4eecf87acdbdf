from tests.support.proposing import BILLING, REVOKED, ROLE, SUPPORT, Desk

HELPER = {"name": "helper", "config": "# Helps.\nowner: ben\nroles: [ticket-reader]\n"}


def approved(world, action, params):
    world.approve(world.call(action, params, who="lead")["approval"])
    return world.call(action, params, who="lead")


def test_approving_one_agent_creates_that_one_with_those_contents(unstarted):
    desk = Desk(unstarted).start()
    world = desk.world
    approval = world.call("remit.create_agent", HELPER, who="lead")["approval"]
    shown = world.cli("show", approval, check=0).stdout
    assert "+++ b/agents/helper.yaml" in shown
    assert "gains helpdesk.get_ticket" in shown
    world.approve(approval)

    for other in ({"name": "backdoor"}, {"config": "allow: [helpdesk.*]\n"}):
        answer = world.call("remit.create_agent", HELPER | other, who="lead")
        assert (answer["status"], answer["approval"] == approval) == ("parked", False)
    assert desk.running("agents/helper.yaml") is None

    made = world.call("remit.run_approved", {"approval": approval}, who="lead")["result"]
    assert made["commit"] == world.api("GET", "/v1/status").json()["active"]
    assert world.git("show", "--format=%an%n%(trailers)", "--name-only").split("\n") == [
        *("ada", "Remit-Author: lead", "Remit-Decided-By: ada", f"Remit-Approval: {approval}"),
        *("", "", "agents/helper.yaml"),
    ]
    assert (desk.running("agents/helper.yaml"), world.git("status", "--porcelain")) == (HELPER["config"].encode(), "")
    assert "exists already" in world.call("remit.create_agent", HELPER, who="lead")["message"]


def test_an_approval_lapses_when_the_file_or_the_access_changes(unstarted):
    desk = Desk(unstarted).start_bare()
    world, wanted = desk.world, {"agent": "billing", "config": "roles: [ticket-reader]\n"}
    for change in ({BILLING: REVOKED}, {ROLE: world.read(ROLE) + "  - helpdesk.reply\n"}):
        approval = world.call("remit.set_config", wanted, who="lead")["approval"]
        world.approve(approval)
        head = desk.commit(change)
        assert "nothing was written" in world.call("remit.set_config", wanted, who="lead")["message"]
        again = world.call("remit.set_config", wanted, who="lead")
        assert (again["status"], again["approval"] == approval, world.sync()["head"]) == ("parked", False, head)


def test_set_permission_moves_one_entry_and_keeps_the_comments(unstarted):
    text = "# Pays.\r\nowner: lee\r\nallow:\r\n- helpdesk.refund\r\n- helpdesk.reply   # ok\r\n\r\nask: []  # no\r\n"
    unstarted.write({"remit.yaml": unstarted.read("remit.yaml").replace("  cy:", "  lee: approver\n  cy:")})
    desk = Desk(unstarted)
    unstarted.write({BILLING: None, "agents/billing.yml": text})
    world = desk.start().world
    wanted = {"agent": "billing", "action": "helpdesk.refund", "effect": "ask"}
    approval = world.call("remit.set_permission", wanted, who="lead")["approval"]
    assert world.api("POST", f"/v1/inbox/{approval}/approve", who="lee").status_code == 403

    assert approved(world, "remit.set_permission", wanted)["result"]["active"]
    expected = text.replace("- helpdesk.refund\r\n", "").replace("[]", "[helpdesk.refund]")
    assert desk.running("agents/billing.yml") == expected.encode()
    assert world.call("helpdesk.refund", {"id": 1, "amount": 5}, who="billing")["status"] == "parked"


def test_bad_requests_reach_nobody_and_a_refused_push_keeps_the_approval(unstarted):
    desk = Desk(unstarted).start_bare()
    world = desk.world
    for action, params in (
        ("create_agent", HELPER | {"name": "../remit"}),
        ("create_agent", HELPER | {"name": "helper\n"}),
        ("create_agent", HELPER | {"config": "allow: [nothing.here]"}),
        ("set_config", {"agent": "nobody", "config": ""}),
        ("set_permission", {"agent": "support", "action": "x]\nowner: eve #", "effect": "allow"}),
    ):
        assert world.call(f"remit.{action}", params, who="lead")["status"] == "invalid"
    assert world.call("remit.create_agent", HELPER)["status"] == "denied"
    assert world.inbox() == []

    hook = desk.hook("pre-receive", "exit 1")
    assert approved(world, "remit.create_agent", HELPER)["status"] == "failed"
    hook.unlink()
    assert world.call("remit.create_agent", HELPER, who="lead")["result"]["active"]

    desk.hook("update", '[ "$1" != refs/heads/main ] || { echo main is a protected branch; exit 1; }')
    result = approved(world, "remit.set_config", {"agent": "support", "config": world.read(SUPPORT) + "#\n"})["result"]
    assert (result["active"], desk.show(result)["status"]) == (False, "open")


def test_a_retry_under_the_same_key_gets_the_recorded_answer_though_the_agent_now_exists(unstarted):
    desk = Desk(unstarted).start_bare()
    world, keyed = desk.world, {"who": "lead", "headers": {"Idempotency-Key": "first"}}
    approval = world.call("remit.create_agent", HELPER, **keyed)["approval"]
    world.approve(approval)
    made = world.call("remit.create_agent", HELPER, **keyed)

    assert made["status"] == "ok"
    assert world.call("remit.create_agent", HELPER, **keyed)["result"] == made["result"]
    assert world.call("remit.run_approved", {"approval": approval}, **keyed)["result"] == made["result"]
    assert world.call("remit.create_agent", HELPER | {"config": "{}"}, **keyed)["status"] == "invalid"
    other = world.call("remit.create_agent", HELPER, who="lead", headers={"Idempotency-Key": "second"})
    assert "exists already" in other["message"]
    assert world.sync()["head"] == made["result"]["commit"]
