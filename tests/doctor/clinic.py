"""What the Doctor's tests share."""

TEXT = "Thank you for waiting."


def doctor_file(world, *lines):
    """The example's doctor with no schedule, and these further lines."""
    kept = [line for line in world.read("agents/doctor.yaml").splitlines() if not line.startswith("schedule:")]
    return {"agents/doctor.yaml": "\n".join([*kept, *lines, ""])}


def review(world):
    response = world.api("POST", "/v1/doctor/run")
    assert response.status_code == 200, response.text
    return response.json()


def work_record(world, agent="support", **query):
    response = world.api("GET", f"/v1/agents/{agent}/record", params=query)
    assert response.status_code == 200, response.text
    return response.json()


def decide(world, item, what, **fields):
    kind = "proposals" if item["kind"] == "proposal" else "inbox"
    response = world.api("POST", f"/v1/{kind}/{item['id']}/{what}", json=fields)
    assert response.status_code == 200, response.text


def reject_call(world, answer, reason):
    decide(world, {"kind": "approval", "id": answer["approval"]}, "reject", reason=reason)


def misspell(world, times, who="support"):
    for number in range(times):
        assert world.call("helpdesk.get_ticket", {"id": f"#{number}"}, who=who)["status"] == "invalid"
