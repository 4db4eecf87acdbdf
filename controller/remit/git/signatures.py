"""SSH signatures on commits, made and checked by `ssh-keygen` as git itself does. Everything here blocks."""

import os
import subprocess
import tempfile
from pathlib import Path

from remit.errors import Unavailable
from remit.limits import LIMITS


def sign(payload: bytes, key: Path) -> str:
    done = _ssh_keygen("sign", "-n", "git", "-f", key, stdin=payload)
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").replace("@", "").split())[:300]
        raise Unavailable(f"cannot sign with {key} ({said}); --signing-key needs an SSH key with no passphrase")
    return done.stdout.decode()


def signer_of(payload: bytes, signature: bytes, allowed_signers: bytes) -> str | None:
    """The allowed signer who signed this. Keys must be valid now: a commit's own date is whatever its maker says."""
    with tempfile.TemporaryDirectory(prefix="remit-") as folder:
        signers, signed = Path(folder, "signers"), Path(folder, "signature")
        signers.write_bytes(allowed_signers)
        signed.write_bytes(signature)
        files = "-f", signers, "-s", signed
        for principal in map(os.fsdecode, _ssh_keygen("find-principals", *files).stdout.splitlines()):
            if _ssh_keygen("verify", "-n", "git", "-I", principal, *files, stdin=payload).returncode == 0:
                return principal
    return None


def _ssh_keygen(*arguments: str | Path, stdin: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
    try:
        return subprocess.run(
            ["ssh-keygen", "-Y", *arguments],
            input=stdin,
            capture_output=True,
            timeout=LIMITS.key_seconds,
            env=os.environ | {"SSH_ASKPASS_REQUIRE": "never"},
            start_new_session=True,  # With no terminal, it cannot ask for a passphrase.
            check=False,
        )
    except FileNotFoundError:
        raise Unavailable("ssh-keygen is not on PATH; install OpenSSH's client") from None
    except subprocess.TimeoutExpired:
        raise Unavailable(f"ssh-keygen did not answer in time; {LIMITS.describe('key_seconds')}") from None
