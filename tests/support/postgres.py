"""A real PostgreSQL server on loopback. With REMIT_TEST_DATABASE=postgres, every `world` keeps its store in it."""

import contextlib
import copy
import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from tests.support.programs import eventually, free_port, require

SELECTED = os.environ.get("REMIT_TEST_DATABASE") == "postgres"
sqlite_only = pytest.mark.sqlite_only


def _program(name):
    """Debian keeps the server's programs off PATH."""
    installed = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return shutil.which(name) or (str(installed[-1]) if installed else require(name))


class Postgres:
    def __init__(self, durable=False):
        self._tuning = [] if durable else ["fsync=off", "shared_buffers=32MB"]
        initdb, self._server = _program("initdb"), _program("postgres")
        # The server refuses to run as root, and pytest's folders are closed to other users.
        self._folder = Path(tempfile.mkdtemp(prefix="remit-postgres-"))
        self._as_user = {"cwd": self._folder}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._as_user |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        options = ["--auth=trust", "--username=remit", "--encoding=UTF8", "--locale=C", "--no-sync"]
        subprocess.run([initdb, "-D", "data", *options], check=True, capture_output=True, **self._as_user)
        self.port = free_port()
        self._numbers = itertools.count()
        self._process = None
        self.start()

    def start(self):
        settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", *self._tuning]
        command = [self._server, "-D", "data", "-p", str(self.port), *(f"--{setting}" for setting in settings)]
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **self._as_user)
        eventually(self._answers, 60)

    def _answers(self):
        assert self._process.poll() is None, (self._folder / "log").read_text()
        with contextlib.suppress(psycopg.OperationalError):
            return sql(self.url("postgres"), "SELECT 1")

    def crash(self):
        """Stop with no checkpoint, so that the next start recovers from the log."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait(60)

    def url(self, name):
        return f"postgresql://remit@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"remit_{next(self._numbers)}"
        sql(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)

    def close(self):
        self.crash()
        shutil.rmtree(self._folder)


def sql(url, statement, values=None):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, values)
        return cursor.fetchall() if cursor.description else None


def replica(world, name):
    """Another controller, not yet started, with the world's repository, target, database, key and tokens."""
    other = copy.copy(world)
    other.folder = world.folder / name
    other.folder.mkdir()
    other.state, other.process, other.url = other.folder / "state", None, ""
    other.env = world.env | {"REMIT_RECORD_KEY_FILE": str(world.state / "record.key")}
    return other


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not (SELECTED and item.get_closest_marker("sqlite_only"))]


@pytest.fixture(scope="session")
def postgres():
    with contextlib.closing(Postgres()) as server:
        yield server


@pytest.fixture
def database_options(request):
    return ["--database", request.getfixturevalue("postgres").new_database()] if SELECTED else []
