"""Diffs and commit messages."""

import random
import subprocess

from remit.forge.inert import inert_title
from remit.proposals.diffs import line_diff
from remit.proposals.messages import commit_message


def test_git_applies_each_diff_to_the_proposed_bytes(tmp_path):
    chance = random.Random(7)

    def text():
        return "".join(
            chance.choices(["a\n", "b\r\n", "c\r", "é", "\n", "--- x\n", "\0"], k=chance.randint(1, 30))
        ).encode()

    before, after = ({f"{number}.yaml": text() for number in range(60)} for _ in range(2))
    before["0.yaml"] = after["1.yaml"] = None
    for path, data in before.items():
        if data is not None:
            (tmp_path / path).write_bytes(data)
    subprocess.run(["git", "apply", "-"], input=line_diff(before, after).encode(), cwd=tmp_path, check=True)
    assert {path: (tmp_path / path).read_bytes() if (tmp_path / path).exists() else None for path in after} == after


def test_a_utf16_file_reads_like_any_other():
    diff = line_diff({"a.yaml": "title: A\n".encode("utf-16")}, {"a.yaml": "title: B\n".encode("utf-16")})
    assert diff == "--- a/a.yaml\n+++ b/a.yaml\n@@ -1 +1 @@\n-title: A\n+title: B\n"


def test_a_long_file_of_similar_lines_gets_its_diff():
    old, new = ("".join(f"line {number % 300}\n{more}" for number in range(10_000)).encode() for more in ("", "x\n"))
    assert line_diff({"a": old}, {"a": new}).count("\n+x") == 10_000


def test_a_commit_message_closes_no_issue_and_skips_no_check():
    words = "Fixes #1 for @ada [skip ci] [ci skip]"
    message = commit_message(f"fixup! {words}", f"{words}\n/merge\nCo-authored-by: Ada", {"Author": "doctor"})
    for active in ("fixup!", "#1", "@ada", "[skip ci]", "[ci skip]", "/merge", "\nCo-authored-by"):
        assert active not in message
    assert message.replace("\u2060", "").startswith(f"fixup! {words}\n\n> {words}\n")
    assert message.endswith("\n\nRemit-Author: doctor\n")
    subject = message.partition("\n")[0]
    assert inert_title(subject, 200) == subject
