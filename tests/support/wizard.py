"""Looking at the wizard's steps, and answering it on a real terminal."""

import functools
import os
import pty
import re
import select
import signal
import subprocess
import sys
import time


def steps(world, system, *options, **more):
    return {step["name"]: step for step in world.cli_json("connect", system, *options, **more)["steps"]}


def done(world, system):
    """The names of the steps that are done."""
    state = world.api("GET", f"/v1/systems/{system}/setup").json()
    return [step["name"] for step in state["steps"] if step["done"]]


def take(world, system, step, who="ada", **fields):
    return world.api("POST", f"/v1/systems/{system}/setup/{step}", who=who, json=fields).json()


def assert_nowhere(world, *secrets):
    """Neither in git, with its messages, nor in the record, the state folder or the log."""
    kept = (world.git("log", "--all", "--patch") + str(world.record()) + world.log).encode()
    kept += b"".join(file.read_bytes() for file in world.state.rglob("*") if file.is_file())
    assert [secret for secret in secrets if secret.encode() in kept] == []


class Terminal:
    def __init__(self, world, *arguments):
        self._master, slave = pty.openpty()
        env = world.env | {"REMIT_URL": world.url, "REMIT_TOKEN": world.token("ada"), "COLUMNS": "400"}
        # Opening it by name makes it the new session's controlling terminal, so that Ctrl-C works.
        command = ["sh", "-c", 'exec "$@" <>"$0" >&0 2>&0', os.ttyname(slave), sys.executable, "-m", "remit"]
        # A test run in the background of a shell would hand on that it ignores Ctrl-C.
        hear = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        self._process = subprocess.Popen([*command, *arguments], env=env, start_new_session=True, preexec_fn=hear)
        self._slave, self._data, self._seen = slave, b"", 0

    @property
    def screen(self):
        return re.sub(r"\x1b\[[0-9;]*m|\r", "", self._data.decode(errors="replace"))

    def _read(self):
        if ready := select.select([self._master], [], [], 0.05)[0]:
            self._data += os.read(self._master, 65536)
        return ready

    def expect(self, pattern):
        deadline = time.monotonic() + 60
        while not (found := re.compile(pattern).search(self.screen, self._seen)):
            assert self._read() or (self._process.poll() is None and time.monotonic() < deadline), self.screen
        self._seen = found.end()
        return found

    def answer(self, question, text=""):
        self.expect(re.escape(question) + r".*: $")
        os.write(self._master, text.encode() + b"\n")

    def interrupt(self):
        os.write(self._master, b"\x03")

    def finish(self):
        deadline = time.monotonic() + 60
        while self._read() or self._process.poll() is None:
            assert time.monotonic() < deadline, self.screen
        assert "Traceback" not in self.screen
        return self._process.returncode

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._process.kill()
        self._process.wait()
        os.close(self._master)
        os.close(self._slave)
