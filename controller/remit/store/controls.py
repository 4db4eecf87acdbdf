"""The state that every call is checked against, small enough to keep in memory."""

from dataclasses import dataclass

from sqlalchemy import Connection, or_, select

from remit.config.agents import glob
from remit.store.schema import control, doubts, pauses, tokens

EVERY = "*"


@dataclass(frozen=True, slots=True)
class Pause:
    agent: str
    action: str
    reason: str
    paused_by: str
    created_at: float

    def covers(self, agent: str, action: str) -> bool:
        return self.agent in (EVERY, agent) and glob(self.action).fullmatch(action) is not None


@dataclass(frozen=True, slots=True)
class Controls:
    epoch: int
    active_commit: str
    pauses: dict[str, list[Pause]]
    revoked_tokens: frozenset[str]
    doubted: frozenset[tuple[str, str]]
    """Each agent and action that has a write with an unknown outcome."""

    def pause_on(self, agent: str, action: str = EVERY) -> Pause | None:
        """The pause that stops this action or, by default, the whole agent."""
        for pause in self.pauses.get(agent, []) + self.pauses.get(EVERY, []):
            if pause.covers(agent, action):
                return pause
        return None


def read_controls(db: Connection, now: float) -> Controls:
    # The epoch is read first: a change that lands meanwhile then makes this copy look old, never current.
    epoch, active_commit = db.execute(select(control.c.epoch, control.c.active_commit)).one()
    by_agent: dict[str, list[Pause]] = {}
    for row in db.execute(select(pauses).order_by(pauses.c.created_at)):
        by_agent.setdefault(row.agent, []).append(Pause(*row))
    unexpired = or_(tokens.c.expires_at.is_(None), tokens.c.expires_at > now - 3600)
    revoked = frozenset(db.scalars(select(tokens.c.id).where(tokens.c.revoked_at > 0, unexpired)))
    doubted = frozenset(
        (row.agent, row.action) for row in db.execute(select(doubts.c.agent, doubts.c.action).distinct())
    )
    return Controls(epoch, active_commit, by_agent, revoked, doubted)
