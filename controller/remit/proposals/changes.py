"""What a set of files means on a given commit. Everything here blocks: call it from a thread."""

import functools
from dataclasses import dataclass

from remit.config.files import kind_and_name
from remit.config.problems import Problem
from remit.errors import Invalid, RemitError
from remit.git.commits import Files, files_at, restore_commit, tree_with
from remit.git.mirror import Mirror
from remit.git.program import GitError
from remit.policy.rules import Policy
from remit.proposals import ledger
from remit.proposals.ledger import Proposal
from remit.reconciler.loading import load_policy
from remit.store.store import Store


@dataclass(frozen=True)
class Drift:
    """What has changed under a proposal since it was made."""

    paths: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()
    """Those to whom it would now give other access."""
    rewritten: bool = False

    @property
    def reasons(self) -> list[str]:
        found = [f"{path} has changed since it was proposed" for path in self.paths]
        if self.agents:
            found.append("the access that it gives is no longer what it was")
        return found + (["its base is no longer in the branch's history"] if self.rewritten else [])


class Changes:
    def __init__(self, mirror: Mirror, store: Store) -> None:
        self._mirror = mirror
        self._store = store
        self._load = functools.lru_cache(maxsize=4)(lambda tree: load_policy(mirror.files(tree)))
        self._drift = functools.lru_cache(maxsize=4096)(self._drift_between)

    def files_of(self, proposal: Proposal) -> Files:
        """Its files, from the pinned commit, which is first made again if this mirror lacks it."""
        repository = self._mirror.open()
        if proposal.commit not in repository:
            raw, files = self._store.read_now(lambda db: ledger.contents(db, proposal))
            if proposal.base not in repository:
                return files
            restore_commit(repository, raw, proposal.base, files)
            self.keep(proposal)
        return files_at(repository, proposal.commit, proposal.paths)

    def require_commit(self, proposal: Proposal) -> None:
        self.files_of(proposal)
        if not self._mirror.has(proposal.commit):
            raise GitError(f"the base of proposal {proposal.id} is gone from the repository; propose it again")

    def keep(self, proposal: Proposal) -> None:
        # Not `Mirror.keep`, which waits for a fetch: proposing must work while git is down.
        self._mirror.open().references.create(f"refs/remit/{proposal.branch}", proposal.commit, force=True)

    def at(self, commit: str, files: Files) -> Files:
        """The same paths as that commit has them."""
        return files_at(self._mirror.open(), commit, files)

    def load(self, commit: str, files: Files) -> tuple[Policy | None, list[Problem]]:
        try:
            return self._load(str(tree_with(self._mirror.open(), commit, files)))
        except Invalid as error:
            return None, [Problem(min(files, default=""), 1, str(error))]

    def valid(self, commit: str, files: Files) -> Policy:
        policy, problems = self.load(commit, files)
        if policy is None:
            errors = [str(problem) for problem in problems if not problem.warning][:50]
            raise Invalid("\n".join(["the config would not be valid with this change:", *errors]), problems=errors)
        return policy

    def drift(self, proposal: Proposal, commit: str) -> Drift:
        self.files_of(proposal)
        if not (self._mirror.has(proposal.commit) and self._mirror.has(proposal.compared_with)):
            return Drift(rewritten=True)
        return self._drift(proposal.commit, tuple(proposal.paths), proposal.compared_with, commit)

    def _drift_between(self, pinned: str, paths: tuple[str, ...], then: str, now: str) -> Drift:
        if then == now:
            return Drift()
        files = files_at(self._mirror.open(), pinned, paths)
        before, after = self.at(then, files), self.at(now, files)
        gave, gives = self.access(then, files), self.access(now, files)
        agents = [name for name, access in (gives or {}).items() if gave is None or gave.get(name) != access]
        changed = [path for path in paths if before[path] != after[path]]
        return Drift(tuple(changed), tuple(sorted(agents)), not self._mirror.follows(now, then))

    def access(self, commit: str, files: Files) -> dict[str, str] | None:
        """A fingerprint for each agent whose access the files bear on. None if they are not valid there."""
        from remit.policy.plan import access_fingerprint

        proposed, _ = self.load(commit, files)
        if proposed is None:
            return None
        named = agents_in(files)
        access = {
            name: access_fingerprint(proposed, name)
            for name in named or proposed.config.agents
            if name in proposed.config.agents
        }
        present = None if named else self.load(commit, {})[0]
        if present is None:
            return access
        return {
            name: mark
            for name, mark in access.items()
            if name not in present.config.agents or access_fingerprint(present, name) != mark
        }


class Stale(RemitError):
    """Accepting would undo a later change, or give access that nobody reviewed."""


def agents_in(files: Files) -> list[str] | None:
    """The agents whose files these are. None if there is any other file, which may bear on every agent."""
    found = [kind_and_name(path) or ("", "") for path in files]
    return [name for _, name in found] if all(kind == "agents" for kind, _ in found) else None
