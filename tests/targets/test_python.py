"""A third party's plugin, installed beside Remit."""

import json

from tests.support.world import SECRET

PLUGIN = '''
import time
from remit.targets.installed import Failed, NotSent

manifest = """
protocol: python
auth: {type: header, value: "{token}"}
options: {shelf: {default: top}}
actions:
  tell: {read_only: true, params: {n: {type: integer, default: 2}}}
  brief: {read_only: true, select: body.key, max_result: 5}
  refuse: {}
  miss: {}
  crash: {}
  hang: {timeout: 300ms}
"""

def perform(call):
    key = call.secrets["token"]
    errors = {"refuse": Failed(f"no to {key}"), "miss": NotSent("it is away"), "crash": KeyError(key[::-1])}
    if call.action in errors:
        raise errors[call.action]
    if call.action == "hang":
        time.sleep(2)
    return {"key": key, "url": call.url, "shown": "secrets" in repr(call), **call.options, **call.params}
'''
ASYNC_PLUGIN = """
manifest = "protocol: python\\nactions: {tell: {read_only: true}}"
async def perform(call):
    return [call.action]
"""


def install(world, **modules):
    site = world.folder / "site"
    (info := site / "shelves-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: shelves\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[remit.plugins]\n" + "".join(f"{name} = {name}_plugin\n" for name in modules)
    )
    for name, source in modules.items():
        (site / f"{name}_plugin.py").write_text(source)
        world.write({f"systems/{name}.yaml": {"plugin": name, "url": "shelf://127.0.0.1"}})
    world.env["PYTHONPATH"] = str(site)


def test_remit_redacts_shapes_and_times_what_a_plugin_does(unstarted):
    install(unstarted, shelf=PLUGIN, quick=ASYNC_PLUGIN)
    unstarted.deposit("shelf", "token", SECRET, "shelf://127.0.0.1")
    unstarted.write({"agents/bot.yaml": {"owner": "ben", "allow": ["*"], "ask": ["shelf.miss"]}})
    world = unstarted.start()

    def call(action):
        return world.call(action, who="bot")

    told = {"key": "[redacted]", "url": "shelf://127.0.0.1", "shown": False, "shelf": "top", "n": 2}
    assert call("shelf.tell")["result"] == told
    assert call("quick.tell")["result"] == ["tell"]
    assert call("shelf.brief")["result"].startswith("[reda\n[cut")
    assert call("shelf.refuse") == {"status": "failed", "message": "shelf reported an error: no to [redacted]"}
    world.approve(call("shelf.miss")["approval"])
    assert [call("shelf.miss")["status"] for _ in range(2)] == ["failed", "failed"], "the approval is unspent"
    assert [call(f"shelf.{name}")["status"] for name in ("crash", "crash", "hang")] == ["unknown", "parked", "unknown"]
    assert "shelf.crash broke off with KeyError" in world.log
    assert not any(form in world.log + json.dumps(world.record()) for form in (SECRET, SECRET[::-1]))


def test_a_broken_plugin_is_a_problem_of_the_system_that_uses_it(unstarted):
    install(unstarted, raising="import no_such_library", empty="")
    said = unstarted.cli("validate", check=1).stdout
    assert "systems/raising.yaml:2" in said
    assert "No module named 'no_such_library'" in said
    assert "needs a `manifest` text and a `perform` function" in said
