"""Which commits brought a proposal's branch in, be it by merge, fast-forward, rebase or squash.

It reads git alone, so that it works while the forge is away. Everything here blocks: call it from a thread.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pygit2

from remit.git.commits import COMMITTER_EMAIL, changed_paths, files_at
from remit.git.mirror import Mirror
from remit.proposals.ledger import ACCEPTED, BRANCH_PREFIX, Proposal
from remit.proposals.tips import moved_tips

_NAMED = re.compile(rf"(?:{BRANCH_PREFIX}|Remit-Proposal: )([0-9a-f]{{12}})\b")


@dataclass(frozen=True)
class Arrival:
    proposal: Proposal
    commit: str
    before: str
    """The branch just before it."""
    paths: frozenset[str]
    """What it changed."""
    certain: bool = True
    """False if all that speaks for it is its content, which somebody could have typed as well."""


class Tracer:
    def __init__(self, mirror: Mirror, proposals: Sequence[Proposal], old: str, new: str) -> None:
        self._mirror, self._old, self._head = mirror, old, new
        self._repository = mirror.open()
        self._proposals = {proposal.id: proposal for proposal in proposals}
        walk = self._repository.walk(new, pygit2.enums.SortMode.TOPOLOGICAL | pygit2.enums.SortMode.REVERSE)
        walk.hide(old)
        self._new = {str(commit.id): commit for commit in walk}
        self._tips = moved_tips(mirror)
        self._by_commit = {proposal.commit: proposal for proposal in proposals}
        self._by_patch: dict[object, Proposal] = {}
        self._by_path: dict[str, list[tuple[Proposal, str]]] = defaultdict(list)
        for proposal in proposals:
            for path in proposal.paths if proposal.status != ACCEPTED else ():
                self._by_path[path].append((proposal, proposal.commit))
            for tip in self._tips[proposal.id]:
                self._note_tip(proposal, tip)
        self._by_patch.pop(None, None)

    def _note_tip(self, proposal: Proposal, tip: str) -> None:
        walk = self._repository.walk(tip)
        walk.simplify_first_parent()
        walk.hide(self._old)
        line = list(walk)
        root = next(
            (at for at, commit in enumerate(line) if f"Remit-Proposal: {proposal.id}" in _message(commit)), None
        )
        # A branch that was replaced outright may stand on commits that are the main branch's own.
        added = (
            line[:1] + [each for each in line[1:] if str(each.id) not in self._new]
            if root is None
            else line[: root + 1]
        )
        for commit in added:
            if str(commit.id) not in self._by_commit:
                self._by_commit[str(commit.id)] = self._by_patch[self._patch(commit)] = proposal
        if added and (fork := self._repository.merge_base(self._old, tip)):
            for path in changed_paths(self._repository, str(fork), tip):
                self._by_path[path].append((proposal, tip))

    def _patch(self, commit: pygit2.Commit) -> object:
        """What stays the same when a commit is rebased."""
        diff = commit.parents[0].tree.diff_to_tree(commit.tree) if len(commit.parent_ids) == 1 else None
        return (diff.patchid, commit.author.time) if diff else None

    def arrivals(self) -> Iterator[list[Arrival]]:
        """For each such commit, oldest first, the proposals that it may have brought."""
        steps, seen = self._steps(), set[str]()
        written = {proposal.merge_commit for proposal in self._proposals.values() if proposal.status == ACCEPTED}
        for name, commit in self._new.items():
            if name not in steps or name in written:
                continue
            before, brought = steps[name]
            paths = frozenset(changed_paths(self._repository, before, name))
            if not brought and self._by_patch and (twin := self._by_patch.get(self._patch(commit))):
                brought = [twin]
            # A commit that names a proposal which has come in already is about it, and may be what restores the files.
            brought = brought or [each for each in self._named_by(commit, paths) if each.id not in seen]
            seen.update(proposal.id for proposal in brought)
            if brought:
                # Where one commit merges several, each answers for its own files and for those that are nobody's.
                strays = paths.difference(*(proposal.paths for proposal in brought))
                yield from ([Arrival(each, name, before, strays | paths.intersection(each.paths))] for each in brought)
            elif alike := list(self._squashed_as(commit, before, paths)):
                seen.update(proposal.id for proposal, _ in alike)
                yield [Arrival(proposal, name, before, paths, tip != proposal.commit) for proposal, tip in alike]

    def _steps(self) -> dict[str, tuple[str, list[Proposal]]]:
        """For each new commit outside the proposals' branches: what it built on, and the proposals that it joined."""
        steps: dict[str, tuple[str, list[Proposal]]] = {}
        pending = [self._head]
        while pending:
            name = pending.pop()
            if name in steps or name not in self._new or not self._new[name].parent_ids:
                continue
            parents = [str(parent) for parent in self._new[name].parent_ids]
            # The main branch is the second parent where it was merged into another branch, and then fast-forwarded.
            before = parents[0] if len(parents) == 1 else min(parents, key=self._distance_from_main)
            brought = [self._by_commit[name]] if name in self._by_commit and len(parents) == 1 else []
            for side in parents:
                joined = self._joined_by(side) if side != before else []
                brought += joined
                pending += [] if joined else [side]
            steps[name] = before, brought
        return steps

    def _distance_from_main(self, parent: str) -> tuple[bool, bool]:
        return not self._mirror.follows(parent, self._old), parent in self._new and parent in self._by_commit

    def _joined_by(self, side: str) -> list[Proposal]:
        joined = {}
        while side in self._new:
            if proposal := self._by_commit.get(side):
                joined[proposal.id] = proposal
            side = "".join(map(str, self._new[side].parent_ids[:1]))
        return list(joined.values())

    def _named_by(self, commit: pygit2.Commit, paths: frozenset[str]) -> list[Proposal]:
        if _message(commit).startswith("Revert") or is_remits(commit):
            return []
        names = _NAMED.findall(_message(commit))
        # The title is the author's text and may name anything, so only those count whose files the commit touches.
        named = [self._proposals[name] for name in dict.fromkeys(names) if name in self._proposals]
        touched = [each for each in named if each.status != ACCEPTED and not paths.isdisjoint(each.paths)]
        return [each for each in touched if f"Remit-Proposal: {each.id}" in _message(commit)][-1:] or touched[-1:]

    def _squashed_as(self, commit: pygit2.Commit, before: str, paths: frozenset[str]) -> Iterator[tuple[Proposal, str]]:
        """The branches whose squash would give just this tree."""
        if is_remits(commit) or not paths:
            return
        for proposal, tip in self._by_path.get(min(paths), ()):
            if tip in self._repository and (tip != proposal.commit or self._has_lines_of(commit, proposal, min(paths))):
                try:
                    merged = self._repository.merge_commits(before, tip)
                    alike = merged.conflicts is None and merged.write_tree(self._repository) == commit.tree_id
                except pygit2.GitError:
                    alike = False  # A branch that cannot be merged was not.
                if alike:
                    yield proposal, tip

    def _has_lines_of(self, commit: pygit2.Commit, proposal: Proposal, path: str) -> bool:
        """A quick look that spares most trial merges, as rejected proposals pile up."""
        base, proposed, now = (
            set((files_at(self._repository, name, [path])[path] or b"").splitlines())
            for name in (proposal.base, proposal.commit, str(commit.id))
        )
        return proposed - base <= now


def is_remits(commit: pygit2.Commit) -> bool:
    return commit.committer.raw_email == COMMITTER_EMAIL.encode()


def _message(commit: pygit2.Commit) -> str:
    # `message` raises if the commit names an encoding that Python lacks.
    return commit.raw_message.decode(errors="replace")
