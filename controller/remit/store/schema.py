"""The tables, the same on SQLite and PostgreSQL. Times are Unix seconds unless a column says otherwise."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    literal_column,
)

from remit.store.chain import LANES

REVISION = "0001"
"""The newest migration. A change to a released table needs a new one, under `migrations/versions/`."""

metadata = MetaData()


def _text(name: str, **options: Any) -> Column[str]:
    return Column(name, Text, nullable=False, default="", **options)


def _time(name: str) -> Column[float]:
    return Column(name, Double)


control = Table(
    "control",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    # Counts changes to whatever `Controls` holds, so that one number says whether a copy is current.
    Column("epoch", BigInteger, nullable=False),
    _text("active_commit"),
    Column("names", JSON),
    _text("key_id"),
    # Where each lane goes on after the archived entries, sealed with the record's key.
    Column("floor", LargeBinary),
    # A keyed hash of which lanes there are, so that none can be removed whole.
    Column("roster", LargeBinary),
)

# Ids grow with time, so the record needs no other index and an insert touches one page.
record = Table(
    "record",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
    Column("at_ms", BigInteger, nullable=False),
    _text("kind"),
    _text("actor"),
    _text("agent"),
    _text("action"),
    _text("status"),
    _text("config"),
    _text("rule"),
    Column("parent", BigInteger, nullable=False),
    Column("took_us", BigInteger, nullable=False),
    _text("params"),
    _text("detail"),
    Column("hash", LargeBinary, nullable=False),
)
# With several lanes, a reader keeps its place in each.
LANE_OF_ENTRY = record.c.id % literal_column(str(LANES), Integer)
Index("record_by_lane", LANE_OF_ENTRY.self_group(), record.c.id).ddl_if(dialect="postgresql")

lanes = Table(
    "lanes",
    metadata,
    Column("lane", Integer, primary_key=True, autoincrement=False),
    Column("last_id", BigInteger, nullable=False),
    Column("link", LargeBinary, nullable=False),
    # Every call of this lane that started before this id has its outcome.
    Column("open_from", BigInteger, nullable=False),
    _text("owner"),
    # Names the last commit, for a writer that never heard whether it happened.
    Column("batch", BigInteger, nullable=False, default=0),
)

tokens = Table(
    "tokens",
    metadata,
    _text("id", primary_key=True),
    _text("hash", unique=True),
    _text("kind"),
    _text("name"),
    _text("issuer"),
    _text("wakeup"),
    # For a wake-up's token: the worker's token that asked for it.
    _text("parent"),
    _time("created_at"),
    _time("expires_at"),
    _time("revoked_at"),
    Index("tokens_revoked", "revoked_at"),
    Index("tokens_wakeup", "wakeup"),
)

pauses = Table(
    "pauses",
    metadata,
    _text("agent", primary_key=True),
    _text("action", primary_key=True),
    _text("reason"),
    _text("paused_by"),
    _time("created_at"),
)

approvals = Table(
    "approvals",
    metadata,
    _text("id", primary_key=True),
    _text("status"),
    _text("agent"),
    _text("system"),
    _text("action"),
    _text("title"),
    _text("call_digest", index=True),
    _text("definition"),
    _text("version"),
    Column("admin_only", Boolean, nullable=False, default=False),
    _time("created_at"),
    _time("expires_at"),
    _time("decided_at"),
    _text("decided_by"),
    _text("note"),
    Column("call", BigInteger),
    Column("context", JSON, nullable=False),
    _text("params"),
    Column("notified", Boolean, nullable=False, default=False),
    Index("approvals_open", "status", "agent"),
    Index("approvals_unsent", "status", "notified"),
)

# Writes whose outcome is unknown. An identical one is parked.
doubts = Table(
    "doubts",
    metadata,
    _text("call_digest", primary_key=True),
    _text("agent"),
    _text("action"),
    Column("call", BigInteger, nullable=False),
)

idempotency = Table(
    "idempotency",
    metadata,
    _text("agent", primary_key=True),
    _text("key", primary_key=True),
    _text("call_digest"),
    Column("call", BigInteger, index=True),
    Column("answer", LargeBinary),
    _time("created_at"),
)

points = Table(
    "points",
    metadata,
    _text("id", primary_key=True),
    _text("key", index=True),
    _text("status", index=True),
    _text("kind"),
    Column("blocking", Boolean, nullable=False, default=False),
    _text("agent"),
    _text("system"),
    _text("author"),
    _text("title"),
    _time("created_at"),
    _time("closed_at"),
    _text("closed_by"),
    _text("detail"),
    Column("data", JSON, nullable=False),
    Column("notified", Boolean, nullable=False, default=False),
    Index("points_unsent", "status", "kind", "notified"),
)

wakeups = Table(
    "wakeups",
    metadata,
    _text("id", primary_key=True),
    _text("agent"),
    _text("key"),
    _text("status"),
    _text("event"),
    _text("title"),
    Column("attempts", Integer, nullable=False, default=0),
    Column("failures", Integer, nullable=False, default=0),
    _time("created_at"),
    # For one that is waiting or leased: when it may next be handed out.
    _time("available_at"),
    _time("finished_at"),
    Column("payload", JSON),
    Index("wakeups_once", "agent", "key", unique=True),
    Index("wakeups_due", "agent", "status", "available_at"),
    Index("wakeups_lapsed", "status", "available_at"),
)

# The deliveries and polled items that are no longer new.
sightings = Table("sightings", metadata, _text("source", primary_key=True), _text("key", primary_key=True))

# Each system's last verified webhook delivery.
deliveries = Table(
    "deliveries",
    metadata,
    _text("system", primary_key=True),
    _time("at"),
    _text("key_version"),
    Column("detail", JSON, nullable=False),
)

# When each schedule and poll, and the next notification, is due.
timers = Table(
    "timers",
    metadata,
    _text("kind", primary_key=True),
    _text("name", primary_key=True),
    _text("definition"),
    _time("due_at"),
    Column("failures", Integer, nullable=False, default=0),
    # For a poll: it has had its first answer.
    Column("primed", Boolean, nullable=False, default=False),
    Index("timers_due", "kind", "due_at"),
)

# An agent's run is `open`, `used` by the call that it let through, or `closed`.
runs = Table(
    "runs",
    metadata,
    _text("id", primary_key=True),
    _text("agent"),
    _text("name"),
    _text("status"),
    Column("length", Integer, nullable=False, default=0),
    # Its length when it last ended. A phase up to here lets no call through.
    Column("used_through", Integer, nullable=False, default=0),
    Column("call", BigInteger),
    _text("closed_by"),
    _time("created_at"),
    Index("runs_named", "name", "agent", unique=True),
    Index("runs_open", "status", "agent"),
)

decisions = Table(
    "decisions",
    metadata,
    _text("id", primary_key=True),
    _text("run_id"),
    Column("position", Integer, nullable=False),
    _text("key"),
    _text("item"),
    _text("kind"),
    Column("version", Integer, nullable=False),
    Column("unsure", Boolean, nullable=False),
    Column("waiting", Boolean, nullable=False),
    Column("routine", Boolean, nullable=False),
    Column("for_watcher", Boolean, nullable=False),
    # A person decided an earlier version, or a phase that covered it, so no later one is routine.
    Column("with_person", Boolean, nullable=False),
    _text("reason"),
    # Empty until somebody answers.
    _text("option"),
    _text("decided_by"),
    _text("note"),
    # For an overturned entry, the length of its run at that moment.
    Column("overturned_after", Integer, nullable=False, default=0),
    _time("created_at"),
    Column("content", JSON, nullable=False),
    Index("decisions_in_order", "run_id", "position", unique=True),
    Index("decisions_open", "option", "run_id"),
)

# Approvals that are parked only because their agent is not `settled`.
run_holds = Table("run_holds", metadata, _text("approval", primary_key=True), _text("agent"))

# What one agent's entries from `first_id` up to `end_id` add up to. Derived from the record, for work records.
tallies = Table(
    "tallies",
    metadata,
    _text("agent", primary_key=True),
    Column("first_id", BigInteger, primary_key=True, autoincrement=False),
    Column("end_id", BigInteger, nullable=False),
    Column("figures", LargeBinary, nullable=False),
)

# OAuth tokens. Neither the id nor the content can be read without the record's key and the system's secrets.
logins = Table(
    "logins",
    metadata,
    _text("id", primary_key=True),
    Column("sealed", LargeBinary),
    _time("refreshing_until"),
)

proposals = Table(
    "proposals",
    metadata,
    _text("id", primary_key=True),
    _text("status", index=True),
    _text("key", index=True),
    _text("digest"),
    _text("author"),
    _text("agent"),
    _text("system"),
    _text("commit"),
    _text("base"),
    _text("compared_with"),
    _text("examined"),
    _text("merge_commit"),
    _time("created_at"),
    _time("decided_at"),
    _text("decided_by"),
    Column("pushed", Boolean, nullable=False),
    Column("pull", BigInteger, nullable=False),
    _text("pull_url"),
    Column("finished", Boolean, nullable=False, index=True),
    Column("paths", JSON, nullable=False),
    _text("title"),
    _text("reason"),
    _text("rationale"),
    Column("raw_commit", LargeBinary, nullable=False),
)

proposal_files = Table(
    "proposal_files",
    metadata,
    _text("proposal", primary_key=True),
    _text("path", primary_key=True),
    Column("data", LargeBinary),
)

# What an identity provider said, for each token that rests on it.
assertions = Table(
    "assertions",
    metadata,
    _text("token", primary_key=True),
    _text("once", unique=True),
    _text("trust"),
    _time("expires_at"),
    # JSON in ASCII, since a claim may hold what neither database can store.
    _text("claims"),
    Index("assertions_expiry", "expires_at"),
)

# Each system's newest connection test in the record, kept here so that nobody has to search for it.
connection_tests = Table(
    "connection_tests",
    metadata,
    _text("system", primary_key=True),
    _time("at"),
    _text("fingerprint"),
    Column("detail", JSON, nullable=False),
)

# The console's browser sessions and one-time links, each resting on an operator's token.
sessions = Table("sessions", metadata, _text("hash", primary_key=True), _text("token"), _time("expires_at"))
