"""The newest entry of each lane, kept in a ref of the config remote. Everything here blocks: call it from a thread.

The chain cannot show that the whole store was put back to an earlier state. An anchor, which is elsewhere, does.
Each anchor repeats whatever the one before it named and the record has lost, so only the newest needs checking.
"""

import contextlib
import hmac
import shutil
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson
import pygit2

from remit.git.commits import write_commit
from remit.git.mirror import Mirror
from remit.git.program import GitError, without_credentials
from remit.store.chain import Chain
from remit.store.verification import Marks
from remit.text import format_time

FOLDER = "anchors.git"
_SOURCE_FILE = "repo.url"
_FILE = "anchor.json"
_FETCHED, _SEEN = "refs/remit/fetched", "refs/remit/seen"


@dataclass
class Anchor:
    ref: str
    marks: dict[int, str] = field(default_factory=dict)
    at: float = 0
    parents: list[str] = field(default_factory=list)
    """What the next anchor follows."""
    withdrawn: bool = False
    """The remote has lost an anchor that it once had."""
    fetch_error: str = ""

    def describe(self) -> dict[str, Any]:
        made = format_time(self.at) if self.at else None
        return {"ref": self.ref, "time": made, "fetch_error": self.fetch_error or None}


class Anchors:
    def __init__(self, folder: Path, source: str, chain: Chain) -> None:
        self.mirror = Mirror(folder, source, "main")
        self._chain = chain
        # Named after the key, so that several stores can share a repository.
        self._ref = f"refs/remit/anchors/{chain.key_id}"

    def newest(self) -> Anchor:
        """From the remote, and from this copy whatever the remote has lost or cannot give now."""
        found = Anchor(self._ref)
        seen = self._commit_at(_SEEN)
        try:
            self.mirror.git("fetch", "-q", "--no-tags", "--", self.mirror.source, f"+{self._ref}:{_FETCHED}")
            fetched = self._commit_at(_FETCHED)
        except GitError as error:
            fetched = ""
            found.fetch_error = "" if "couldn't find remote ref" in str(error) else str(error)
        if fetched and (not seen or self.mirror.follows(fetched, seen)):
            self.mirror.keep("seen", seen := fetched)
        found.withdrawn = seen != fetched and not found.fetch_error
        found.parents = list(dict.fromkeys(filter(None, (fetched, seen))))
        for at, marks in map(self._read, found.parents):
            found.at, found.marks = max(found.at, at), found.marks | marks
        return found

    def add(self, after: Anchor, marks: Marks) -> Anchor:
        """The push is refused if another replica has anchored since `after`."""
        now, entries = time.time(), {str(entry): marks[entry] for entry in sorted(marks)}
        content = {"at": now, "entries": entries, "seal": self._seal(now, entries, after.parents)}
        repository, author = self.mirror.open(), pygit2.Signature("Remit", "remit@localhost")
        tree = repository.TreeBuilder()
        blob = repository.create_blob(orjson.dumps(content, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
        tree.insert(_FILE, blob, pygit2.enums.FileMode.BLOB)
        commit = write_commit(repository, author, author, "Anchor the record\n", tree.write(), after.parents)
        self.mirror.git("push", "-q", "--no-verify", "--", self.mirror.source, f"{commit}:{self._ref}")
        self.mirror.keep("seen", commit)
        return Anchor(self._ref, dict(marks), now, [commit])

    def _commit_at(self, ref: str) -> str:
        found = self.mirror.open().references.get(ref)
        return str(found.target) if found else ""

    def _seal(self, at: float, entries: dict[str, str], parents: list[str]) -> str:
        return self._chain.extend(b"", ["anchor", at, entries, parents])[0].hex()

    def _read(self, start: str) -> tuple[float, dict[int, str]]:
        """The newest anchor that the key's holder made. Being able to push is not enough to overrule one."""
        for commit in self.mirror.open().walk(start, pygit2.enums.SortMode.NONE):
            with contextlib.suppress(KeyError, TypeError, ValueError, pygit2.GitError):
                content = orjson.loads(commit.tree[_FILE].peel(pygit2.Blob).data)
                at, entries, parents = content["at"], content["entries"], list(map(str, commit.parent_ids))
                if hmac.compare_digest(content["seal"], self._seal(at, entries, parents)):
                    return at, {int(entry): digest for entry, digest in entries.items()}
        return 0, {}


def note_source(state: Path, source: str) -> None:
    """So that the anchors can be found while no controller runs."""
    public = without_credentials(source) if source.lower().startswith("http") else source
    (state / _SOURCE_FILE).write_text(public, encoding="utf-8")


def noted_source(state: Path) -> str:
    return (state / _SOURCE_FILE).read_text(encoding="utf-8") if (state / _SOURCE_FILE).exists() else ""


@contextlib.contextmanager
def beside(state: Path, source: str, chain: Chain) -> Iterator[Anchors]:
    """For a command, which must leave the copy of a running controller alone."""
    with tempfile.TemporaryDirectory() as scratch:
        if (state / FOLDER).exists():
            shutil.copytree(state / FOLDER, Path(scratch, FOLDER))
        yield Anchors(Path(scratch, FOLDER), source, chain)
