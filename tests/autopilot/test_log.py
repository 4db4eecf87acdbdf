"""What agents hand in, and what they cannot take back."""

from tests.autopilot.conftest import Pilot

LOAN = "## Question 1\nHow long is a loan?\n\nA) Seven days (Recommended)\nB) Fourteen days\n\n[Answer]: {}\n\n"
FEE = "## Question 2\nWhat is the late fee?\n\nA) None (Recommended)\nB) One euro\n\n[Answer]: {}\n\n"


def entries_of(answer):
    assert answer["status"] == "ok", answer
    return answer["result"]["entries"]


def test_only_a_recommended_answer_or_a_reading_is_routine(pilot):
    offer = {"options": ["CSV", "PDF"], "recommended": "CSV"}
    cases = [
        ("question", offer | {"answer": "CSV"}, True),
        ("interpretation", {}, True),
        ("question", offer | {"answer": "PDF"}, False),
        ("question", offer | {"answer": "CSV if the owner agrees"}, False),
        ("question", offer | {"answer": "CSV", "unsure": True}, False),
        ("question", offer, False),
        ("question", {"answer": "CSV"}, False),
        ("interpretation", {"unsure": True}, False),
        ("interpretation", offer | {"answer": "PDF"}, False),
        ("phase", offer | {"answer": "CSV"}, False),
    ]
    results = [pilot.log(kind, f"Case {n}", **fields)["result"] for n, (kind, fields, _) in enumerate(cases)]
    assert [result["routine"] for result in results] == [routine for *_, routine in cases]
    assert all(result["reason"] for result in results)
    assert len(pilot.points("decision")) == 8
    assert pilot.log("question", "Case 4", **offer, answer="CSV")["result"]["routine"] is False


def test_handing_a_file_in_again_updates_and_drops_nothing(pilot):
    first = entries_of(pilot.submit(LOAN.format("A") + FEE.format("B")))
    assert [entry["routine"] for entry in first] == [True, False]
    saved_on_windows = "\ufeff" + (LOAN.format("A") + FEE.format("B")).replace("\n", "\r\n")
    assert entries_of(pilot.submit(saved_on_windows)) == first

    assert entries_of(pilot.submit(LOAN.format("A"))) == first[:1]
    assert [entry["entry"] for entry in pilot.get("pending")] == [entry["entry"] for entry in first]
    [point] = pilot.points("decision")
    assert "Tool loans" in point["title"]
    assert "builder chose: B) One euro" in point["title"]

    changed = entries_of(pilot.submit(FEE.format("A")))
    assert (changed[0]["entry"], changed[0]["routine"]) == (first[1]["entry"], True)
    assert pilot.points("decision") == []


def test_two_files_that_ask_the_same_thing_each_keep_their_answer(pilot):
    def file(title, others, answer):
        return title + "".join(FEE.replace("late", word).format("A") for word in others) + LOAN.format(answer)

    files = [("# Requirements\n\n", ""), ("# Design\n\n", ""), ("", "abc"), ("", "def")]
    first = [entries_of(pilot.submit(file(*each, answer)))[-1] for each, answer in zip(files, "BABA", strict=True)]
    standing = {entry["entry"]: entry["routine"] for entry in pilot.get("pending")}
    assert [standing[entry["entry"]] for entry in first] == [False, True, False, True]

    grown = [("\ufeff# Requirements \r\n\r\n", "x"), ("# Design\n\n", "y"), ("", "abcx"), ("", "dey")]
    assert [entries_of(pilot.submit(file(*each, "B")))[-1]["entry"] for each in grown] == [e["entry"] for e in first]
    assert pilot.log("question", " \n")["status"] == "invalid"


def test_a_recommendation_cannot_be_changed(pilot):
    entries_of(pilot.submit(LOAN.format("B")))
    moved = LOAN.replace(" (Recommended)", "").replace("Fourteen days", "Fourteen days (Recommended)")
    swapped = LOAN.replace("Seven", "Fourteen").replace("B) Fourteen", "B) Seven")
    for markdown in (moved.format("B"), swapped.format("A")):
        refused = pilot.submit(FEE.format("A") + markdown)
        assert refused["status"] == "invalid"
        assert "How long is a loan?" in refused["message"]
    assert [entry["routine"] for entry in pilot.get("pending")] == [False]

    pilot.entry("question", "Which?", options=["CSV", "PDF"], recommended="A", answer="B")
    assert pilot.log("question", "Which?", options=["PDF", "CSV"], recommended="A", answer="A")["status"] == "invalid"
    pilot.entry("question", "Open?", options=["CSV", "PDF"], answer="PDF")
    assert pilot.log("question", "Open?", options=["CSV", "PDF"], recommended="PDF")["status"] == "invalid"


def test_a_changed_answer_reopens_a_decided_entry(pilot):
    entry = pilot.question()
    pilot.watch()
    assert (pilot.question(), pilot.get("pending")) == (entry, [])
    assert pilot.question(answer="PDF") == entry
    [shown] = pilot.get("pending")
    assert (shown["routine"], shown["decided_by"], pilot.points("note")) == (False, None, [])

    pilot.question(answer="PDF, zipped")
    stale = pilot.decide(entry, version=shown["version"])
    assert (stale.status_code, stale.json()["changed"]) == (409, True)
    pilot.decide(entry)
    pilot.question(answer="CSV")
    assert pilot.watch() == [], "a watcher must not undo what a person decided"
    assert pilot.decisions() == [("watcher", "watcher-keep"), ("ben", "keep")]

    reading = pilot.entry("interpretation", "A week is seven days.", answer="Calendar days")
    pilot.watch()
    pilot.finish()
    pilot.entry("interpretation", "A week is seven days.", answer="Working days")
    assert pilot.watch() == [], "the phase that a person kept covered the earlier reading"
    assert reading in [each["entry"] for each in pilot.get("pending")]


def test_a_later_note_reopens_an_answer_whose_words_are_the_same(pilot):
    entries_of(pilot.submit(LOAN.format("A")))
    pilot.watch()
    [entry] = entries_of(pilot.submit(LOAN.format("A") + "## Notes\n\nQ1 changed to B.\n"))
    assert (entry["routine"], entry["status"]) == (False, "pending")


def test_bad_input_is_refused_whole_and_odd_text_stays_text(unstarted):
    pilot = Pilot(unstarted)
    unstarted.env["REMIT_LIMIT_PENDING_DECISIONS"] = "3"
    world = unstarted.start()
    for run in ("a\nb", "a\0", "--all", " a"):
        assert pilot.log("phase", "Done.", run=run)["status"] == "invalid"
    assert pilot.log("phase", "Done.", item=" ")["status"] == "invalid"
    assert "[Answer]" in pilot.submit("Nothing to ask.")["message"]
    too_many = pilot.submit(LOAN.format("A") * 4)
    assert (too_many["status"], "REMIT_LIMIT_PENDING_DECISIONS" in too_many["message"]) == ("too_large", True)
    assert pilot.get("runs") == []

    run, odd = "it's $(x)/../ü", "a\0\x1b[2J\u202e"
    pilot.entry("question", odd, run=run, item=odd, options=[odd], answer=odd + "\nWhy you  forged")
    pilot.entry("interpretation", odd, run=run, item=odd)
    [kept] = pilot.watch()
    assert """review 'it'"'"'s $(x)/../ü' --agent builder""" in kept["notice"]
    for arguments in (("autopilot", "pending"), ("autopilot", "review", run), ("inbox",)):
        shown = world.cli(*arguments, check=0).stdout
        assert "\\u001b[2J" in shown
        assert not set(shown) & set("\0\x1b\u202e")
        assert "\nWhy you  forged" not in shown


def test_classify_needs_no_controller(unstarted):
    unstarted.write({"q.md": "\ufeff" + LOAN.format("A") + FEE.format("B"), "wide.md": "é".encode("utf-16")})
    found = unstarted.cli_json("autopilot", "classify", "q.md")
    assert [(each["question"], each["routine"]) for each in found] == [
        ("Question 1\nHow long is a loan?", True),
        ("Question 2\nWhat is the late fee?", False),
    ]
    assert found[1]["reason"] in unstarted.cli("autopilot", "classify", "q.md", check=0).stdout
    assert "save it as UTF-8" in unstarted.cli("autopilot", "classify", "wide.md", check=1).stderr
