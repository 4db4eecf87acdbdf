"""The controller's own copy of the config repository. Everything here blocks: call it from a thread."""

import shutil
import threading
from pathlib import Path

import pygit2

from remit.errors import Invalid
from remit.git.program import GitError, run_git, without_credentials
from remit.git.trees import CommitFiles

HEAD_REF = "refs/remit/head"


class Mirror:
    def __init__(self, path: Path, source: str, branch: str) -> None:
        if not pygit2.reference_is_valid_name(f"refs/heads/{branch}"):
            raise Invalid(f"{branch!r} is not a branch name")
        self.path = path
        self.source = str(Path(source).resolve()) if Path(source).exists() else source
        self.branch = branch
        self._transfer = threading.Lock()
        if not path.exists():
            draft = path.with_name(f"{path.name}.new")
            shutil.rmtree(draft, ignore_errors=True)
            pygit2.init_repository(draft, bare=True)
            draft.rename(path)
        self._clear_leftovers()

    @property
    def shown_source(self) -> str:
        return without_credentials(self.source)

    def open(self) -> pygit2.Repository:
        """A handle for this thread alone."""
        return pygit2.Repository(str(self.path), pygit2.enums.RepositoryOpenFlag.NO_SEARCH)

    def git(self, *arguments: str) -> str:
        """Run one git command at a time here, leaving nothing behind when it fails."""
        settings = ("gc.auto=0", "maintenance.auto=false", "gc.autoDetach=false", "core.fsync=committed")
        with self._transfer:
            try:
                return run_git(self.path, *(part for setting in settings for part in ("-c", setting)), *arguments)
            except GitError:
                self._clear_leftovers()
                raise

    def fetch(self) -> str:
        """The commit at the head of the branch."""
        try:
            self.git("fetch", "-q", "--no-tags", "--update-shallow", "--", self.source, self._refspec)
        except GitError as error:
            if "couldn't find remote ref" in str(error):
                raise GitError(
                    f"{self.shown_source} has no branch '{self.branch}'; commit to it, or set --branch"
                ) from None
            raise GitError(f"cannot fetch {self.shown_source}: {error}") from None
        return str(self.open().references[HEAD_REF].target)

    @property
    def _refspec(self) -> str:
        return f"+refs/heads/{self.branch}:{HEAD_REF}"

    def files(self, commit: str) -> CommitFiles:
        return CommitFiles(self.open(), commit)

    def has(self, commit: str) -> bool:
        return commit in self.open()

    def follows(self, commit: str, ancestor: str) -> bool:
        """Whether `commit` is `ancestor` or has it in its history."""
        repository = self.open()
        return commit == ancestor or (ancestor in repository and repository.descendant_of(commit, ancestor))

    def line_since(self, old: str, new: str) -> list[str]:
        """The commits that the branch itself went through after `old`, up to `new`, oldest first."""
        repository = self.open()
        walk = repository.walk(new, pygit2.enums.SortMode.TOPOLOGICAL | pygit2.enums.SortMode.REVERSE)
        walk.simplify_first_parent()
        if old in repository:
            walk.hide(old)
        return [str(commit.id) for commit in walk]

    def keep(self, name: str, commit: str) -> None:
        """Hold the commit under a private ref, so that no rewrite or clean-up removes it."""
        with self._transfer:
            self.open().references.create(f"refs/remit/{name}", commit, force=True)

    def keep_only(self, group: str, name: str) -> None:
        """Drop the other private refs of the group."""
        with self._transfer:
            references = self.open().references
            for other in [ref for ref in references if ref.startswith(f"refs/remit/{group}/")]:
                if other != f"refs/remit/{group}/{name}":
                    references.delete(other)

    def _clear_leftovers(self) -> None:
        for pattern in ("objects/pack/tmp_*", "objects/pack/*.keep", "*.lock", "refs/**/*.lock"):
            for leftover in self.path.glob(pattern):
                leftover.unlink(missing_ok=True)
