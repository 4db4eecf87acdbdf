"""Making commits: files laid whole over a tree, never merged as text."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pygit2
from pygit2.enums import FileMode, ObjectType

from remit.errors import Invalid, RemitError
from remit.git.signatures import sign

Files = Mapping[str, bytes | None]
"""Each path's whole content. None deletes it."""

COMMITTER_EMAIL = "remit@remit.invalid"
_SIGNING_KEY, _MUST_SIGN = "remit.signingKey", "remit.mustSign"


def tree_with(repository: pygit2.Repository, commit: str, files: Files) -> pygit2.Oid:
    return _laid_over(repository, repository[commit].peel(pygit2.Tree), files)


def _laid_over(repository: pygit2.Repository, tree: pygit2.Tree | None, files: Files) -> pygit2.Oid:
    builder = repository.TreeBuilder() if tree is None else repository.TreeBuilder(tree)
    for name in {path.partition("/")[0] for path in files}:
        if name.lower() in ("", ".", "..", ".git") or not name.isprintable():
            raise Invalid(f"{name!r} cannot be part of a path in the repository")
        present = tree[name] if tree is not None and name in tree else None
        below = {path.partition("/")[2]: data for path, data in files.items() if path.startswith(f"{name}/")}
        if present is not None and not isinstance(present, pygit2.Tree if below else pygit2.Blob):
            raise Invalid(f"{name} is not a plain {'folder' if below else 'file'} in the repository; make it one")
        if below:
            folder = _laid_over(repository, present if isinstance(present, pygit2.Tree) else None, below)
            entry = (folder, FileMode.TREE) if len(repository[folder].peel(pygit2.Tree)) else None
        elif (data := files[name]) is not None:
            executable = present is not None and present.filemode == FileMode.BLOB_EXECUTABLE
            entry = repository.create_blob(data), FileMode.BLOB_EXECUTABLE if executable else FileMode.BLOB
        else:
            entry = None
        if entry:
            builder.insert(name, *entry)
        elif present is not None:
            builder.remove(name)
    return builder.write()


def make_commit(repository: pygit2.Repository, parents: Sequence[str], files: Files, *, author: str, text: str) -> str:
    """The first parent's tree with the files laid over it. Every commit of Remit's is made here."""
    writer = pygit2.Signature(author, f"{author}@remit.invalid")
    committer = pygit2.Signature("Remit", COMMITTER_EMAIL)
    tree = tree_with(repository, parents[0], files)
    if _MUST_SIGN in repository.config and _SIGNING_KEY not in repository.config and not proposes(text, len(parents)):
        raise RemitError("nothing was written: commits must be signed here; start `remit serve` with --signing-key")
    return write_commit(repository, writer, committer, text, tree, parents)


def write_commit(
    repository: pygit2.Repository,
    author: pygit2.Signature,
    committer: pygit2.Signature,
    text: str,
    tree: pygit2.Oid,
    parents: Sequence[str],
) -> str:
    """Signed, if the repository has a signing key."""
    content = str(repository.create_commit_string(author, committer, text, tree, list(parents)))
    if _SIGNING_KEY not in repository.config:
        return str(repository.odb.write(ObjectType.COMMIT, content.encode()))
    signature = sign(content.encode(), Path(str(repository.config[_SIGNING_KEY])))
    return str(repository.create_commit_with_signature(content, signature.rstrip("\n")))


def sign_from_now_on(repository: pygit2.Repository, key: Path | None, *, required: bool) -> None:
    """Tell `make_commit` how to sign in this repository. It is kept there, so every handle on it signs alike."""
    for name, value in ((_SIGNING_KEY, key), (_MUST_SIGN, required)):
        if value:
            repository.config[name] = str(value)
        elif name in repository.config:
            del repository.config[name]


def proposes(text: str, parents: int) -> bool:
    """Whether a commit of Remit's with this message is a proposal, which nobody has decided on."""
    return parents == 1 and text.rpartition("\n\n")[2].startswith("Remit-Proposal: ")


def restore_commit(repository: pygit2.Repository, raw: bytes, parent: str, files: Files) -> None:
    """Bring back a commit from its own bytes and its files, with the hash that it had."""
    tree_with(repository, parent, files)
    repository.odb.write(ObjectType.COMMIT, raw)


def files_at(repository: pygit2.Repository, commit: str, paths: Iterable[str]) -> dict[str, bytes | None]:
    tree = repository[commit].peel(pygit2.Tree)
    entries = {path: tree[path] if path in tree else None for path in paths}  # noqa: SIM401
    return {path: entry.data if isinstance(entry, pygit2.Blob) else None for path, entry in entries.items()}


def changed_paths(repository: pygit2.Repository, old: str, new: str) -> set[str]:
    before, after = (repository[commit].peel(pygit2.Tree) for commit in (old, new))
    return {delta.new_file.path for delta in before.diff_to_tree(after).deltas}
