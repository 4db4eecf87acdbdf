"""Running the `git` program, which honours the user's ssh config and credential helpers."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

from remit.errors import Unavailable
from remit.limits import LIMITS

_USERINFO = re.compile(r"(?<=://)[^/\s]*@")
# Set when Remit is started from a git hook, where they would point every command at that repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


class GitError(Unavailable):
    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output


def without_credentials(text: str) -> str:
    return _USERINFO.sub("", text)


def run_git(folder: Path, *arguments: str) -> str:
    """Its standard output. It never prompts, and it is stopped with its children when it takes too long."""
    environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    try:
        process = subprocess.Popen(
            ["git", "-C", str(folder), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"},
            start_new_session=True,
        )
    except FileNotFoundError:
        raise GitError("git is not on PATH; install it") from None
    _running.add(process)
    with process:
        try:
            out, errors = process.communicate(timeout=LIMITS.git_seconds)
        except subprocess.TimeoutExpired:
            _stop(process)
            raise GitError(f"git did not answer in time; {LIMITS.describe('git_seconds')}") from None
        finally:
            _running.discard(process)
    output = out.decode(errors="replace")
    if process.returncode:
        said = " ".join(errors.decode(errors="replace").split()) or f"git ended with status {process.returncode}"
        raise GitError(without_credentials(said)[:1000], without_credentials(output))
    return output


_running: set["subprocess.Popen[bytes]"] = set()


def stop_all() -> None:
    """End the commands that are still running, so that a remote that hangs cannot hold up a shutdown."""
    for process in list(_running):
        _stop(process)


def _stop(process: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
