"""Copying a whole store, from either kind of database to either."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import JSON, Connection, Table, Text, cast, delete, func, select

from remit.errors import RemitError
from remit.store import schema
from remit.store.database import Database, without_nul

_ROWS = 2000


def copy_store(source: Database, target: Database) -> None:
    """The source as of one moment, into a target that holds no store: whole or not at all."""
    target.migrate()
    with source.snapshot() as reading, target.in_turn() as writing:
        if writing.scalar(select(schema.control.c.key_id)):
            raise RemitError(f"{target} already holds a store, and nothing was changed; give an empty database")
        writing.execute(delete(schema.control))
        for table in schema.metadata.sorted_tables:
            for rows in _read(reading, table):
                (_copy if target.shared else _insert)(writing, table, rows)
            if target.shared and (serial := table.autoincrement_column) is not None:
                writing.execute(
                    select(func.setval(func.pg_get_serial_sequence(table.name, serial.name), func.max(serial)))
                )


def _read(db: Connection, table: Table) -> Iterator[Sequence[Any]]:
    # As text, JSON keeps its exact numbers, and its null stays apart from SQL's.
    query = select(*(cast(column, Text) if isinstance(column.type, JSON) else column for column in table.c))
    if db.dialect.name == "sqlite":
        yield from db.execute(query).partitions(_ROWS)
        return
    db.exec_driver_sql(f"DECLARE copying NO SCROLL CURSOR FOR {query.compile(db)}")
    while rows := db.exec_driver_sql(f"FETCH {_ROWS} FROM copying").all():
        yield rows
    db.exec_driver_sql("CLOSE copying")


def _place(db: Connection, table: Table) -> str:
    quote = db.dialect.identifier_preparer.quote
    return f"{quote(table.name)} ({','.join(map(quote, table.columns.keys()))})"


def _copy(db: Connection, table: Table, rows: Sequence[Any]) -> None:
    cursor: Any = db.connection.cursor()
    with contextlib.closing(cursor), cursor.copy(f"COPY {_place(db, table)} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(tuple(map(without_nul, row)))


def _insert(db: Connection, table: Table, rows: Sequence[Any]) -> None:
    db.exec_driver_sql(
        f"INSERT INTO {_place(db, table)} VALUES ({','.join('?' * len(table.c))})", list(map(tuple, rows))
    )
