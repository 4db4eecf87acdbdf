import contextlib
import json
import re

import pytest

from remit.client.connection import Connection
from remit.doctor.loop import run_loop, running
from remit.errors import Invalid
from tests.doctor.clinic import doctor_file, misspell, review, work_record
from tests.doctor.vendors import API_KEY, Anthropic, OpenAi, Says

MODEL = "model: {system: llm, name: small, max_turns: 4, max_tokens: 30000}\n"
READ = ("helpdesk__get_ticket", {"id": 7})


@pytest.fixture(params=[OpenAi, Anthropic])
def vendor(request, unstarted):
    with contextlib.closing(request.param()) as server:
        server.install(unstarted)
        unstarted.write({"agents/support.yaml": unstarted.read("agents/support.yaml") + MODEL})
        unstarted.write(doctor_file(unstarted, MODEL))
        yield server


@pytest.fixture
def pauses(monkeypatch):
    """The loop's waits, which take no time."""
    waited = []
    monkeypatch.setattr(running, "sleep", waited.append)
    return waited


def play(world, vendor, *script, who="support"):
    vendor.script = list(script)
    connection = Connection(world.url, world.token(who))
    with connection.http:
        outcome = run_loop(connection, "A secret task.")
    assert not vendor.script, outcome
    return outcome


def test_the_loop_runs_the_models_calls_through_the_gateway_within_its_bounds(vendor, unstarted):
    world = unstarted.start()
    wishes = [READ, ("helpdesk__refund", {"id": 7, "amount": 99}), ("helpdesk__reply", {"id": 7}), ("rm", {})]
    outcome = play(world, vendor, Says("Looking.", [*wishes, ("llm__chat", {})]), Says("All done."))
    assert (outcome.finished, outcome.summary, outcome.turns, outcome.tokens) == (True, "All done.", 2, 200)
    *answers, own_model = vendor.last_results()
    assert [json.loads(answer)["status"] for answer in answers] == ["ok", "parked", "invalid", "denied"]
    assert own_model == "There is no such tool."
    assert [request.path for request in world.target.requests] == ["/api/tickets/7"]
    assert b"Answer customers" in vendor.requests[0].body and b"llm__chat" not in vendor.requests[0].body

    chat = next(row for row in work_record(world)["actions"] if row["action"] == "llm.chat")
    assert chat["usage"] == {"input_tokens": 180, "output_tokens": 20}
    assert not any(text in json.dumps(world.record()) for text in ("secret task", "All done", API_KEY))

    outcome = play(world, vendor, *[Says(calls=[READ])] * 4)
    assert (outcome.finished, outcome.turns, "max_turns" in outcome.summary) == (False, 4, True)
    outcome = play(world, vendor, *[Says(calls=[READ], tokens=14_900)] * 2)
    assert (outcome.finished, outcome.turns, "max_tokens" in outcome.summary) == (False, 2, True)

    sent = len(world.target.requests)
    assert "cut short" in play(world, vendor, Says(calls=[READ], cut_short=True)).summary
    assert "refused" in play(world, vendor, Says(refuses=True)).summary
    world.api("POST", "/v1/pause", json={"agent": "support", "action": "helpdesk.*"}).raise_for_status()
    assert "paused" in play(world, vendor, Says(calls=[READ])).summary
    assert len(world.target.requests) == sent
    with pytest.raises(Invalid, match="has no model"):
        play(world, vendor, who="watcher")


def test_passing_errors_are_waited_out_and_lasting_ones_end_the_run(vendor, unstarted, pauses):
    world = unstarted.start()
    slow_down = vendor.error(429, "rate_limit_error", headers={"retry-after": "7"})
    busy = vendor.error(529 if vendor.name == "anthropic" else 503, "overloaded_error")
    assert play(world, vendor, slow_down, busy, None, Says("Done.")).finished
    assert pauses == [7, 2, 8]
    assert "429" in play(world, vendor, *[slow_down] * 5).summary

    pauses.clear()
    spent = "insufficient_quota" if vendor.name == "openai" else "enforced_spend_limit_reached"
    for lasting, said in (
        (vendor.error(401, "authentication_error", f"Incorrect API key {API_KEY}"), "Incorrect API key"),
        (vendor.error(400, "invalid_request_error", "The prompt is too long."), "too long"),
        (vendor.error(429, spent), spent),
        (vendor.error(429, "rate_limit_error", headers={"retry-after": "3600"}), "429"),
        ({"choices": [], "content": "words"}, f"not answer in the {vendor.name} format"),
    ):
        outcome = play(world, vendor, lasting)
        assert not outcome.finished and said in outcome.summary and API_KEY not in outcome.summary
    assert pauses == []


@pytest.mark.parametrize("vendor", [OpenAi], indirect=True)
def test_the_habits_of_compatible_servers_are_borne(vendor, unstarted):
    world = unstarted.start()
    older = vendor.error(400, "invalid_request_error", "Unknown parameter: max_completion_tokens")
    bare = {"choices": [{"message": {"tool_calls": [{"function": {"name": READ[0], "arguments": READ[1]}}]}}]}
    broken = Says(calls=[(READ[0], '{"id": 7'), (READ[0], '{"id": 7, "id": 8}'), ("helpdesk__list_tickets", "")])
    outcome = play(world, vendor, older, bare, broken, Says("Done."))
    assert outcome.finished and outcome.tokens > 200
    assert [json.loads(answer)["status"] for answer in vendor.last_results()] == ["ok", "invalid", "invalid", "ok"]
    assert "max_tokens" in vendor.requests[-1].json
    assert max(map(int, re.findall(rb'"maxLength":(\d+)', vendor.requests[-1].body))) == 300


def test_the_doctors_model_goes_on_from_the_checks_and_mends_an_invalid_proposal(vendor, unstarted):
    world = unstarted.start()
    misspell(world, 5)
    wanted = {"agent": "support", "title": "Name the team", "config": world.read("agents/support.yaml")}
    vendor.script = [
        Says(calls=[("remit__work_record", {"agent": "support"}), ("remit__work_record", {"agent": "doctor"})]),
        Says(calls=[("remit__propose", wanted | {"config": wanted["config"] + "descripton: Team\n"})]),
        Says(calls=[("remit__propose", wanted | {"config": wanted["config"] + "description: Team\n"})]),
        Says("I proposed \x1b[31mone change."),
    ]
    shown = world.cli("doctor", "run", check=0).stdout
    assert "Tell support how to call helpdesk.get_ticket" in vendor.requests[0].body.decode()
    record, own, problems, proposed = map(json.loads, vendor.last_results())
    assert (record["result"]["calls"], own["status"], proposed["status"]) == (5, "denied", "ok")
    assert "did you mean 'description'" in problems["message"]
    assert "2 new points" in shown and "Name the team" in shown and "\x1b" not in shown

    vendor.script = [vendor.error(401, "authentication_error")] * 2
    assert review(world)["model"]["finished"] is False
    assert "was stopped" in world.cli("doctor", "run", check=1).stdout
