"""The commits of an operator's own checkout."""

from collections.abc import Mapping
from pathlib import Path

import pygit2

from remit.config.files import kind_and_name
from remit.errors import Invalid, NotFound
from remit.git.trees import ChangedFiles, CommitFiles, FolderFiles

Files = Mapping[str, bytes]
_DEEPEN = "this clone is shallow, so fetch its history with `git fetch --unshallow`"


class Checkout:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        try:
            self._repository = pygit2.Repository(str(folder), pygit2.enums.RepositoryOpenFlag.NO_SEARCH)
        except pygit2.GitError:
            raise NotFound(f"{folder.resolve()} is not the top of a git repository; give --repo") from None

    def _commit(self, revision: str) -> str:
        try:
            return str(self._repository.revparse_single(revision).peel(pygit2.Commit).id)
        except (KeyError, ValueError, pygit2.GitError):
            remedy = _DEEPEN if self._repository.is_shallow else "check the name, or fetch it"
            raise NotFound(f"there is no commit {revision!r} here; {remedy}") from None

    def files_if_known(self, commit: str | None) -> Files | None:
        return CommitFiles(self._repository, commit) if commit and commit in self._repository else None

    def merge_preview(self, base: str, head: str | None) -> tuple[Files, Files, list[str]]:
        """The files of `base`, those after merging `head` or the working tree, and the paths that both changed."""
        ours, theirs = self._commit(base), self._commit(head or "HEAD")
        before = CommitFiles(self._repository, ours)
        after = CommitFiles(self._repository, theirs) if head else FolderFiles(self._folder)
        fork = self._repository.merge_base(ours, theirs)
        if fork is None and self._repository.is_shallow:
            raise Invalid(f"cannot tell where {head or 'HEAD'} left {base}; {_DEEPEN}")
        if fork is None or str(fork) == ours or (head and str(fork) == theirs):
            return before, after, []
        # Comparing the two directly would claim to undo all that was merged since the branch left.
        common = CommitFiles(self._repository, str(fork))
        changed = differing(common, after)
        overlap = sorted(changed & differing(common, before) & differing(before, after))
        return before, ChangedFiles(before, {path: after.get(path) for path in changed}), overlap


def differing(one: Files, other: Files) -> set[str]:
    """The paths of config files and certificates whose contents differ."""
    paths = (path for path in {*one, *other} if kind_and_name(path) or path.endswith((".pem", ".crt", ".cer")))
    return {path for path in paths if one.get(path) != other.get(path)}
