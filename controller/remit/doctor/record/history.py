"""Which commits ran during a period, and what each meant for one agent. It reads git: call it from a thread."""

import functools
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import pygit2

from remit.config.files import kind_and_name
from remit.config.loading import load_config
from remit.doctor.record.counting import Tally
from remit.git.mirror import Mirror
from remit.policy.rules import Policy
from remit.reconciler.deployment import Deployment
from remit.targets.installed import installed_manifest

_SHARED = ("remit.yaml", "remit.yml", "roles", "plugins", "systems")
_SUFFIXES = ("yaml", "yml", "json")


@dataclass(frozen=True)
class Reign:
    commit: str
    from_ms: int | None
    """When it became active. None if that was before the period."""
    changed: bool
    """Whether it changed the agent's file or one of its roles."""


class History:
    def __init__(self, mirror: Mirror, deployment: Deployment, agent: str, activations: Tally) -> None:
        self._mirror = mirror
        self._repository = mirror.open()
        self._agent = agent
        file = deployment.config.agents.get(agent)
        self._own_paths = [f"agents/{agent}.{suffix}" for suffix in _SUFFIXES]
        self._role_paths = [deployment.config.roles[role].path for role in (file.model.roles if file else ())]
        swaps = sorted(key for key, _ in activations.of_kind("activation"))
        earlier = swaps[0][2] if swaps else deployment.commit
        self.reigns = [Reign(earlier, None, changed=False)] if earlier else []
        """Oldest first."""
        self.reigns += [Reign(commit, at_ms, self._differ(commit, previous)) for at_ms, commit, previous in swaps]

    @functools.cached_property
    def since_change(self) -> set[str]:
        """The commits under which the agent's file and roles were what they are now."""
        last = max((index for index, reign in enumerate(self.reigns) if reign.changed), default=0)
        return {reign.commit for reign in self.reigns[last:]}

    def held_from(self, actions: Collection[str]) -> dict[str, int]:
        """For each action, the index of the reign since which the agent has had it without a break."""
        held = dict.fromkeys(actions, max(0, len(self.reigns) - 1))
        unbroken, seen = set(actions), None
        for index in reversed(range(len(self.reigns))):
            if not unbroken:
                break
            commit = self.reigns[index].commit
            if (version := self._version(commit, [*self._own_paths, *_SHARED])) != seen:
                seen = version
                unbroken &= self._actions_at(commit)
            held |= dict.fromkeys(unbroken, index)
        return held

    def _differ(self, commit: str, previous: str) -> bool:
        paths = self._own_paths + self._role_paths
        return self._version(commit, paths) != self._version(previous, paths)

    def _version(self, commit: str, paths: list[str]) -> list[pygit2.Oid | None]:
        if not commit or commit not in self._repository:
            return []
        tree = self._repository[commit].peel(pygit2.Tree)
        return [tree[path].id if path in tree else None for path in paths]

    def _actions_at(self, commit: str) -> set[str]:
        """Nothing, if the commit is gone or no longer loads: a grant then counts as younger, never as older."""
        if commit not in self._repository:
            return set()
        config, _ = load_config(_OneAgent(self._mirror.files(commit), self._agent), installed_manifest)
        return {action.name for action in Policy(config).actions_of(self._agent)} if config else set()


class _OneAgent(Mapping[str, bytes]):
    """A commit's files without the other agents and the tests, which makes a large config quick to load."""

    def __init__(self, files: Mapping[str, bytes], agent: str) -> None:
        self._files = files
        self._paths = [
            path
            for path in files
            if (found := kind_and_name(path)) and (found[0] not in ("agents", "tests") or found == ("agents", agent))
        ]

    def __getitem__(self, path: str) -> bytes:
        return self._files[path]

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)
