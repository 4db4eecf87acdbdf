"""The controller's figures in Prometheus's text format. All but the calls are worked out when they are asked for."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate

from sqlalchemy import Connection, func, select

from remit import __version__
from remit.errors import Forbidden
from remit.gateway.metering import BUCKETS, Meter
from remit.policy.people import Operator
from remit.reconciler.reconciler import Reconciler
from remit.store.schema import approvals, pauses, points, wakeups
from remit.store.store import Store

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
Sample = tuple[dict[str, str], float]
"""Labels and a value. Every label's value is a checked name or a word of Remit's, so none needs escaping."""
_POINT_KINDS = ("alert", "proposal", "decision", "finding", "note")
_WAKEUP_STATES = ("waiting", "leased", "failed")


class Metrics:
    def __init__(self, meter: Meter, reconciler: Reconciler, store: Store) -> None:
        self._meter = meter
        self._reconciler = reconciler
        self._store = store
        self._started_at = self._synced_at = time.time()
        reconciler.after_sync.append(self._note_sync)

    async def _note_sync(self) -> None:
        branch, current = self._reconciler.branch, self._reconciler.current
        if current and current.commit == branch.head and not branch.fetch_error:
            self._synced_at = time.time()

    async def render(self, operator: Operator) -> str:
        if not operator.sees_all:
            raise Forbidden("metrics cover every agent, and a member sees only their own; scrape as an auditor")
        stored = await self._store.read(lambda db: list(_waiting(db, time.time())))
        return "".join([*self._calls(), *stored, *self._state()])

    def _calls(self) -> Iterator[str]:
        tallies = self._meter.tallies
        counts = (
            ({"agent": agent, "system": system, "status": status}, sum(tally[:-1]))
            for (agent, system, status), tally in tallies.items()
        )
        yield _family("remit_calls_total", "Calls that this process answered.", counts, "counter")
        by_system: dict[str, list[list[float]]] = defaultdict(list)
        for (_, system, _), tally in tallies.items():
            by_system[system].append(tally)
        name = "remit_call_duration_seconds"
        yield _family(name, "From an identified call to its answer, the target's time included.", (), "histogram")
        for system, parts in by_system.items():
            *in_buckets, seconds = map(sum, zip(*parts, strict=True))
            for bound, count in zip([*map(str, BUCKETS), "+Inf"], accumulate(in_buckets), strict=True):
                yield _line(f"{name}_bucket", {"system": system, "le": bound}, count)
            yield _line(f"{name}_sum", {"system": system}, seconds)
            yield _line(f"{name}_count", {"system": system}, sum(in_buckets))

    def _state(self) -> Iterator[str]:
        branch, running = self._reconciler.branch, self._reconciler.deployment
        yield _gauge(
            "remit_last_good_sync_age_seconds",
            "Since the branch was last fetched and its head was active, or else since the start.",
            time.time() - self._synced_at,
        )
        obstacles = {
            "fetch": branch.fetch_error,
            "held": branch.held,
            "invalid": any(not problem.warning for problem in branch.problems),
        }
        blocked = (({"reason": reason}, int(bool(present))) for reason, present in obstacles.items())
        yield _family("remit_sync_blocked", "1 while this keeps the branch's head from running.", blocked)
        systems = [system for system in running.readiness() if system["enabled"]]
        ready = (({"system": system["name"]}, int(system["ready"])) for system in systems)
        yield _family("remit_system_ready", "1 if the enabled system can be called.", ready)
        in_flight = len(self._store.writer.open_calls or ())
        yield _gauge("remit_calls_in_flight", "Calls that await their outcome.", in_flight)
        yield _family("remit_build_info", "The version of Remit.", [({"version": __version__}, 1)])
        yield _gauge("process_start_time_seconds", "When the process started, in Unix time.", self._started_at)
        yield _family("process_cpu_seconds_total", "CPU time used.", [({}, time.process_time())], "counter")


def _waiting(db: Connection, now: float) -> Iterator[str]:
    pending = (approvals.c.status == "pending") & (approvals.c.expires_at > now)
    count, oldest = db.execute(select(func.count(), func.min(approvals.c.created_at)).where(pending)).one()
    yield _gauge("remit_approvals_waiting", "Parked calls that wait for a person.", count)
    age = max(0, now - oldest) if count else 0
    yield _gauge("remit_oldest_approval_age_seconds", "How long the oldest of them has waited.", age)
    for name, about, column, wanted, values in (
        ("remit_open_points", "Open points in the inbox.", points.c.kind, points.c.status == "open", _POINT_KINDS),
        (
            "remit_wakeups",
            "Unfinished wake-ups.",
            wakeups.c.status,
            wakeups.c.status.in_(_WAKEUP_STATES),
            _WAKEUP_STATES,
        ),
    ):
        found = dict(db.execute(select(column, func.count()).where(wanted).group_by(column)).all())
        yield _family(name, about, (({column.name: value}, found.get(value, 0)) for value in values))
    yield _gauge("remit_pauses", "Pauses in force.", db.scalar(select(func.count()).select_from(pauses)) or 0)


def _gauge(name: str, about: str, value: float) -> str:
    return _family(name, about, [({}, value)])


def _family(name: str, about: str, samples: Iterable[Sample], kind: str = "gauge") -> str:
    return f"# HELP {name} {about}\n# TYPE {name} {kind}\n" + "".join(_line(name, *sample) for sample in samples)


def _line(name: str, labels: dict[str, str], value: float) -> str:
    pairs = ",".join(f'{label}="{text}"' for label, text in labels.items())
    return f"{name}{{{pairs}}} {value}\n" if pairs else f"{name} {value}\n"
