"""Moving a checkout's secrets to other age keys. Nothing is written here, so one bad file changes none."""

import re
from collections.abc import Mapping

from remit.config.files import kind_and_name
from remit.errors import Invalid
from remit.secrets.errors import SecretError
from remit.secrets.identities import find_age_identities
from remit.secrets.sops import Keyring, rekey

SOPS_CONFIG = ".sops.yaml"
_RECIPIENT = re.compile(r"(?<![\w/+])age1[a-z0-9]{58}(?![\w/+])")


def sops_config_in(files: Mapping[str, bytes]) -> bytes:
    if SOPS_CONFIG not in files:
        raise Invalid(f"there is no {SOPS_CONFIG} here; run this in the config repository, or give --repo")
    return files[SOPS_CONFIG]


def rekeyed(files: Mapping[str, bytes], sops_config: bytes) -> dict[str, bytes]:
    """Every secret, under a new data key, for the recipients that `sops_config` names."""
    keyring, done, faults = Keyring.from_environment(), {}, []
    for path in sorted(path for path in files if (kind_and_name(path) or [""])[0] == "secrets"):
        try:
            done[path] = rekey(files[path], path, sops_config, keyring)
        except SecretError as error:
            faults.append(f"{path}: {error}")
    if faults:
        raise SecretError("\n".join(["nothing was changed:", *faults]))
    return done


def recipient_to_retire(sops_config: bytes, named: str) -> str:
    """The named one, or else the only one whose private key is on this machine."""
    listed = set(_RECIPIENT.findall(re.sub(r"(?m)(^|\s)#.*", "", sops_config.decode(errors="replace"))))
    held = {str(identity.to_public()) for identity in find_age_identities().usable}
    candidates = listed & ({named} if named else held)
    if len(candidates) == 1:
        return str(candidates.pop())
    choices = ", ".join(sorted(listed)) or "none"
    raise Invalid(f"say which key to retire with --old; the plain age recipients in {SOPS_CONFIG} are: {choices}")


def with_recipient(sops_config: bytes, old: str, new: str) -> bytes:
    """The file with one recipient replaced, and every other byte as it was."""
    if not _RECIPIENT.fullmatch(new) or new == old:
        raise Invalid("--new must be another age recipient: the public key, which starts with age1")
    return sops_config.replace(old.encode(), new.encode())
