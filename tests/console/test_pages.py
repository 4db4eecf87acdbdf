import contextlib
import re

from tests.support.console import Visitor, busy_billing, propose, refund, words_in
from tests.support.mcp_server import HttpServer, tool
from tests.support.programs import eventually, free_port


def crawl(visitor):
    """Every page that links lead to, with its words."""
    found, ahead = {}, ["/"]
    while ahead:
        response = visitor.get(path := ahead.pop(), follow_redirects=True)
        assert response.status_code == 200, (path, response.text)
        found[path] = response
        links = (link.replace("&amp;", "&") for link in re.findall(r'<a [^>]*href="(/[^"]*)"', response.text))
        ahead = sorted({*ahead, *links} - found.keys())
    return found


def test_an_auditor_reads_everything_and_changes_nothing(world):
    scene, cy, ada = busy_billing(world), Visitor(world, "cy"), Visitor(world, "ada")
    world.api("POST", "/v1/pause", json={"agent": "watcher"})
    pages = crawl(cy)
    assert {f"/inbox/{scene.approval}", f"/record/{scene.call}", f"/commits/{scene.commit}"} <= pages.keys()
    offered = {do for page in pages.values() for do in re.findall(r'name="do" value="([\w-]+)"', page.text)}
    assert offered == {"sign-out", "sync", "revoke"}  # Their own token.

    before = world.record(events=True)
    approval, entry = f"/inbox/{scene.approval}", {"entry": scene.entry, "version": "1"}
    digest, proposal = ada.fields(approval)["digest"], f"/proposals/{scene.proposal['proposal']}"
    for path, do, fields in [
        (approval, "approve", {"digest": digest}),
        (approval, "reject", {"digest": digest, "reason": "No"}),
        (f"/inbox/{scene.point}", "dismiss", {}),
        (proposal, "accept", {"commit": scene.proposal["commit"]}),
        (proposal, "reject", {}),
        ("/agents", "pause", {"agent": "*"}),
        ("/agents/watcher", "resume", {"agent": "watcher", "paused_action": "*"}),
        ("/autopilot", "keep", entry),
        (scene.run, "overturn", entry),
        (scene.run, "close", {}),
        ("/status", "adopt", {"head": scene.commit}),
        ("/tokens", "create", {"kind": "operator", "name": "ada"}),
        ("/tokens", "revoke", {"token": world.token("ada")}),
        ("/systems/helpdesk", "enable", {"url": world.target.url}),
        ("/systems/helpdesk", "credentials", {"secret.token": "x", "origins": world.target.url}),
        ("/systems/helpdesk", "assign", {"agent": "billing"}),
        ("/systems/helpdesk", "webhook", {}),
        ("/systems/helpdesk", "test", {}),
    ]:
        assert cy.send_form(path, do, **fields).status_code == 403, (path, do)
    assert world.record(events=True) == before
    assert world.git("rev-parse", "HEAD") == scene.commit


def test_a_member_sees_only_what_is_theirs(world):
    world.write({"systems/vault.yaml": f"plugin: helpdesk\nurl: {world.target.url}\nowner: ada\n"})
    world.write({"agents/lead.yaml": "owner: ben\nallow: [remit.set_config]\n"})
    scene, theirs, ben = busy_billing(world), refund(world), Visitor(world, "ben")
    pages = crawl(ben)
    assert {f"/inbox/{theirs}", "/agents/support", "/systems/helpdesk"} <= pages.keys()
    for path, page in pages.items():
        assert not re.search("billing|ledger|vault", page.text, re.IGNORECASE), path
    assert ben.get("/live").json()["waiting"] == 1
    for path in (
        *(f"/inbox/{scene.approval}", f"/inbox/{scene.point}", f"/proposals/{scene.proposal['proposal']}"),
        *(f"/autopilot/entries/{scene.entry}", scene.run, f"/record/{scene.call}", "/record?agent=billing"),
        *("/agents/billing", "/systems/vault", "/connect"),
    ):
        assert ben.get(path).status_code in (403, 404), path

    edit = world.call("remit.set_config", {"agent": "billing", "config": "owner: ada\n"}, who="lead")["approval"]
    assert "log_decision" in Visitor(world, "ada").words(f"/inbox/{edit}")
    for shown in (ben.words(f"/inbox/{edit}"), world.api("GET", f"/v1/inbox/{edit}", who="ben").text):
        assert "owner: ada" in shown
        assert "log_decision" not in shown

    empty = world.commit(message="Note that the ledger is behind")
    world.sync()
    assert "ledger" not in ben.words(f"/commits/{empty}")
    slips = {"agents/billing.yaml": "allow: [helpdesk.ledger]\n", "agent/vault.yaml": "{}"}
    world.commit(slips | {"agents/support.yaml": "owner: ben\nallow: [helpdesk.refnud]\n"})
    assert "helpdesk.ledger" in world.sync()["problems"][0]
    for status in (ben.words("/status"), world.api("GET", "/v1/status", who="ben").text):
        assert not re.search("billing|ledger|vault", status)
        assert "helpdesk.refnud" in status
        assert "1 problem in files that are not yours" in status
    world.git("reset", "--quiet", "--hard", f"{scene.commit}~")
    assert world.sync()["held"]
    assert "an admin can see why" in ben.words("/status")


def test_a_proposal_for_a_members_system_names_no_agent_of_another(unstarted):
    with contextlib.closing(HttpServer([tool("look")])) as server:
        unstarted.write({"plugins/kit.yaml": "protocol: mcp\n"})
        unstarted.write({"systems/kit.yaml": {"plugin": "kit", "url": server.url, "owner": "ben"}})
        unstarted.write({"agents/billing.yaml": {"owner": "ada", "allow": ["*"]}})
        unstarted.write({"agents/mine.yaml": {"owner": "ben", "allow": ["*"]}})
        world = unstarted.start()
        [made] = eventually(lambda: [item for item in world.inbox() if item["kind"] == "proposal"])
        ada, ben, path = Visitor(world, "ada"), Visitor(world, "ben"), f"/proposals/{made['id']}"
        for other in ("billing", "ledger"):  # The second makes it stale.
            world.apply({f"agents/{other}.yaml": {"owner": "ada", "allow": ["*"]}})
            assert f"{other} gains kit.look" in ada.words(path)
            assert "mine gains kit.look" in ben.words(path)
            for shown in (ben.words(path), world.api("GET", f"/v1{path}", who="ben").text):
                assert not re.search("billing|ledger", shown)
                assert "that you do not own" in shown


def test_a_stale_proposal_shows_what_it_would_undo(world):
    for amount in (20, 40):
        world.call("helpdesk.refund", {"id": 1, "amount": amount})
    world.apply({"tests/support.yaml": None})
    made, ada = propose(world, "> 50", "> 30"), Visitor(world, "ada")
    path = f"/proposals/{made['proposal']}"
    words = ada.words(f"/inbox/{made['proposal']}")
    for expected in ("when: params.amount > 30", "1 of 2 calls would go differently", made["commit"]):
        assert expected in words

    later = world.apply({"agents/support.yaml": world.read("agents/support.yaml").replace("600", "321")})
    refused = ada.send_form(path, "accept", commit=made["commit"])
    assert refused.status_code == 409
    assert re.search("Accepting would undo this .* calls_per_minute: 321 .* The change", words_in(refused))
    assert ada.send_form(path, "accept", commit=made["commit"], against=later).status_code == 303
    assert "Accepted by ada" in ada.words(path)


def test_a_run_is_clear_only_once_a_person_has_answered(world):
    scene, ada = busy_billing(world), Visitor(world, "ada")
    phase = {"run": "The ledger is behind", "item": "Export", "kind": "phase", "text": "Built."}
    world.call("remit.log_decision", phase, who="billing")
    assert "Not clear for an automatic merge" in ada.words(scene.run)
    assert ada.send_form(scene.run, "keep", entry=scene.entry, version="99").status_code == 409
    for _ in range(2):
        assert ada.post("/autopilot", data=ada.fields("/autopilot") | {"do": "keep"}).status_code == 303
    assert "Clear for an automatic merge" in ada.words(scene.run)
    ada.send_form(scene.run, "close")
    assert "ada closed it" in ada.words(scene.run)


def test_an_agents_page_charts_its_calls_and_stops_it(world):
    ada = Visitor(world, "ada")
    world.call("helpdesk.get_ticket", {"id": 1})
    commit = world.apply({"agents/support.yaml": world.read("agents/support.yaml").replace("600", "500")})
    page = ada.get("/agents/support").text
    assert f"Commit {commit[:7]} changed this agent" in page
    assert "UTC: 1 ok</title>" in page
    world.call("helpdesk.get_ticket", {"id": "one"})
    assert "Calls2 Ran1Parked or held0Denied or failed1" in ada.words("/agents/support")
    assert "Runs on conditions: ask when params.amount &gt; 50" in ada.get("/agents").text
    assert "+ calls_per_minute: 500" in ada.words(f"/commits/{commit}")

    ada.send_form("/agents/support", "pause", agent="support", reason="Looping")
    assert world.call("helpdesk.get_ticket", {"id": 1})["status"] == "paused"
    assert "support is paused by ada" in ada.words("/agents/support")
    ada.send_form("/agents/support", "resume", agent="support", paused_action="*")
    assert world.call("helpdesk.get_ticket", {"id": 1})["status"] == "ok"


def test_long_lists_are_paged_with_nothing_missed(unstarted):
    unstarted.env["REMIT_LIMIT_PAGE_ENTRIES"] = "40"
    unstarted.write({f"agents/a{number}.yaml": "allow: [helpdesk.reply]\n" for number in range(60)})
    world = unstarted.start()
    world.call("helpdesk.get_ticket", {"id": 1})
    parked, ada = [refund(world, 100 + number) for number in range(60)], Visitor(world, "ada")

    def walk(path, wanted, onward):
        found = []
        while path:
            page = ada.get(path.replace("&amp;", "&")).text
            found += re.findall(wanted, page)
            path = (link := re.search(rf'href="([^"]*)">(?:{onward})<', page)) and link[1]
        return found

    assert walk("/", r'id="item-(\w+)"', "Next") == parked
    assert len(set(walk("/agents", r'href="/agents/([\w-]+)"', "Next"))) == 63
    older = "Older|Search further back"
    assert walk("/record?status=parked", r'href="/inbox/(\w+)"', older) == parked[::-1]
    assert "Nothing matches in this stretch" in ada.words("/record?action=*.get_*")
    assert len(walk("/record?action=*.get_*", r'href="/record/(\d+)"', older)) == 1

    path = f"/proposals/{propose(world, 'Answer', 'Help with')['proposal']}"
    assert "Show the replay" in ada.words(path)
    assert "None of 61 calls would go differently" in ada.words(f"{path}?replay=1")


def test_a_wrong_address_gets_a_page_that_says_so(world):
    ada = Visitor(world, "ada")
    for path, status, said in [
        ("/inbox/zz", 404, "There is no item"),
        ("/inbox?page=x", 422, "whole number"),
        ("/record?since=soon", 422, "is not a time"),
        ("/record?agent=%00", 422, "NUL"),
        ("/record/9999999999999999999", 404, "no call"),
        ("/agents/suport", 404, "did you mean 'support'"),
        ("/agents/support?days=0", 422, "above 0"),
        (f"/commits/{'0' * 40}", 404, "no commit"),
        ("/autopilot/run?run=x", 404, "no run"),
        ("/static/..%2Fsite.py", 404, "no such"),
    ]:
        response = ada.get(path)
        assert (response.status_code, said in words_in(response)) == (status, True), path
    ada.cookies["remit_notice"] = "AAAA"
    assert "support" in ada.words("/agents?page=99999")


def test_an_mcp_servers_command_waits_for_an_admin(world):
    ada = Visitor(world, "ada")
    assert "There is a system helpdesk already" in words_in(ada.send_form("/connect", "choose", plugin="helpdesk"))
    path = ada.send_form("/connect", "choose", plugin="(mcp)", name="github").headers["Location"]
    assert "Or a command" in ada.words(path)
    refused = ada.send_form(path, "enable", mcp="none", command="serve 'one")
    assert "quote it as for a shell" in words_in(refused)
    assert 'value="serve &#39;one"' in refused.text

    ada.send_form(path, "enable", mcp="none", command="serve 'one two'")
    assert "protocol: mcp" in world.read("plugins/github.yaml")
    approval = re.search(r'href="([^"]*)">Review the command', ada.get("/systems/github").text)[1]
    assert '"serve", "one two"' in ada.words(approval)
    assert {"/inbox", "/systems"} <= crawl(ada).keys()
    ada.send_form(approval, "reject", digest=ada.fields(approval)["digest"], reason="Unknown program")
    assert "An admin rejected its command" in ada.words("/systems/github")


def test_each_kind_of_plugin_gets_its_own_questions(world):
    ada, closed = Visitor(world, "ada"), f"127.0.0.1:{free_port()}"
    questions = {"slack": "Signing secret", "openai": "The vendor's name", "mail": "Password"}
    for plugin in questions:
        path = ada.send_form("/connect", "choose", plugin=plugin).headers["Location"]
        asked = re.findall(r'name="(option\.\w+)" value=""', ada.get(path).text)
        options = {name: f"smtps://{closed}" if "smtp" in name else "remit@example.com" for name in asked}
        enabled = ada.send_form(path, "enable", url=f"{'imaps' if plugin == 'mail' else 'https'}://{closed}", **options)
        assert enabled.status_code == 303, words_in(enabled)
    pages = crawl(ada)
    for plugin, question in questions.items():
        assert any(question in words_in(page) for link, page in pages.items() if link.startswith(f"/systems/{plugin}"))


def test_a_token_is_shown_once_and_a_held_head_can_be_adopted(world):
    ada = Visitor(world, "ada")
    token = re.search(r"remit_agent_\w+", ada.send_form("/tokens", "create", name="support", ttl="1h").text)[0]
    assert world.api("GET", "/v1/me", who=None, headers={"Authorization": f"Bearer {token}"}).status_code == 200
    assert token not in ada.get("/tokens").text

    world.git("commit", "--quiet", "--amend", "-m", "Rewritten")
    ada.send_form("/status", "sync")
    assert "The head is held" in ada.words("/status")
    ada.send_form("/status", "adopt", head=ada.fields("/status")["head"])
    assert "In step" in ada.words("/status")


def test_a_proposal_names_the_policy_tests_that_it_would_fail(world):
    made = propose(world, "> 50", "> 0")
    assert "would fail. The change would run" in Visitor(world, "ada").words(f"/proposals/{made['proposal']}")
