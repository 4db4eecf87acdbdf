"""Opening the database at the current schema, and the little that differs between SQLite and PostgreSQL."""

from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import Connection, Engine, create_engine, event, insert, inspect, make_url, text

from remit.errors import Invalid
from remit.store import schema

_RULES_LOCK = 0x72656D6974


class Database:
    def __init__(self, url: str) -> None:
        parsed = make_url(url)
        self.shared = parsed.get_backend_name() != "sqlite"
        self.engine: Engine = create_engine(
            parsed.set(drivername="postgresql+psycopg") if self.shared else parsed,
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
            pool_pre_ping=self.shared,
            connect_args={"connect_timeout": 5} if self.shared else {"timeout": 10, "cached_statements": 512},
        )
        self.placeholder = "%s" if self.shared else "?"
        self.begin = "BEGIN" if self.shared else "BEGIN IMMEDIATE"
        self.begin_snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ" if self.shared else "BEGIN"
        # SQLite has one writer by nature. On PostgreSQL, whoever reads state and then changes it takes turns.
        self.take_turn = f"SELECT pg_advisory_xact_lock({_RULES_LOCK})" if self.shared else ""
        if not self.shared:
            event.listen(self.engine, "connect", _make_durable)

    def migrate(self) -> None:
        with self.engine.connect() as db:
            if _revision(db) == schema.REVISION:
                return
            for statement in filter(None, (self.begin, self.take_turn)):
                db.exec_driver_sql(statement)
            try:
                _bring_up_to_date(db)
            except BaseException:
                db.exec_driver_sql("ROLLBACK")
                raise
            db.exec_driver_sql("COMMIT")


def _make_durable(connection: Any, _: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "journal_size_limit=67108864"):
        connection.execute(f"PRAGMA {pragma}")


def _revision(db: Connection) -> str | None:
    if not inspect(db).has_table("alembic_version"):
        return None
    return db.scalar(text("SELECT version_num FROM alembic_version"))  # type: ignore[no-any-return]


def _bring_up_to_date(db: Connection) -> None:
    revision = _revision(db)
    if revision is None:
        schema.metadata.create_all(db)
        db.execute(insert(schema.control).values(id=1, epoch=0))
        db.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)"))
        db.execute(text("INSERT INTO alembic_version VALUES (:revision)"), {"revision": schema.REVISION})
    elif revision > schema.REVISION:
        raise Invalid(f"a newer Remit wrote this store (format {revision}); upgrade Remit, or restore a backup")
    elif revision != schema.REVISION:
        from alembic import command, config

        settings = config.Config(attributes={"connection": db})
        settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        command.upgrade(settings, "head")
