"""The hash chain over the record, under a key that is not in the database.

Each entry's digest is split in two. The entry stores one half, its `hash`. The other, the link, feeds the
next entry and is stored only for the newest. So nobody without the key can edit, reorder or remove an
entry, or name an earlier one as the end. Each writer has its own chain, called a lane.
"""

import hashlib
import os
import secrets
from collections.abc import Sequence
from pathlib import Path

import orjson

from remit.errors import Invalid

_REMEDY = (
    "every replica, and every command given --state, needs the one key that the store began with: "
    "pass --record-key (or set REMIT_RECORD_KEY_FILE) naming the record.key in the --state of the first controller, "
    "or in a backup"
)

LANES = 256
_TIME_SHIFT = 20
_KEY_BYTES = 32


def first_id_at(seconds: float) -> int:
    """No entry written at or after this time has a lower id."""
    return max(0, min(int(seconds * 1000) << _TIME_SHIFT, 2**63 - LANES))


class Chain:
    def __init__(self, key: bytes) -> None:
        if len(key) < _KEY_BYTES:
            raise ValueError("the key is too short")
        self._keyed = hashlib.blake2b(key=key)
        self.key_id = self.extend(b"", ["key id"])[0][:8].hex()

    def start(self, lane: int) -> bytes:
        return self.extend(b"", ["lane", lane])[1]

    def extend(self, link: bytes, values: Sequence[object]) -> tuple[bytes, bytes]:
        """The hash of an entry with these values, and the link for the next."""
        state = self._keyed.copy()
        state.update(link + orjson.dumps(values))
        digest = state.digest()
        return digest[:32], digest[32:]


def load_chain(path: Path, expected_key_id: str) -> Chain:
    """The chain under the key in `path`. Only a store that has no key yet gets a new one."""
    if not path.exists():
        if expected_key_id:
            raise Invalid(f"the record's key is not at {path}; {_REMEDY}")
        _write_key(path)
    try:
        chain = Chain(bytes.fromhex(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise Invalid(f"cannot read the record's key from {path} ({error.strerror}); let this user read it") from None
    except ValueError:
        remedy = _REMEDY if expected_key_id else "make one with `openssl rand -hex 32`"
        raise Invalid(f"{path} does not hold a record's key (64 hex digits); {remedy}") from None
    if expected_key_id not in ("", chain.key_id):
        raise Invalid(f"{path} is not the key of this store's record; {_REMEDY}")
    return chain


def _write_key(path: Path) -> None:
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with open(draft, "x", encoding="ascii", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(secrets.token_hex(_KEY_BYTES) + "\n")
            file.flush()
            os.fsync(file.fileno())
        # A link appears whole, and never replaces the key that another process just made.
        path.hardlink_to(draft)
    except FileExistsError:
        pass
    except OSError as error:
        raise Invalid(f"cannot make the record's key at {path} ({error.strerror}); check --record-key") from None
    finally:
        draft.unlink(missing_ok=True)
