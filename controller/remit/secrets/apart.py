"""Decrypting in a process of its own, so that the controller never holds the private keys or loads their libraries."""

import json
import subprocess
import sys

from remit.errors import RemitError
from remit.secrets.sops import Keyring, Secret


def decrypt_all(files: list[bytes]) -> list[Secret | str]:
    """For each file, its secret or why it does not open."""
    if not files:
        return []
    # -P: the working directory may be the config repository, whose files must never be imported.
    command = [sys.executable, "-P", "-m", __name__]
    done = subprocess.run(
        command,
        input=json.dumps([data.hex() for data in files]),
        capture_output=True,
        text=True,
        start_new_session=True,
    )
    if done.returncode:
        return [f"the process that decrypts ended with status {done.returncode}; it is tried again"] * len(files)
    return [item if isinstance(item, str) else Secret(item[0], tuple(item[1])) for item in json.loads(done.stdout)]


def _opened(keyring: Keyring, data: bytes) -> object:
    try:
        secret = keyring.decrypt(data)
    except RemitError as error:
        return str(error)
    return secret.value, secret.origins


if __name__ == "__main__":
    _keyring = Keyring.from_environment()
    json.dump([_opened(_keyring, bytes.fromhex(data)) for data in json.load(sys.stdin)], sys.stdout)
