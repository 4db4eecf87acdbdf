"""One review. The Doctor is an ordinary agent: it knows only what its actions return, and all of that is recorded."""

import json
import time
from typing import Any

from remit.client.connection import Connection
from remit.config.agents import AgentFile, ReviewSettings
from remit.config.yamlfile import read_yaml
from remit.doctor import briefing
from remit.doctor.checks import Case, Diagnosis, diagnose
from remit.doctor.checks.diagnosis import Json
from remit.doctor.checks.privilege import long_unused
from remit.doctor.loop import run_loop
from remit.errors import Forbidden, Invalid, RemitError, Unavailable
from remit.limits import LIMITS
from remit.text import quoted

_TITLE_CHARACTERS = 300
_TEXT_CHARACTERS = 20_000
# A grant is old enough after `unused_after`, but one use in three times as long keeps it.
_LOOK_BACK = 3


def review(connection: Connection) -> dict[str, Any]:
    """Run the checks and file what is new. With a model, let it go on from there."""
    me = connection.get("/v1/me")
    if me["kind"] != "doctor":
        raise Forbidden(f"{me['agent']} is not of `kind: doctor`; use a doctor's token, or an admin's or approver's")
    run = _Review(connection)
    settings = _spec(run.read("read_config", agent=me["agent"])).review
    patients = [agent["name"] for agent in run.read("list_agents") if agent["kind"] != "doctor"]
    cases = {name: case for name in patients if (case := run.examine(name, settings))}
    for diagnosis in diagnose(list(cases.values())):
        run.file(diagnosis, cases)
    result = {"doctor": me["agent"], "reviewed": list(cases), "raised": run.raised, "known": run.known, "model": None}
    if me["model"]:
        task = briefing.for_review(list(cases.values()), run.raised, run.known, settings.days)
        result["model"] = vars(run_loop(connection, task, run.note_call))
    return result


def _spec(file: Json) -> AgentFile:
    return AgentFile.model_validate(read_yaml(file["config"].encode()).value or {})


class _Review:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.raised: list[Json] = []
        self.known: list[Json] = []
        """What still holds and was not said again, each with the reason as `status`."""

    def _call(self, action: str, **params: Any) -> Json:
        deadline = time.monotonic() + LIMITS.wait_seconds
        while (answer := self._connection.call(f"remit.{action}", params))["status"] == "limited":
            if time.monotonic() + answer["retry_after"] > deadline:
                break
            time.sleep(answer["retry_after"])
        return answer

    def read(self, action: str, **params: Any) -> Any:
        return _result(action, self._call(action, **params))

    def examine(self, agent: str, settings: ReviewSettings) -> Case | None:
        try:
            record = long_record = self.read("work_record", agent=agent, days=settings.days)
            long_days = min(_LOOK_BACK * settings.unused_after / 86400, ReviewSettings.LONGEST_DAYS)
            if long_days > settings.days and long_unused(record, 0, 0):
                long_record = self.read("work_record", agent=agent, days=long_days)
            file = self.read("read_config", agent=agent)
        except Invalid:  # A commit has just removed it.
            return None
        if file["commit"] != record["commit"] or file["commit"] != long_record["commit"]:
            return self.examine(agent, settings)
        return Case(record, file | {"instructions": _spec(file).instructions}, long_record, settings)

    def file(self, diagnosis: Diagnosis, cases: dict[str, Case]) -> None:
        title = diagnosis.title[:_TITLE_CHARACTERS]
        item = {name: getattr(diagnosis, name) for name in ("check", "cause", "about", "evidence")} | {"title": title}
        if standing := self._standing(diagnosis, cases):
            self.known.append(item | {"status": standing})
            return
        text = diagnosis.text
        if diagnosis.edit:
            try:
                config = diagnosis.edit(cases[diagnosis.about].file["config"])
                about = {"agent": diagnosis.about, "title": title, "rationale": text[:_TEXT_CHARACTERS]}
                self._keep(item, "propose", self._call("propose", config=config, **about))
                return
            except (Invalid, Forbidden) as obstacle:  # The owner should still hear of it.
                text += f"\nThis could not be made a proposal: {obstacle}"
        about = {"about": diagnosis.about, "title": title, "detail": text[:_TEXT_CHARACTERS]}
        self._keep(item, "report", self._call("report", kind="finding", **about))

    def _standing(self, diagnosis: Diagnosis, cases: dict[str, Case]) -> str | None:
        """Why this need not be said now."""
        title = quoted(diagnosis.title[:_TITLE_CHARACTERS])
        for report in (report for case in cases.values() for report in case.file["reports"]):
            same = (report["about"], report["title"]) == (diagnosis.about, title)
            if same and (report["status"] == "open" or report["created"] > diagnosis.began):
                return str(report["status"])
        if diagnosis.edit is None:
            return None
        proposals = [each for each in cases[diagnosis.about].file["proposals"] if each["by_doctor"]]
        for each in proposals:
            if each["title"] == title and (each["status"] != "rejected" or each["created"] > diagnosis.began):
                return str(each["status"])
        # A proposal is a whole file, so accepting one of two would make the other stale.
        just_made = any((each["kind"], each["about"]) == ("proposal", diagnosis.about) for each in self.raised)
        return "queued" if just_made or any(each["status"] != "rejected" for each in proposals) else None

    def _keep(self, item: Json, action: str, answer: Json) -> None:
        kind = "proposal" if action == "propose" else "finding"
        if answer["status"] == "parked":
            self.raised.append(item | {"kind": kind, "id": answer["approval"], "parked": True})
            return
        result = _result(action, answer)
        made = (
            {"id": result["proposal"], "commit": result["commit"]} if action == "propose" else {"id": result["report"]}
        )
        if all(each["id"] != made["id"] for each in self.raised):
            self.raised.append(item | {"kind": kind} | made)

    def note_call(self, action: str, arguments: str, answer: Json) -> None:
        """Add to `raised` what the model files."""
        if action in ("remit.propose", "remit.report") and answer["status"] == "ok":
            params = json.loads(arguments)
            item = {"check": "model", "cause": None, "about": params.get("agent") or params.get("about")}
            evidence = params.get("rationale") or params.get("detail") or ""
            self._keep(item | {"evidence": evidence, "title": params["title"]}, action.partition(".")[2], answer)


def _result(action: str, answer: Json) -> Any:
    if answer["status"] == "ok":
        return answer["result"]
    error = {"invalid": Invalid, "denied": Forbidden, "unavailable": Unavailable}.get(answer["status"], RemitError)
    remedy = " A review needs it under `allow` in the doctor's file." * (answer["status"] in ("denied", "parked"))
    raise error(f"remit.{action} ended as {answer['status']}: {answer['message']}{remedy}")
