"""Opening the database at the current schema, and the little that differs between SQLite and PostgreSQL."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import URL, Connection, Engine, create_engine, event, insert, inspect, make_url, select, text
from sqlalchemy.exc import ArgumentError

from remit.errors import Invalid, Unavailable
from remit.store import schema

_RULES_LOCK = 0x72656D6974
_VALUE_TOO_LARGE = "54"


class Database:
    def __init__(self, place: str | Path) -> None:
        """A PostgreSQL URL, or the file of a SQLite database."""
        self.shared = isinstance(place, str)
        self.away = ""
        """Why the writer cannot reach a shared database, while it cannot."""
        options: dict[str, Any] = {
            "isolation_level": "AUTOCOMMIT",
            "hide_parameters": True,
            "json_serializer": lambda value: orjson.dumps(value).decode(),
            "json_deserializer": orjson.loads,
        }
        self.engine = self._postgres(place, options) if isinstance(place, str) else _sqlite(place, options)
        self.placeholder = "%s" if self.shared else "?"
        self.begin = "BEGIN" if self.shared else "BEGIN IMMEDIATE"
        # SQLite has one writer by nature. On PostgreSQL, whoever reads state and then changes it takes turns.
        self.take_turn = f"SELECT pg_advisory_xact_lock({_RULES_LOCK})" if self.shared else ""

    def __str__(self) -> str:
        url = self.engine.url
        return f"the database {url.database or url.username}" if self.shared else str(url.database)

    def _postgres(self, place: str, options: dict[str, Any]) -> Engine:
        url = _read_url(place)
        try:
            from remit.store import postgres
        except ImportError:
            raise Invalid("PostgreSQL needs its driver; install it with: pip install 'remit[postgres]'") from None
        engine = create_engine(url, pool_pre_ping=True, pool_size=8, **options)
        postgres.prepare(engine, self)
        return engine

    def is_outage(self, error: Exception) -> bool:
        """Whether the database is at fault, rather than the statement."""
        driver: Any = self.engine.dialect.loaded_dbapi
        cause = getattr(error, "orig", error)
        if getattr(error, "connection_invalidated", False):
            return True
        failed = isinstance(cause, driver.OperationalError | driver.InterfaceError)
        return failed and not (getattr(cause, "sqlstate", None) or "").startswith(_VALUE_TOO_LARGE)

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Makes an outage `Unavailable`."""
        try:
            if self.away:
                raise Unavailable(f"the store cannot be read ({self.away}); try again")
            yield
        except Exception as error:
            if self.is_outage(error):
                raise Unavailable(f"the store cannot be read ({cause_of(error)}); try again") from None
            raise

    @contextlib.contextmanager
    def in_turn(self) -> Iterator[Connection]:
        """One transaction, beside which no other process changes any state."""
        with self.engine.connect() as db, transaction(db, self.begin, self.take_turn):
            yield db

    @contextlib.contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """The whole store as of one moment. Writers carry on meanwhile."""
        begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" if self.shared else "BEGIN"
        with self.engine.connect() as db, transaction(db, begin):
            yield db

    def key_id(self) -> str:
        """Empty if no store was ever opened here."""
        with self.engine.connect() as db:
            return (_revision(db) and db.scalar(select(schema.control.c.key_id))) or ""

    def migrate(self) -> None:
        with self.engine.connect() as db:
            if _revision(db) == schema.REVISION:
                return
        with self.in_turn() as db:
            _bring_up_to_date(db)


def _read_url(text: str) -> URL:
    """No error quotes it, since it may hold a password."""
    with contextlib.suppress(ArgumentError, ValueError):
        url = make_url(text)
        if url.get_backend_name() in ("postgresql", "postgres"):
            if url.password and (text.count("@") > 1 or "password=" in url.password):
                # The rest of the password would be taken for the host or the database, and shown in errors.
                raise Invalid("--database has a stray @; write it as %40 in a name or password, or use PGPASSWORD")
            url = url.set(drivername="postgresql+psycopg")
            url.get_dialect()().create_connect_args(url)
            return url
    raise Invalid("--database takes a URL like postgresql://user@host:5432/remit; leave it out for SQLite")


def cause_of(error: BaseException) -> str:
    return str(getattr(error, "orig", error)).partition("\n")[0]


def without_nul(value: Any) -> Any:
    """PostgreSQL stores no NUL in text."""
    return value.replace("\0", "\\u0000") if isinstance(value, str) else value


@contextlib.contextmanager
def transaction(db: Connection, *beginning: str) -> Iterator[None]:
    try:
        for statement in filter(None, beginning):
            db.exec_driver_sql(statement)
        yield
        db.exec_driver_sql("COMMIT")
    except BaseException:
        db.invalidate()  # Closing rolls back, and works even if the connection is broken.
        raise


def _sqlite(file: Path, options: dict[str, Any]) -> Engine:
    arguments = {"timeout": 10, "cached_statements": 512}
    engine = create_engine(URL.create("sqlite", database=str(file)), connect_args=arguments, **options)
    event.listen(engine, "connect", _make_durable)
    return engine


def _make_durable(connection: Any, _: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "journal_size_limit=67108864"):
        connection.execute(f"PRAGMA {pragma}")
    connection.execute("PRAGMA cache_size=-256")  # In kB. Each connection has its own, above the system's cache.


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
