"""Running `remit` in real processes, quickly.

Each is forked from a server process that has already imported Remit, which saves most of a second.
Limits are read on import, so a process that is given one imports Remit's own modules afresh.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.support.preloaded"])
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))


def _become_remit(arguments, env, folder, streams):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(folder)
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT if number else os.O_RDONLY), number)
    sys.stdin, sys.argv = os.fdopen(0, closefd=False), ["remit", *arguments]
    sys.path[:0] = filter(None, env.get("PYTHONPATH", "").split(os.pathsep))
    if any(name.startswith("REMIT_LIMIT_") for name in env):
        for name in [name for name in sys.modules if name.partition(".")[0] == "remit"]:
            del sys.modules[name]
    from remit.cli import main

    main()


class Process:
    """The part of `subprocess.Popen` that tests use."""

    def __init__(self, arguments, env, folder, streams):
        self._process = _FORKS.Process(target=_become_remit, args=(list(map(str, arguments)), env, folder, streams))
        self._process.start()
        self.pid, self.kill, self.terminate = self._process.pid, self._process.kill, self._process.terminate

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=120):
        self._process.join(timeout)
        if self.poll() is None:
            self.kill()
            raise TimeoutError(f"remit was still running after {timeout} s")
        return self.poll()


def start(arguments, env, log):
    """`remit` in the background, with its output appended to `log`."""
    return Process(arguments, env, log.parent, (os.devnull, log, log))


def run(arguments, env, folder, stdin=""):
    with tempfile.TemporaryDirectory() as scratch:
        streams = [Path(scratch, name) for name in ("in", "out", "err")]
        streams[0].write_bytes(stdin if isinstance(stdin, bytes) else stdin.encode())
        status = Process(arguments, env, folder, streams).wait()
        return subprocess.CompletedProcess(arguments, status, streams[1].read_text(), streams[2].read_text())


def output_of(command, env=None):
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
