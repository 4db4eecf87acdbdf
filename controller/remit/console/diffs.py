"""A unified diff as numbered lines."""

import re
from dataclasses import dataclass, field

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_KINDS = {"+": "added", "-": "removed", " ": "same"}


@dataclass(frozen=True)
class Line:
    kind: str
    text: str
    old: int | None = None
    new: int | None = None


@dataclass
class FileDiff:
    path: str
    lines: list[Line] = field(default_factory=list)

    def count(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.lines)


def files_in(diff: str) -> list[FileDiff]:
    """Lines are counted against each hunk's header, so a changed line that looks like a header stays a line."""
    files: list[FileDiff] = []
    old = new = old_left = new_left = 0
    for text in diff.removesuffix("\n").split("\n"):
        if text.startswith("\\"):
            files[-1].lines.append(Line("gap", text[2:]))
        elif old_left or new_left:
            in_old, in_new = text[:1] != "+", text[:1] != "-"
            files[-1].lines.append(Line(_KINDS[text[0]], text[1:], old if in_old else None, new if in_new else None))
            old, old_left, new, new_left = old + in_old, old_left - in_old, new + in_new, new_left - in_new
        elif text.startswith("--- "):
            files.append(FileDiff(text.removeprefix("--- a/")))
        elif text.startswith("+++ b/"):
            files[-1].path = text.removeprefix("+++ b/")
        elif hunk := _HUNK.match(text):
            old, old_left, new, new_left = (int(number or 1) for number in hunk.groups())
            if files[-1].lines:
                files[-1].lines.append(Line("gap", "⋯"))
    return files
