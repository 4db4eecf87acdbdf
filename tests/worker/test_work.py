import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import processes
from tests.support.events import deliver, endings, lease, reply
from tests.support.programs import eventually, require

CATALOGUE = Path(__file__).parents[2] / "catalogue"
PRELUDE = """
import json, os, pathlib, sys, time, urllib.request
event = json.load(open(os.environ["REMIT_EVENT_FILE"]))
def call(action, **params):
    url, token = f"{os.environ['REMIT_URL']}/v1/actions/{action}", os.environ["REMIT_TOKEN"]
    request = urllib.request.Request(url, json.dumps(params).encode(), {"Authorization": f"Bearer {token}"})
    return json.load(urllib.request.urlopen(request))
"""


def script(text, *arguments):
    return ("--", sys.executable, "-S", "-c", PRELUDE + text, *arguments)


def work_once(world, *arguments, **options):
    return world.cli("work", "--once", *arguments, who="support", **options)


def is_alive(pid):
    state = subprocess.run([require("ps"), "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


@pytest.fixture
def start_worker(hooked):
    started = []

    def start(*arguments):
        env = hooked.env | {"REMIT_URL": hooked.url, "REMIT_TOKEN": hooked.token("support")}
        started.append(processes.start(["work", *arguments], env, hooked.folder / "work.log"))
        return started[-1]

    yield start
    for worker in started:
        worker.terminate()
        worker.wait()
    log = (hooked.folder / "work.log").read_text()
    sys.stderr.write(log)
    assert "Traceback" not in log


def test_the_program_gets_its_prompt_event_and_token_and_no_other_secret(hooked):
    assert "No wake-up is due" in work_once(hooked, "--", "true", check=0).stderr
    deliver(hooked, reply("$(touch x) {mcp_config} \x1b[2J"))
    assert "not a program" in work_once(hooked, "--", "no-such-program", check=1).stderr
    assert "is set" in work_once(hooked, "--env", "UNSET_ONE", "--", "true", check=1).stderr
    assert "token of its own" in work_once(hooked, "--env", "REMIT_TOKEN", "--", "true", check=1).stderr
    assert "names no `model`" in work_once(hooked, check=1).stderr
    report = """
server = json.load(open(sys.argv[1].partition("=")[2]))["mcpServers"]["remit"]
listing = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).encode()
headers = server["headers"] | {"Content-Type": "application/json"}
tools = json.load(urllib.request.urlopen(urllib.request.Request(server["url"], listing, headers)))["result"]["tools"]
pathlib.Path(os.environ["REMIT_SUMMARY_FILE"]).write_text("Answered with " + os.environ["REMIT_TOKEN"])
print(json.dumps({"env": dict(os.environ), "stdin": sys.stdin.read(), "event": event, "tools": tools}))
"""
    secrets = {"CLOUD_KEY": "not-for-the-agent", "MODEL_KEY": "for-the-agent"}
    done = work_once(hooked, "--env", "MODEL_KEY", *script(report, "--mcp={mcp_config}"), env=secrets, check=0)
    seen = json.loads(done.stdout)
    assert seen["env"]["MODEL_KEY"] == "for-the-agent"
    assert not {"CLOUD_KEY", "SOPS_AGE_KEY_FILE"} & seen["env"].keys()
    assert hooked.token("support") not in done.stdout
    assert "Answer customers' tickets" in seen["stdin"]
    assert "$(touch x) {mcp_config}" in seen["stdin"]
    assert seen["event"]["payload"] == reply("$(touch x) {mcp_config} \x1b[2J")
    assert "helpdesk__reply" in [tool["name"] for tool in seen["tools"]]
    assert "\x1b" not in done.stderr
    assert not Path(seen["env"]["REMIT_MCP_CONFIG"]).parent.exists()
    bearer = {"Authorization": f"Bearer {seen['env']['REMIT_TOKEN']}"}
    assert hooked.api("GET", "/v1/me", who=None, headers=bearer).status_code == 401
    assert [(each["status"], each["summary"]) for each in endings(hooked)] == [("done", "Answered with [redacted]")]


def test_a_failure_is_recorded_and_the_time_limit_ends_the_whole_group(hooked):
    deliver(hooked, reply("One"))
    work_once(hooked, "--", "sh", "-c", "exit 7", check=1)
    deliver(hooked, reply("Two"))
    stubborn = "(trap '' TERM; exec sleep 300) & echo $!; wait"
    pid = work_once(hooked, "--timeout", "1s", "--", "sh", "-c", stubborn, check=1).stdout.strip()
    eventually(lambda: not is_alive(pid), 5)
    assert [(each["status"], each["reason"]) for each in endings(hooked)] == [
        ("failed", "it exited with status 7"),
        ("failed", "it was stopped at the time limit of 1s"),
    ]


def test_a_parked_call_loses_no_work(hooked):
    agent = script("""
if event["event"] == "remit.approved":
    assert "has not run yet" in sys.stdin.read()
    assert call("remit.run_approved", approval=event["payload"]["approval"])["status"] == "ok"
    call("helpdesk.close_ticket", id=event["payload"]["original"]["payload"]["ticket"]["id"])
else:
    assert call("helpdesk.refund", id=event["payload"]["ticket"]["id"], amount=80)["status"] == "parked"
""")
    deliver(hooked, reply("With another worker", ticket={"id": 1, "title": "Other"}))
    lease(hooked)
    deliver(hooked, reply())
    work_once(hooked, *agent, check=0)
    hooked.approve(hooked.inbox()[0]["id"])
    work_once(hooked, *agent, check=0)
    assert [request.path for request in hooked.target.requests] == ["/api/tickets/7/refund", "/api/tickets/7/close"]
    assert [each["status"] for each in endings(hooked)] == ["done", "done"]


def test_a_run_outlasts_its_lease_and_a_restart_of_the_controller(hooked, start_worker):
    waits = 'open("runs", "a").write(event["title"] + " ")\nwhile not os.path.exists("go"): time.sleep(0.02)'
    runs = hooked.folder / "runs"
    worker = start_worker("--lease", "2s", *script(waits))
    deliver(hooked, reply("One"))
    eventually(runs.exists)
    assert lease(hooked, wait=2.5) is None
    hooked.stop(kill=True)
    (hooked.folder / "go").touch()
    eventually(lambda: "is away" in (hooked.folder / "work.log").read_text())
    hooked.start()
    eventually(lambda: endings(hooked))
    hooked.restart()
    deliver(hooked, reply("Two"))
    eventually(lambda: len(endings(hooked)) == 2)
    assert (runs.read_text(), [each["status"] for each in endings(hooked)]) == ("One Two ", ["done", "done"])
    worker.terminate()
    assert worker.wait() == 0


def test_a_pause_or_a_signal_ends_the_run_and_hands_the_wakeup_back(hooked, start_worker):
    pids = hooked.folder / "pids"
    pids.touch()
    worker = start_worker("--lease", "4s", "--", "sh", "-c", "echo $$ >> pids; exec sleep 300")
    deliver(hooked, reply())
    [first] = eventually(lambda: pids.read_text().split())
    hooked.cli("pause", "support", check=0)
    eventually(lambda: not is_alive(first))
    hooked.cli("resume", "support", check=0)
    [second] = eventually(lambda: pids.read_text().split()[1:])
    worker.terminate()
    assert (worker.wait(), is_alive(second)) == (0, False)
    assert (lease(hooked)["attempt"], endings(hooked)) == (3, [])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can follow a process out of its group")
def test_a_killed_worker_leaves_no_process_and_no_token_behind(hooked, start_worker):
    told = hooked.folder / "told"
    told.touch()
    worker = start_worker("--", "sh", "-c", "setsid sleep 60 & echo $$ $! {mcp_config} > told; exec sleep 60")
    deliver(hooked, reply())
    *pids, config = eventually(lambda: told.read_text().split())
    assert all(map(is_alive, pids))
    worker.kill()
    eventually(lambda: not any(map(is_alive, pids)) and not Path(config).parent.exists(), 10)


def test_a_program_that_a_service_manager_stops_has_not_done_its_work(hooked, start_worker):
    told = hooked.folder / "told"
    told.touch()
    worker = start_worker("--", "sh", "-c", "trap 'exit 0' TERM; echo $PPID $$ > told; sleep 60 & wait")
    deliver(hooked, reply())
    for pid in [worker.pid, *eventually(lambda: told.read_text().split())]:
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGTERM)
    assert worker.wait() == 0
    assert (lease(hooked)["attempt"], endings(hooked)) == (2, [])


def test_with_no_command_the_built_in_loop_runs(hooked):
    tool_call = {"id": "1", "type": "function", "function": {"name": "helpdesk__get_ticket", "arguments": '{"id": 7}'}}
    turns = iter([{"content": None, "tool_calls": [tool_call]}, {"content": "Read it."}])

    def respond(request):
        if request.method == "GET":
            return {"id": 7}
        return {"choices": [{"message": {"role": "assistant", **next(turns)}, "finish_reason": "stop"}]}

    hooked.target.respond = respond
    hooked.deposit("llm", "token", "the-models-key", hooked.target.url)
    hooked.apply(
        {
            "plugins/openai.yaml": (CATALOGUE / "openai/1.0.0.yaml").read_bytes(),
            "systems/llm.yaml": {"plugin": "openai", "url": hooked.target.url},
            "agents/support.yaml": hooked.read("agents/support.yaml") + "model: {system: llm, name: small}\n",
        }
    )
    deliver(hooked, reply())
    work_once(hooked, check=0)
    asked, read, _ = hooked.target.requests
    assert (b"Where is my parcel?" in asked.body, read.path) == (True, "/api/tickets/7")
    assert [(each["status"], each["summary"]) for each in endings(hooked)] == [("done", "Read it.")]
