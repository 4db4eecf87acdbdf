"""The line diff that a reviewer reads."""

from collections.abc import Iterator

import pygit2
from pygit2.enums import DiffOption

from remit.config.editing import text_of
from remit.git.commits import Files


def line_diff(before: Files, after: Files) -> str:
    """A unified diff. It is git's, since difflib takes minutes over a long file of similar lines."""
    return "".join(line for path in sorted(after) for line in _file_diff(path, before[path], after[path]))


def _file_diff(path: str, old: bytes | None, new: bytes | None) -> Iterator[str]:
    texts = [text_of(data or b"").encode() for data in (old, new)]
    if hunks := pygit2.Patch.create_from(texts[0], texts[1], flag=DiffOption.FORCE_TEXT).hunks:
        yield "--- /dev/null\n" if old is None else f"--- a/{path}\n"
        yield "+++ /dev/null\n" if new is None else f"+++ b/{path}\n"
    for hunk in hunks:
        yield f"@@ -{_span(hunk.old_start, hunk.old_lines)} +{_span(hunk.new_start, hunk.new_lines)} @@\n"
        for line in hunk.lines:
            # Any other origin marks git's note that the last line has no end.
            yield (line.origin if line.origin in " +-" else "") + line.raw_content.decode()


def _span(start: int, length: int) -> str:
    return str(start) if length == 1 else f"{start},{length}"
