import re


def test_the_demo_tells_its_whole_story_and_leaves_nothing_behind(unstarted):
    scratch = unstarted.folder / "scratch"
    scratch.mkdir()
    story = unstarted.cli("demo", env={"TMPDIR": str(scratch)}, check=0).stdout
    outcomes = re.findall(r"^    (ok|denied|parked|invalid):", story, re.MULTILINE)
    assert outcomes[:7] == ["ok", "denied", "parked", "parked", "ok", "ok", "denied"]
    assert re.search(r"proposal accept \w+ --commit [0-9a-f]{40}\n.*The merge \w+ is active", story)
    assert list(scratch.iterdir()) == []
