import stat
from concurrent.futures import ThreadPoolExecutor

import pyrage
import pytest

from remit.secrets.identities import add_identity, ensure_identity, find_age_identities
from remit.secrets.sops import Keyring, Secret, SecretError, encrypt

SECRET = Secret("value", ("https://help.example.com",))


def sealed_for(recipient):
    return encrypt(SECRET, "secrets/a/b.yaml", f"creation_rules: [age: {recipient}]".encode())


def recipients():
    return [str(key.to_public()) for key in find_age_identities().usable]


def test_a_key_is_made_once_and_for_its_owner_only(home):
    recipient, path = ensure_identity()
    assert path == home / "config/sops/age/keys.txt"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    content = path.read_bytes()
    assert ensure_identity() == (recipient, path)
    assert path.read_bytes() == content


def test_racing_callers_share_one_key():
    with ThreadPoolExecutor(8) as pool:
        made = set(pool.map(lambda _: ensure_identity()[0], range(8)))
    assert list(made) == recipients()


def test_an_empty_key_file_is_made_private_before_it_gets_a_key(home, monkeypatch):
    (home / "keys").touch(0o644)
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", str(home / "keys"))
    assert ensure_identity() == (*recipients(), home / "keys")
    assert stat.S_IMODE((home / "keys").stat().st_mode) == 0o600


def test_an_added_key_is_the_newest_and_the_old_one_stays():
    old, path = ensure_identity()
    path.write_text(path.read_text().rstrip())
    earlier = Keyring.from_environment()
    new, _ = add_identity()
    assert recipients() == [old, new]
    assert ensure_identity()[0] == new
    with pytest.raises(SecretError):
        earlier.decrypt(sealed_for(new))
    assert Keyring.from_environment().decrypt(sealed_for(new)) == SECRET


@pytest.mark.parametrize("make", [ensure_identity, add_identity])
def test_a_file_of_something_else_is_left_as_it_is(home, monkeypatch, make):
    content = pyrage.encrypt(b"keys", [pyrage.x25519.Identity.generate().to_public()], armored=True)
    (home / "keys").write_bytes(content)
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", str(home / "keys"))
    with pytest.raises(SecretError, match="left as it is"):
        make()
    assert (home / "keys").read_bytes() == content


def test_a_key_file_that_cannot_be_written_is_named(home, monkeypatch):
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", str(home))
    with pytest.raises(SecretError, match="cannot be written"):
        ensure_identity()


def test_identities_are_pooled_from_every_source(home, monkeypatch):
    default, _ = ensure_identity()
    keys = [pyrage.x25519.Identity.generate() for _ in range(3)]
    (home / "chosen").write_bytes(f"\ufeff# saved on Windows\r\n{keys[0]}\r\n".encode())
    (home / "by command").write_text(str(keys[1]))
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", str(home / "chosen"))
    monkeypatch.setenv("SOPS_AGE_KEY_CMD", "cat 'by command'")
    monkeypatch.setenv("SOPS_AGE_KEY", str(keys[2]))
    assert set(recipients()) == {default, *(str(key.to_public()) for key in keys)}


def test_a_broken_source_hides_no_other_and_is_named_when_no_key_fits(home, monkeypatch):
    recipient, _ = ensure_identity()
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", str(home / "missing"))
    monkeypatch.setenv("SOPS_AGE_KEY_CMD", "false")
    monkeypatch.setenv("SOPS_AGE_KEY", "AGE-SECRET-KEY-1CANARY")
    keyring = Keyring.from_environment()
    assert keyring.decrypt(sealed_for(recipient)) == SECRET
    with pytest.raises(SecretError, match=r"missing cannot be read.*SOPS_AGE_KEY_CMD.*SOPS_AGE_KEY holds") as caught:
        keyring.decrypt(sealed_for(pyrage.x25519.Identity.generate().to_public()))
    assert "CANARY" not in str(caught.value)
