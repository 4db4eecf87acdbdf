"""A commit's or a folder's files as a mapping from path to bytes, read on demand."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import pygit2

from remit.limits import LIMITS
from remit.pacing import give_way

_DEPTH = 3
"""Config lies no deeper than `secrets/SYSTEM/NAME.yaml`. Deeper files are not listed, but can be asked for."""


class _Files(Mapping[str, bytes]):
    def __len__(self) -> int:
        return sum(1 for _ in self)

    def size(self, path: str) -> int:
        return len(self[path])


def _size_in(files: Mapping[str, bytes], path: str) -> int:
    return files.size(path) if isinstance(files, _Files) else len(files[path])


class CommitFiles(_Files):
    def __init__(self, repository: pygit2.Repository, commit: str) -> None:
        # libgit2 keeps no large tree, and would parse a folder again for each file in it.
        self._folders = {"": repository[commit].peel(pygit2.Tree)}
        self._objects = repository.odb

    def __iter__(self) -> Iterator[str]:
        return self._walk(self._folders[""], "", _DEPTH)

    def _walk(self, tree: pygit2.Tree, prefix: str, depth: int) -> Iterator[str]:
        for entry in tree:
            if isinstance(entry, pygit2.Blob):
                yield f"{prefix}{entry.name}"
            elif isinstance(entry, pygit2.Tree) and depth > 1:
                yield from self._walk(entry, f"{prefix}{entry.name}/", depth - 1)

    def __getitem__(self, path: str) -> bytes:
        give_way()
        return self._blob(path).data

    def size(self, path: str) -> int:
        return self._objects.read_header(self._blob(path).id)[1]

    def _blob(self, path: str) -> pygit2.Blob:
        folder, slash, name = path.removeprefix("./").rpartition("/")
        if folder not in self._folders and isinstance(tree := self._folders[""][folder], pygit2.Tree):
            self._folders[folder] = tree
        entry = self._folders[folder][name] if folder or not slash else None
        if not isinstance(entry, pygit2.Blob):
            raise KeyError(path)
        return entry


class FolderFiles(_Files):
    """A working tree, read as git would commit it: a symbolic link is its text, never its target."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def __iter__(self) -> Iterator[str]:
        return self._walk(self._root, "", _DEPTH)

    def _walk(self, folder: Path, prefix: str, depth: int) -> Iterator[str]:
        for entry in os.scandir(folder):
            if not entry.is_dir(follow_symlinks=False):
                yield prefix + entry.name
            elif depth > 1 and not entry.name.startswith("."):
                yield from self._walk(Path(entry.path), f"{prefix}{entry.name}/", depth - 1)

    def __getitem__(self, path: str) -> bytes:
        file = self._file(path)
        return bytes(file.readlink()) if file.is_symlink() else file.read_bytes()

    def size(self, path: str) -> int:
        return self._file(path).lstat().st_size

    def _file(self, path: str) -> Path:
        file = self._root / path
        if path.startswith("/") or ".." in path.split("/") or not (file.is_file() or file.is_symlink()):
            raise KeyError(path)
        return file


class ChangedFiles(_Files):
    """Other files with some replaced, added, or removed by None."""

    def __init__(self, base: Mapping[str, bytes], changes: Mapping[str, bytes | None]) -> None:
        self._base = base
        self._changes = changes

    def __iter__(self) -> Iterator[str]:
        yield from (path for path in self._base if path not in self._changes)
        yield from (path for path, data in self._changes.items() if data is not None)

    def __getitem__(self, path: str) -> bytes:
        data = self._changes[path] if path in self._changes else self._base[path]
        if data is None:
            raise KeyError(path)
        return data

    def size(self, path: str) -> int:
        return len(self[path]) if path in self._changes else _size_in(self._base, path)


class BoundedFiles(_Files):
    """For checking, never for writing: a file past the limit is not read, and gives filler just past the limit."""

    def __init__(self, base: Mapping[str, bytes]) -> None:
        self._base = base

    def __iter__(self) -> Iterator[str]:
        return iter(self._base)

    def __getitem__(self, path: str) -> bytes:
        limit = LIMITS.config_file_bytes
        return self._base[path] if _size_in(self._base, path) <= limit else bytes(limit + 1)
