"""What an operator may see and decide."""

from dataclasses import dataclass

from remit.config.files import kind_and_name
from remit.config.settings import OperatorRole
from remit.config.snapshot import Config
from remit.errors import Forbidden


@dataclass(frozen=True)
class Operator:
    name: str
    role: OperatorRole
    config: Config

    @property
    def sees_all(self) -> bool:
        return self.role != "member"

    @property
    def agents(self) -> list[str]:
        """The agents that they own."""
        return [name for name, file in self.config.agents.items() if file.model.owner == self.name]

    @property
    def systems(self) -> list[str]:
        """The systems that they own."""
        return [name for name, system in self.config.systems.items() if system.spec.owner == self.name]

    def owns(self, *, agent: str = "", system: str = "") -> bool:
        return self.config.owner_of(agent=agent, system=system) == self.name

    def may_see(self, *, agent: str = "", system: str = "") -> bool:
        return self.sees_all or self.owns(agent=agent, system=system)

    def may_see_file(self, path: str) -> bool:
        """A member sees the files of their own agents and systems."""
        kind, name = kind_and_name(path) or ("", "")
        if kind in ("systems", "secrets"):
            return self.may_see(system=name.partition("/")[0])
        return self.may_see(agent=name) if kind == "agents" else self.sees_all

    def agents_to_list(self, agent: str = "") -> list[str] | None:
        """Whose entries they get when they ask for that agent's, or for all. None stands for everyone's."""
        if agent:
            self.require_sight(agent)
            return [agent]
        return None if self.sees_all else self.agents

    def may_decide(self, *, agent: str = "", system: str = "") -> bool:
        return self.role in ("admin", "approver") or (self.role == "member" and self.owns(agent=agent, system=system))

    def require_admin(self, deed: str) -> None:
        if self.role != "admin":
            raise Forbidden(f"only an admin can {deed}, and your role is {self.role}")

    def require_decider(self, deed: str, *, agent: str = "", system: str = "") -> None:
        if not self.may_decide(agent=agent, system=system):
            owner = f"the owner of {agent or system}, " if agent or system else ""
            raise Forbidden(f"your role is {self.role}; only {owner}an approver or an admin can {deed}")

    def require_sight(self, agent: str) -> None:
        if not self.may_see(agent=agent):
            raise Forbidden(f"a member sees only the agents that they own, and {agent} is not yours")
