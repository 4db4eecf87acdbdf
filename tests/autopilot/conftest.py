import pytest

BUILDER = """\
title: Builder
owner: {owner}
allow: [remit.log_decision, remit.submit_questions, helpdesk.close_ticket]
ask:
  - {{action: helpdesk.close_ticket, when: "!settled"}}
"""


class Pilot:
    """Two agents on long runs, `builder` (ben's) and `porter` (ada's). Closing a ticket stands for their merge."""

    def __init__(self, world):
        self.world = world
        world.write({"agents/builder.yaml": BUILDER.format(owner="ben")})
        world.write({"agents/porter.yaml": BUILDER.format(owner="ada")})

    def log(self, kind, text, *, run="r1", item="Tool loans", who="builder", **fields):
        params = {"run": run, "item": item, "kind": kind, "text": text, **fields}
        return self.world.call("remit.log_decision", params, who=who)

    def entry(self, kind, text, **fields):
        answer = self.log(kind, text, **fields)
        assert answer["status"] == "ok", answer
        return answer["result"]["entry"]

    def question(self, text="Which format?", answer="CSV", **fields):
        return self.entry("question", text, options=["CSV", "PDF"], recommended="CSV", answer=answer, **fields)

    def submit(self, markdown, *, run="r1", item="Tool loans"):
        params = {"run": run, "item": item, "markdown": markdown}
        return self.world.call("remit.submit_questions", params, who="builder")

    def decide(self, entry, option="keep", *, who="ben", **fields):
        return self.world.api("POST", f"/v1/autopilot/entries/{entry}", who=who, json={"option": option, **fields})

    def finish(self, **fields):
        """End a run with a phase that a person keeps."""
        assert self.decide(self.entry("phase", "Construction is done.", **fields), who="ada").status_code == 200

    def watch(self):
        return self.world.cli_json("autopilot", "watch", "--once", who="watcher")

    def get(self, what, *, who="ada", **query):
        return self.world.api("GET", f"/v1/autopilot/{what}", who=who, params=query).json()

    def missing(self, run="r1", **query):
        return [each["what"] for each in self.get("gate", run=run, **query)["missing"]]

    def merge(self, ticket=1, *, who="builder"):
        return self.world.call("helpdesk.close_ticket", {"id": ticket}, who=who)

    def points(self, kind, **options):
        return [item for item in self.world.inbox(**options) if item["kind"] == kind]

    def decisions(self):
        return [(item["actor"], item["action"]) for item in self.world.record() if item["kind"] == "decision"]

    def wakeups(self, who="builder"):
        """Take and finish all that are waiting."""
        taken = []
        while (response := self.world.api("POST", "/v1/wakeups/next", who=who, params={"wait": 0})).status_code == 200:
            taken.append(response.json())
            self.world.api("POST", f"/v1/wakeups/{taken[-1]['id']}/done", who=who)
        assert response.status_code == 204, response.text
        return taken


@pytest.fixture
def pilot(unstarted):
    made = Pilot(unstarted)
    unstarted.start()
    return made
