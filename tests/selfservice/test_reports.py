def test_a_report_is_an_open_point_for_the_owner_and_wakes_a_colleague_who_listens(unstarted):
    listener = "wake_on: [{event: remit.report, when: payload.kind == 'finding'}]\n"
    unstarted.write({"agents/fixer.yaml": listener, "agents/deaf.yaml": "owner: ada\n"})
    world = unstarted.start()
    finding = {"about": "helpdesk", "title": "Refunds fail\0", "detail": "With 500.", "kind": "finding", "to": "fixer"}

    first, repeat = (world.call("remit.report", finding)["result"] for _ in range(2))
    assert first == repeat == {"report": first["report"], "for": "ben", "woke": "fixer"}
    assert world.call("remit.report", {"title": "A note", "to": "fixer"})["result"]["woke"] is None
    assert world.call("remit.report", finding | {"about": "deaf", "to": "deaf"})["result"]["woke"] is None
    assert [(item["kind"], item["blocking"]) for item in world.inbox(who="ben")] == [
        ("finding", False),
        ("note", False),
    ]
    assert world.cli_json("show", first["report"])["author"] == "support"

    wakeup = world.api("POST", "/v1/wakeups/next?wait=0", who="fixer").json()
    assert (wakeup["event"], wakeup["payload"]["from"]) == ("remit.report", "support")
    world.api("POST", f"/v1/wakeups/{wakeup['id']}/done", who="fixer")
    assert world.api("POST", "/v1/wakeups/next?wait=0", who="fixer").status_code == 204


def test_unknown_names_and_a_flood_are_refused(unstarted):
    unstarted.env["REMIT_LIMIT_OPEN_REPORTS"] = "2"
    world = unstarted.start()
    for params in ({"about": "suport"}, {"to": "suport"}):
        assert "did you mean 'support'" in world.call("remit.report", {"title": "x"} | params)["message"]
    answers = [world.call("remit.report", {"title": title, "about": "helpdesk.refund"}) for title in "abac"]
    assert [answer["status"] for answer in answers] == ["ok", "ok", "ok", "invalid"]
    assert "REMIT_LIMIT_OPEN_REPORTS" in answers[-1]["message"]
