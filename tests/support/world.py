"""A config repository, a target and a real `remit serve`, driven through the public interfaces."""

import json
import os
import re
import sys
from pathlib import Path

import httpx
import pyrage
import pytest

from remit.config.fields import origin_of
from remit.secrets.sops import Secret, encrypt
from remit.setup.scaffold import example_files, sops_config
from tests.support import processes
from tests.support.programs import eventually
from tests.support.target import Target

SECRET = "canary-7Hq/2+Zx=9vLk&w3"
"""The helpdesk's token. No output and no state may hold it."""


class World:
    """The example repository, with its helpdesk pointed at `target`. Operators: ada (admin), ben, cy."""

    def __init__(self, folder: Path):
        self.folder = folder
        self.repo = folder / "repo"
        self.state = folder / "state"
        self.source = str(self.repo)
        """What `--repo` is given."""
        self.serve_options = []
        self.database_options = []
        self.target = Target()
        self.process = None
        self.url = ""
        self.http = httpx.Client(timeout=60, trust_env=False, verify=False)
        self.tokens = {}
        identity = pyrage.x25519.Identity.generate()
        (folder / "age.txt").write_text(f"{identity}\n")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("REMIT_", "SOPS_"))}
        self.env |= {"SOPS_AGE_KEY_FILE": str(folder / "age.txt"), "XDG_CONFIG_HOME": str(folder / "config")}
        self.env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        self.repo.mkdir()
        self.git("init", "--quiet", "--initial-branch=main")
        self.write(example_files() | {".sops.yaml": sops_config(str(identity.to_public()))})
        self.write({"systems/helpdesk.yaml": f"plugin: helpdesk\nurl: {self.target.url}/api\nowner: ben\n"})
        self.deposit("helpdesk", "token", SECRET, self.target.url)

    def git(self, *arguments, folder=None):
        person = ("-c", "user.name=Ada", "-c", "user.email=ada@example.com")
        return processes.output_of(["git", "-C", str(folder or self.repo), *person, *arguments], self.env)

    def read(self, path):
        return (self.repo / path).read_text()

    def write(self, files):
        """Path → text, bytes, a JSON value, or None to delete."""
        for path, content in files.items():
            file = self.repo / path
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            else:
                text = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
                file.write_bytes(text if isinstance(text, bytes) else text.encode())

    def deposit(self, system, name, value, *urls):
        path = f"secrets/{system}/{name}.yaml"
        origins = tuple(origin_of(url) if "://" in url else url for url in urls)
        self.write({path: encrypt(Secret(value, origins), path, (self.repo / ".sops.yaml").read_bytes())})

    def commit(self, files=None, message="Change the config"):
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def apply(self, files=None):
        """Commit, and see that it becomes active."""
        commit, status = self.commit(files), self.sync()
        assert status["active"] == commit, status["problems"]
        return commit

    def sync(self, **options):
        return self.api("POST", "/v1/sync", json=options).json()

    def start(self, *, ready=True):
        """Commit what was written if there is no commit yet, and start the controller. A restart keeps its port."""
        if not self.git("rev-list", "--all", "-1"):
            self.commit(message="Start the config")
        log = self.folder / "serve.log"
        seen = len(self.log)
        listen = self.url.partition("://")[2] or "127.0.0.1:0"
        options = ["--repo", self.source, "--state", self.state, "--listen", listen, "--interval", "1h"]
        self.process = processes.start(["serve", *options, *self.database_options, *self.serve_options], self.env, log)

        def address():
            assert self.process.poll() is None, self.log
            return re.search(r"listening on (https?://[\w.:]+)", self.log[seen:])

        self.url = eventually(address, 60)[1]
        if ready:
            eventually(lambda: self._is_ready(seen), 60)
        return self

    def _is_ready(self, seen):
        if self.http.get(f"{self.url}/readyz").status_code == 200:
            return True
        assert "is not active" not in self.log[seen:], self.log
        return False

    def stop(self, *, kill=False):
        if self.process:
            self.process.kill() if kill else self.process.terminate()
            self.process.wait(60)
            self.process = None

    def restart(self, *, kill=False):
        self.stop(kill=kill)
        return self.start()

    @property
    def log(self):
        file = self.folder / "serve.log"
        return file.read_text() if file.exists() else ""

    def token(self, name, kind=None):
        """A token for an agent or an operator, made once."""
        if name not in self.tokens:
            kind = kind or ("agent" if any(self.repo.glob(f"agents/{name}.*")) else "operator")
            if name == "ada":
                arguments = ("token", "create", "--operator", name, "--state", self.state, *self.database_options)
                self.tokens[name] = self.cli(*arguments, who=None, check=0).stdout.strip()
            else:
                made = self.api("POST", "/v1/tokens", json={"kind": kind, "name": name})
                assert made.status_code == 200, made.text
                self.tokens[name] = made.json()["token"]
        return self.tokens[name]

    def api(self, method, path, *, who="ada", headers=None, **options):
        authorization = {"Authorization": f"Bearer {self.token(who)}"} if who else {}
        return self.http.request(method, self.url + path, headers=authorization | (headers or {}), **options)

    def call(self, action, params=None, *, who="support", **options):
        """An agent's call over REST. Returns the answer."""
        return self.api("POST", f"/v1/actions/{action}", who=who, json=params or {}, **options).json()

    def approve(self, approval, *, who="ada"):
        response = self.api("POST", f"/v1/inbox/{approval}/approve", who=who)
        assert response.status_code == 200, response.text

    def inbox(self, *, who="ada"):
        return self.api("GET", "/v1/inbox", who=who).json()

    def record(self, *, who="ada", **filters):
        return self.api("GET", "/v1/log", who=who, params={"limit": 2000} | filters).json()

    def cli(self, *arguments, who="ada", stdin="", check=None, env=None):
        """Run `remit` in the checkout. `check` is the exit status that it must have."""
        login = {"REMIT_URL": self.url, "REMIT_TOKEN": self.token(who)} if who and self.url else {}
        done = processes.run(arguments, self.env | login | (env or {}), self.repo, stdin)
        assert "Traceback" not in done.stderr, done.stderr
        assert check is None or done.returncode == check, (done.returncode, done.stdout, done.stderr)
        return done

    def cli_json(self, *arguments, check=0, **options):
        return json.loads(self.cli(*arguments, "--json", check=check, **options).stdout)

    def close(self):
        self.stop(kill=True)
        self.target.close()
        self.http.close()


@pytest.fixture
def unstarted(tmp_path, database_options):
    """A world to write files into before `start()`."""
    made = World(tmp_path)
    made.database_options = database_options
    yield made
    made.close()
    sys.stderr.write(made.log)
    assert "Traceback" not in made.log


@pytest.fixture
def world(unstarted):
    return unstarted.start()
