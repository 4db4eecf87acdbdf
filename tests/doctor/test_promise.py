import importlib
import json
import pkgutil
import re

from remit.config import own
from remit.config.yamlfile import read_yaml
from remit.server import routes
from remit.server.routing import ROUTES
from tests.doctor.clinic import doctor_file, misspell, work_record

WIDER = "owner: ada\nallow: ['*']\n"
TELLTALE = 137
"""How often the doctor makes one call, so that this figure can be looked for in all that it hears."""


def every_route():
    for module in pkgutil.iter_modules(routes.__path__):
        importlib.import_module(f"{routes.__name__}.{module.name}")
    return ROUTES


def state_of(world):
    refs = world.git("for-each-ref", "--format=%(refname) %(objectname)").splitlines()
    return {
        "refs": [ref for ref in refs if not ref.startswith("refs/heads/proposals/")],
        "tree": world.git("status", "--porcelain"),
        "active": world.sync()["active"],
        "target": len(world.target.requests),
        "tokens": world.api("GET", "/v1/tokens").json(),
        "decisions": [item for item in world.record() if item["kind"] == "decision"],
        "wakeups": world.api("GET", "/v1/wakeups", params={"ended": True}).json(),
    }


def test_promise_8_the_doctor_changes_nothing_and_cannot_learn_its_own_figures(unstarted):
    unstarted.write(doctor_file(unstarted) | {"agents/second.yaml": "kind: doctor\nallow: [remit.work_record]\n"})
    world, heard = unstarted.start(), []

    def ask(action, params=None, who="doctor"):
        heard.append(world.call(action, params, who=who))
        return heard[-1]

    misspell(world, 6)
    parked = world.call("helpdesk.refund", {"id": 1, "amount": 99})["approval"]
    for _ in range(TELLTALE):
        ask("helpdesk.whoami")
    assert work_record(world, "doctor")["calls"] == TELLTALE
    own_call = world.record(agent="doctor")[0]["id"]
    world.token("second")
    before = state_of(world)

    assert len(world.cli_json("doctor", "run", who="doctor")["raised"]) == 1
    proposal = ask("remit.propose", {"agent": "doctor", "config": "kind: doctor\n", "title": "Mine"})["result"]
    assert set(proposal) == {"proposal", "commit"}
    assert (
        ask("remit.propose", {"agent": "doctor", "config": "kind: doctor\n" + WIDER, "title": "x"})["status"]
        == "invalid"
    )

    values = {"agent": "doctor", "name": "new", "config": WIDER, "title": "Look", "action": "helpdesk.*", "id": 1}
    values |= {"effect": "allow", "approval": parked, "call": own_call, "path": ".", "text": "xy", "amount": 1}
    values |= {"run": "r", "item": "i", "markdown": "", "entry": "e", "option": "keep", "seconds": 0}
    manifests = {"remit": own.MANIFEST.read_bytes(), "helpdesk": (world.repo / "plugins/helpdesk.yaml").read_bytes()}
    worked = set()
    for system, manifest in manifests.items():
        for name, spec in read_yaml(manifest).value["actions"].items():
            params = {key: values[key] for key in spec.get("params", ()) if key in values}
            if ask(f"{system}.{name}", params)["status"] in ("ok", "parked"):
                worked.add(name)
            call = {"name": f"{system}__{name}", "arguments": params}
            message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
            heard.append(world.api("POST", "/mcp", who="doctor", json=message).json())
    assert worked == {"list_agents", "read_config", "propose", "report"}

    for route in every_route():
        for name in ("doctor", "support", parked, proposal["proposal"]):
            path = re.sub(r"\{[^}]*\}", name, route.path)
            response = world.api(route.method, path, who="doctor")
            assert route.who != "operator" or response.status_code == 403, path
            heard.append(response.text)
    adopting = world.api("POST", "/v1/sync", who="doctor", json={"adopt": before["active"]})
    assert adopting.status_code == 403
    assert world.api("GET", "/metrics", who="doctor").status_code != 200

    for who in ("doctor", "second"):
        for about in ("doctor", "second"):
            assert ask("remit.work_record", {"agent": about}, who)["status"] == "denied"
    assert ask("remit.read_call", {"call": own_call}) == ask("remit.read_call", {"call": "12345"})
    assert ask("remit.work_record", {"agent": "support"})["result"]["calls"] == 7

    assert state_of(world) == before
    assert world.api("GET", f"/v1/inbox/{parked}").json()["status"] == "pending"
    assert not re.search(rf"(?<![\w.:])({TELLTALE}|{TELLTALE + 2})(?![\w.])", json.dumps(heard))


def test_a_config_that_gives_a_doctor_more_or_a_worker_its_actions_is_invalid(unstarted):
    unstarted.write({"agents/doctor.yaml": "kind: doctor\nroles: [ticket-reader]\nallow: [remit.set_config]\n"})
    unstarted.write({"agents/spy.yaml": "allow: [remit.work_record]\n"})
    done = unstarted.cli("validate", who=None, check=1)
    for place in ("agents/doctor.yaml:2", "agents/doctor.yaml:3", "agents/spy.yaml:1"):
        assert place in done.stdout + done.stderr


def test_one_call_is_read_in_full_only_once_a_person_has_approved_it(unstarted):
    unstarted.write(doctor_file(unstarted))
    world = unstarted.start()
    world.call("helpdesk.reply", {"id": "seven", "text": "private words"})
    wanted = {"call": work_record(world)["invalid"][0]["last_call"]}
    parked = world.call("remit.read_call", wanted, who="doctor")
    assert parked["status"] == "parked"
    assert "support's call of helpdesk.reply" in world.cli("show", parked["approval"]).stdout
    world.approve(parked["approval"])
    assert world.call("remit.read_call", wanted, who="doctor")["result"]["params"]["text"] == "private words"
    assert world.call("remit.read_call", wanted, who="doctor")["status"] == "parked"
    for odd in ("٣", "9" * 19, -1, ""):
        assert world.call("remit.read_call", {"call": odd}, who="doctor")["status"] == "denied"
