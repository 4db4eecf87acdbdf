"""The source of the running Remit: read at the commit that it was built from, never at a branch's head."""

import contextlib
import json
import os
import re
import threading
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import pygit2

import remit
from remit.config.settings import Source
from remit.errors import NotFound, Unavailable
from remit.git.program import GitError, run_git, without_credentials
from remit.text import did_you_mean

_COMMIT = re.compile(r"[0-9a-f]{40}")
_MOST_MATCHES = 100
_LINE_CHARACTERS = 300
_FILE_BYTES = 1_000_000


def running_commit() -> str | None:
    """From whoever packaged it, from the wheel's stamp, or from what the installer noted of a git install."""
    package = Path(remit.__file__).parent
    commit = os.environ.get("REMIT_SOURCE_COMMIT", "")
    with contextlib.suppress(FileNotFoundError):
        commit = commit or (package / "built-from.txt").read_text()
    for installed in () if commit else metadata.distributions(name="remit", path=[str(package.parent)]):
        commit = json.loads(installed.read_text("direct_url.json") or "{}").get("vcs_info", {}).get("commit_id", "")
    return commit.strip() if _COMMIT.fullmatch(commit.strip()) else None


class RunningSource:
    """Everything here blocks: call it from a thread."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._commit = running_commit()  # Now, since an upgrade replaces the files under a running process.
        self._fetching = threading.Lock()

    def read(self, source: Source | None, path: str) -> dict[str, Any]:
        entry: Any = self._tree(source)
        parts = [part for part in path.split("/") if part not in ("", ".")]
        for depth, part in enumerate(parts):
            inside = {str(child.name): child for child in entry} if isinstance(entry, pygit2.Tree) else {}
            if not isinstance(entry := inside.get(part), pygit2.Tree | pygit2.Blob):
                hint = did_you_mean(part, inside) or f"; list the folder {'/'.join(parts[:depth])!r}"
                raise NotFound(f"the source has no {'/'.join(parts[: depth + 1])!r}{hint}")
        found = {"commit": self._commit, "path": "/".join(parts)}
        if isinstance(entry, pygit2.Tree):
            return found | {"entries": [f"{child.name}{'/' * isinstance(child, pygit2.Tree)}" for child in entry]}
        if not _is_text(entry):
            raise NotFound(f"{found['path']} is not text of at most {_FILE_BYTES:,} bytes, so it is not shown")
        return found | {"text": entry.data.decode(errors="replace")}

    def search(self, source: Source | None, text: str) -> dict[str, Any]:
        matches, wanted = [], text.encode()
        # The code first, so that tests and docs do not crowd it out.
        for path, blob in sorted(_blobs(self._tree(source)), key=lambda file: not file[0].startswith("controller/")):
            if _is_text(blob) and wanted in blob.data:
                matches += [
                    {"path": path, "line": number, "text": line.decode(errors="replace").strip()[:_LINE_CHARACTERS]}
                    for number, line in enumerate(blob.data.split(b"\n"), 1)
                    if wanted in line
                ]
            if len(matches) > _MOST_MATCHES:
                break
        return {"commit": self._commit, "matches": matches[:_MOST_MATCHES], "more": len(matches) > _MOST_MATCHES}

    def _tree(self, source: Source | None) -> pygit2.Tree:
        if self._commit is None:
            raise Unavailable(
                "the commit that this Remit was built from is unknown, so no source is read; "
                "install a wheel built from a clean checkout, install from git, or set REMIT_SOURCE_COMMIT"
            )
        if source is None:
            raise Unavailable("remit.yaml does not say where Remit's source is; add `source: {url: ...}`")
        with self._fetching:
            repository = pygit2.init_repository(self._folder, bare=True)
            # The ref is written last, so a fetch that broke off does not count.
            if (kept := f"refs/running/{self._commit}") not in repository.references:
                self._fetch(source.url, self._commit)
                run_git(self._folder, "update-ref", kept, self._commit)
            return repository[self._commit].peel(pygit2.Tree)

    def _fetch(self, url: str, commit: str) -> None:
        shown = without_credentials(url)
        with contextlib.suppress(GitError):
            run_git(self._folder, "fetch", "-q", "--no-tags", "--depth=1", "--", url, commit)
            return
        try:  # Some servers hand out only what a ref names.
            everything = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            run_git(self._folder, "fetch", "-q", f"--depth={2**31 - 1}", "--", url, *everything)
        except GitError as error:
            raise Unavailable(f"cannot fetch Remit's source from {shown}: {error}") from None
        if commit not in pygit2.Repository(str(self._folder)):
            raise Unavailable(f"{shown} does not hold the running commit {commit[:12]}; push it, or fix `source.url`")


def _is_text(blob: pygit2.Blob) -> bool:
    return blob.size <= _FILE_BYTES and not blob.is_binary


def _blobs(tree: pygit2.Tree, prefix: str = "") -> Iterator[tuple[str, pygit2.Blob]]:
    for entry in tree:
        if isinstance(entry, pygit2.Tree):
            yield from _blobs(entry, f"{prefix}{entry.name}/")
        elif isinstance(entry, pygit2.Blob):
            yield f"{prefix}{entry.name}", entry
