"""A real Gitea on loopback, shared by every test of a run. Each test makes its own repository."""

import itertools
import os
import subprocess
from contextlib import contextmanager

import httpx
import pytest

from tests.support.programs import eventually, free_port, require

ADMIN = "adm"
PASSWORD = "pw-for-tests-1"
SETTINGS = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
SSH_CREATE_AUTHORIZED_KEYS_FILE = false
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[queue]
; The default queue is polled, with pauses of seconds, and a pull request cannot be merged until it has been through.
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[actions]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
"""


class Gitea:
    """`token` and `api` act as the site's administrator, `login`."""

    login = ADMIN

    def __init__(self, url, token):
        self.url = url
        self.token = token
        self.api = httpx.Client(
            base_url=f"{url}/api/v1", headers={"Authorization": f"token {token}"}, timeout=60, trust_env=False
        )
        self._numbers = itertools.count(1)
        self._token_numbers = itertools.count(1)
        self._tokens = {}

    def create_repo(self, name=None):
        """An empty private repository whose default branch is `main`, as `owner/name`."""
        wanted = {"name": name or f"repo-{next(self._numbers)}", "private": True, "default_branch": "main"}
        return self.api.post("/user/repos", json=wanted).raise_for_status().json()["full_name"]

    def create_user(self, name):
        """The token of an ordinary user, who is made on first use and has access to no repository."""
        if name not in self._tokens:
            user = {"username": name, "email": f"{name}@example.com", "password": PASSWORD}
            self.api.post("/admin/users", json=user | {"must_change_password": False}).raise_for_status()
            self._tokens[name] = self.create_token(name, "all")
        return self._tokens[name]

    def create_token(self, login, *scopes):
        wanted = {"name": f"token-{next(self._token_numbers)}", "scopes": scopes}
        made = self.api.post(f"/users/{login}/tokens", json=wanted, auth=(login, PASSWORD))
        return made.raise_for_status().json()["sha1"]

    def add_collaborator(self, repo, name, permission="write"):
        """The token of a user who has this permission on the repository."""
        token = self.create_user(name)
        self.api.put(f"/repos/{repo}/collaborators/{name}", json={"permission": permission}).raise_for_status()
        return token

    def clone_url(self, repo, token=None):
        """An address for git that carries a token, by default the administrator's."""
        return self.url.replace("://", f"://{ADMIN}:{token or self.token}@") + f"/{repo}.git"

    def is_up(self):
        try:
            return self.api.get("/version").is_success
        except httpx.TransportError:
            return False


@contextmanager
def running_gitea(directory):
    port = free_port()
    as_root = "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n" if os.geteuid() == 0 else ""
    (directory / "app.ini").write_text(as_root + SETTINGS.format(port=port))
    (directory / "home").mkdir()
    command = [require("gitea"), "-w", str(directory), "-c", str(directory / "app.ini")]
    environment = {"PATH": os.environ["PATH"], "HOME": str(directory / "home"), "USER": "git"}

    def run(arguments):
        done = subprocess.run(command + arguments.split(), env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("migrate")
    run(
        f"admin user create --admin --username {ADMIN} --password {PASSWORD} --email {ADMIN}@example.com"
        " --must-change-password=false"
    )
    # As root, a warning comes before the token.
    token = run(f"admin user generate-access-token -u {ADMIN} --scopes all --raw").split()[-1]
    server = Gitea(f"http://127.0.0.1:{port}", token)
    log = directory / "gitea.log"
    with log.open("wb") as output, server.api:
        process = subprocess.Popen([*command, "web"], env=environment, stdout=output, stderr=output)
        try:
            eventually(lambda: process.poll() is not None or server.is_up(), seconds=90)
            assert process.poll() is None, log.read_text()
            yield server
        finally:
            process.kill()
            process.wait()


@pytest.fixture(scope="session")
def gitea(tmp_path_factory):
    with running_gitea(tmp_path_factory.mktemp("gitea")) as server:
        yield server
