"""A commit as it runs, and the state of the branch."""

from dataclasses import dataclass, field, replace
from typing import Any

from remit.config.problems import Problem
from remit.config.snapshot import Action, Config
from remit.inbox.points import Point
from remit.policy.people import Operator
from remit.policy.rules import Policy
from remit.targets.connecting import Targets
from remit.text import plural


@dataclass(frozen=True, eq=False, slots=True)
class Deployment:
    """Replaced as a whole, so a call never sees parts of two commits."""

    commit: str
    config: Config
    policy: Policy
    targets: Targets

    def offered_to(self, agent: str) -> list[Action]:
        """The actions that the agent is listed: those that it could be granted, less any that a target withholds."""
        targets = self.targets.by_system
        actions = self.policy.actions_of(agent)
        return [action for action in actions if action.own or not targets[action.system.name].withholds(action)]

    def readiness(self) -> list[dict[str, Any]]:
        return [
            {
                "name": name,
                "plugin": self.config.systems[name].spec.plugin,
                "enabled": self.config.systems[name].spec.enabled,
                "ready": not target.obstacle,
                "obstacle": target.obstacle or None,
            }
            for name, target in self.targets.by_system.items()
        ]

    def alerts(self) -> list[Point]:
        return [
            Point(f"sync:system:{name}:{obstacle}", "alert", f"The system {name} is not ready", obstacle, system=name)
            for name, target in self.targets.by_system.items()
            if (obstacle := target.obstacle) and self.config.systems[name].spec.enabled
        ]


@dataclass
class BranchState:
    head: str = ""
    problems: list[Problem] = field(default_factory=list)
    """The head's errors and warnings."""
    held: str = ""
    """Why a valid head is not activated."""
    fetch_error: str = ""
    fetched_at: float | None = None

    def obstacles(self) -> list[str]:
        """Why the running config may not be what the branch says."""
        errors = [str(problem) for problem in self.problems if not problem.warning]
        held = f"the head is held: {self.held}. If that is meant, an admin runs `remit sync --adopt {self.head}`"
        return [*filter(None, [self.fetch_error, self.held and held]), *errors]

    def report(self, viewer: Operator | None) -> dict[str, list[str]]:
        """The obstacles and warnings. A member is told only how many errors lie in other people's files."""
        seen = self
        if viewer and not viewer.sees_all:
            theirs = [problem for problem in self.problems if viewer.may_see_file(problem.file)]
            seen = replace(self, problems=theirs, held=self.held and "an admin can see why")
        problems = seen.obstacles()
        if hidden := len(self.obstacles()) - len(problems):
            problems.append(f"the head has {plural(hidden, 'problem')} in files that are not yours; ask an admin")
        return {"problems": problems, "warnings": [str(problem) for problem in seen.problems if problem.warning]}

    def alerts(self) -> list[Point]:
        reasons = self.obstacles()[bool(self.fetch_error) :]
        found = []
        if self.fetch_error:
            found.append(Point("sync:fetch", "alert", "The config repository cannot be fetched", self.fetch_error))
        if reasons:
            state = "is held" if self.held else f"has {plural(len(reasons), 'problem')}"
            title = f"Commit {self.head[:12]} {state} and is not active"
            found.append(Point(f"sync:head:{self.head}", "alert", title, "\n".join(reasons[:200])))
        return found
