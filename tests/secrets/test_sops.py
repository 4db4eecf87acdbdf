import json
import re
import socket
import subprocess

import pyrage
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from remit.config.yamlfile import read_yaml
from remit.secrets.identities import add_identity, ensure_identity, key_file
from remit.secrets.sops import Keyring, Secret, SecretError, check_envelope, encrypt, rekey
from tests.support.programs import require

PATH = "secrets/helpdesk/token.yaml"
VALUE, ORIGIN, OTHER = "canary-7Hq2-value", "https://help.example.com", "https://other.example.com"
SECRET = Secret(VALUE, (ORIGIN,))
PLAIN = f"value: {VALUE}\norigin: {ORIGIN}\n"
AWKWARD = ["0755", "true", "null", "2027-01-02", " spaced ", "two\r\nlines\n", "pä😀ß", "a: b # c", "x" * 5000]


@pytest.fixture
def recipient():
    return ensure_identity()[0]


@pytest.fixture
def sealed(recipient):
    return encrypt(SECRET, PATH, rules({"age": recipient}))


def rules(*listed):
    return json.dumps({"creation_rules": listed}).encode()


def stranger():
    return str(pyrage.x25519.Identity.generate().to_public())


def sops(data, *arguments):
    command = [require("sops"), *arguments, "--filename-override", PATH, "/dev/stdin"]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


def sops_encrypt(text, recipient, *arguments):
    return sops(text.encode(), "--encrypt", "--age", recipient, *arguments)


def sops_decrypt(data):
    return json.loads(sops(data, "--decrypt", "--output-type", "json"))


def decrypt(data):
    return Keyring.from_environment().decrypt(data)


def edited(data, change):
    document = read_yaml(data).value
    change(document)
    return json.dumps(document).encode()


def refusal(function, *arguments):
    with pytest.raises(SecretError) as caught:
        function(*arguments)
    assert VALUE not in repr(caught.value) + repr(caught.value.__cause__)
    return str(caught.value)


def test_a_secret_keeps_its_value_out_of_its_repr():
    assert VALUE not in f"{SECRET} {SECRET!r}"


@pytest.mark.parametrize("value", AWKWARD, ids=range(len(AWKWARD)))
def test_files_pass_both_ways_with_the_real_sops(recipient, value):
    plain, secret = {"value": value, "origin": [ORIGIN, OTHER]}, Secret(value, (ORIGIN, OTHER))
    assert sops_decrypt(encrypt(secret, PATH, rules({"age": recipient}))) == plain
    assert decrypt(sops_encrypt(json.dumps(plain, ensure_ascii=False), recipient)) == secret


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(min_size=1), st.lists(st.text(min_size=1), max_size=3))
def test_any_text_comes_back_unchanged(recipient, value, origins):
    secret = Secret(value, tuple(origins))
    assert decrypt(encrypt(secret, PATH, rules({"age": recipient}))) == secret


def test_the_real_sops_can_edit_our_file(sealed, home):
    (home / "token.yaml").write_bytes(sealed)
    subprocess.run([require("sops"), "set", "token.yaml", '["value"]', '"newer"'], check=True)
    assert decrypt((home / "token.yaml").read_bytes()) == Secret("newer", (ORIGIN,))


@pytest.mark.parametrize("text", ["12345678", "-3", "1.5", "true", "false", "yes"])
def test_numbers_and_booleans_come_back_as_their_text(recipient, text):
    assert decrypt(sops_encrypt(f"value: {text}\norigin: {ORIGIN}\n", recipient)).value == text


def test_comments_and_further_encrypted_fields_are_passed_over(recipient):
    text = f"# top\nvalue: {VALUE} # beside\norigin:\n  # in a list\n  - {ORIGIN}\nnote: {{by: [ada, 1], empty: ''}}\n"
    data = sops_encrypt(text, recipient)
    assert b"type:comment" in data
    assert decrypt(data) == SECRET


def test_a_mac_over_encrypted_values_only_is_checked(recipient):
    assert decrypt(sops_encrypt(PLAIN, recipient, "--mac-only-encrypted")) == SECRET


def test_a_file_with_no_origin_is_bound_to_none(recipient):
    assert decrypt(sops_encrypt(f"value: {VALUE}\n", recipient)).origins == ()


@pytest.mark.parametrize(
    "save",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"---\n" + data.rstrip(),
    ],
)
def test_a_file_saved_by_another_editor_reads_the_same(sealed, save):
    assert decrypt(save(sealed)) == SECRET


def test_age_needs_no_sops_program_and_encrypting_needs_no_private_key(monkeypatch):
    key = pyrage.x25519.Identity.generate()
    monkeypatch.setenv("PATH", "")
    data = encrypt(SECRET, PATH, rules({"age": str(key.to_public())}))
    check_envelope(data)
    assert VALUE.encode() not in data
    message = refusal(decrypt, data)
    assert str(key.to_public()) in message and str(key_file()) in message
    monkeypatch.setenv("SOPS_AGE_KEY", str(key))
    assert decrypt(data) == SECRET


def plain_origin(**metadata):
    def change(document):
        del document["sops"]["unencrypted_suffix"]
        document["sops"].update(metadata)
        document["origin"] = OTHER

    return change


def retag_first_origin(document):
    document["origin"][0] = document["origin"][0].replace("type:str", "type:comment")


EDITS = {
    "plain origin": plain_origin(),
    "suffix selector": plain_origin(unencrypted_suffix="origin"),
    "regex selector": plain_origin(encrypted_regex="^value$"),
    "mac over encrypted only": plain_origin(encrypted_regex="^value$", mac_only_encrypted=True),
    "added plain key": lambda document: document.update(origin_unencrypted=OTHER),
    "origin moved to a plain key": lambda document: document.update(
        origin=document["origin"][:1], origin_unencrypted="https://login.example.com"
    ),
    "added plain item": lambda document: document["origin"].append(OTHER),
    "added empty item": lambda document: document["origin"].append(""),
    "added null item": lambda document: document["origin"].append(None),
    "deleted item": lambda document: document["origin"].pop(),
    "deleted origin": lambda document: document.pop("origin"),
    "deleted value": lambda document: document.pop("value"),
    "reordered items": lambda document: document["origin"].reverse(),
    "renamed key": lambda document: document.update(old=document.pop("origin")),
    "swapped keys": lambda document: document.update(value=document["origin"][0], origin=document["value"]),
    "item tagged as a comment": retag_first_origin,
    "changed time": lambda document: document["sops"].update(lastmodified="2020-01-01T00:00:00Z"),
    "deleted mac": lambda document: document["sops"].pop("mac"),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("flags", [(), ("--mac-only-encrypted",)])
def test_the_origin_cannot_be_changed_without_the_key(recipient, edit, flags):
    data = sops_encrypt(f"value: {VALUE}\norigin: [{ORIGIN}, https://login.example.com]\n", recipient, *flags)
    assert decrypt(edited(data, lambda _: None)).value == VALUE
    assert "remit secret set" in refusal(decrypt, edited(data, EDITS[edit]))


def test_a_comment_cannot_be_turned_into_an_origin(recipient):
    data = sops_encrypt(f"value: {VALUE}\norigin:\n  #{OTHER}\n  - {ORIGIN}\n", recipient)
    assert "MAC" in refusal(decrypt, data.replace(b"type:comment", b"type:str"))


def test_an_origin_from_another_file_or_an_earlier_version_fails_the_mac(recipient, home):
    earlier = encrypt(Secret("old", (OTHER,)), PATH, rules({"age": recipient}))
    (home / "token.yaml").write_bytes(earlier)
    subprocess.run([require("sops"), "set", "token.yaml", '["origin"]', json.dumps(ORIGIN)], check=True)
    origin = read_yaml(earlier).value["origin"]
    for data in (home / "token.yaml").read_bytes(), encrypt(SECRET, PATH, rules({"age": recipient})):
        assert "MAC" in refusal(decrypt, edited(data, lambda document: document.update(origin=origin)))


def test_a_file_that_sops_wrote_with_a_plain_origin_is_refused(recipient):
    data = sops_encrypt(PLAIN, recipient, "--encrypted-regex", "^value$")
    assert "'origin' is not encrypted" in refusal(check_envelope, data)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (PLAIN, "not encrypted with sops"),
        (VALUE, "not encrypted with sops"),
        (f"- {VALUE}", "not encrypted with sops"),
        (f"value: *{VALUE}", "line 1"),
        (f"a: 1\nvalue: !{VALUE}", "line 2"),
        (f"{PLAIN}sops: {{}}", "'value' is not encrypted"),
        ("sops: 3", "incomplete"),
        ("", "empty"),
    ],
)
def test_what_is_no_sops_file_is_named_without_being_quoted(text, said):
    assert said in refusal(check_envelope, text.encode())


@pytest.mark.parametrize("field", ["age", "mac", "lastmodified"])
@pytest.mark.parametrize("junk", [None, 3, "x", [], [3], {"a": 1}, [{"recipient": [], "enc": 1}]])
def test_damaged_metadata_is_a_clear_error(sealed, field, junk):
    assert "remit secret set" in refusal(decrypt, edited(sealed, lambda tree: tree["sops"].update({field: junk})))


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.floats(0, 1), st.binary(max_size=2), st.integers(0, 3))
def test_a_damaged_file_gives_the_same_secret_or_a_secret_error(sealed, where, inserted, removed):
    at = int(where * len(sealed))
    try:
        assert decrypt(sealed[:at] + inserted + sealed[at + removed :]) == SECRET
    except SecretError as error:
        assert VALUE not in str(error)


def test_branches_that_rotate_different_secrets_merge_and_the_same_secret_conflicts(recipient, home):
    def git(*arguments):
        identity = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
        return subprocess.run(["git", *identity, *arguments], capture_output=True).returncode

    def deposit(branch, *names):
        git("switch", "-c", branch, *(["base"] if branch != "base" else []))
        for name in names:
            (home / name).write_bytes(encrypt(Secret(branch, (ORIGIN,)), PATH, rules({"age": recipient})))
        git("add", *names)
        assert git("commit", "-m", branch) == 0

    git("init")
    deposit("base", "a.yaml", "b.yaml")
    deposit("rival", "a.yaml")
    deposit("one", "a.yaml")
    deposit("two", "b.yaml")
    assert git("merge", "--no-edit", "one") == 0
    assert [decrypt((home / name).read_bytes()).value for name in ("a.yaml", "b.yaml")] == ["one", "two"]
    assert git("merge", "--no-edit", "rival") == 1
    assert "conflict markers" in refusal(check_envelope, (home / "a.yaml").read_bytes())


def test_the_first_matching_rule_names_the_recipients():
    a, b, c = stranger(), stranger(), stranger()
    config = rules(
        {"path_regex": "^secrets/bank/", "age": f"{a},\n {b}"},
        {"path_regex": r"token\.yaml\z", "age": [b, c]},
        {"key_groups": [{"age": [c]}]},
    )
    for path, expected in ("secrets/bank/token.yaml", [a, b]), (PATH, [b, c]), ("secrets/x/key.yaml", [c]):
        assert re.findall(r"recipient: (\w+)", encrypt(SECRET, path, config).decode()) == expected


def test_a_selector_in_the_rule_leaves_nothing_in_plain(recipient):
    data = encrypt(SECRET, PATH, rules({"age": recipient, "encrypted_regex": "^data$"}))
    assert sops_decrypt(data) == {"value": VALUE, "origin": ORIGIN}
    assert b"example.com" not in data


@pytest.mark.parametrize(
    ("config", "said"),
    [
        (b"", "no creation rule"),
        (b"a: 1\nb: [", ".sops.yaml:"),
        (b"creation_rules: x", "must be a list"),
        (rules({"path_regex": "^other/", "age": "x"}), f"no creation rule for {PATH}"),
        (rules({"path_regex": "(", "age": "x"}), "not a regular expression"),
        (rules({"path_regex": "[[:alpha:]]+", "age": "x"}), "write it as a range"),
        (rules({"path_regex": "."}), "names no key"),
        (rules({"key_groups": "x"}), "list of groups"),
        (rules({"age": "age1short"}), "no age recipient"),
        (rules({"age": f"AGE-SECRET-KEY-1{VALUE}"}), "give the public key"),
    ],
)
def test_a_faulty_sops_config_is_explained(config, said):
    assert said in refusal(encrypt, SECRET, PATH, config)


@pytest.mark.parametrize("secret", [Secret("", (ORIGIN,)), Secret(VALUE, ("",)), Secret("\udcff", (ORIGIN,))])
def test_what_could_not_be_read_back_is_not_encrypted(recipient, secret):
    assert re.search("empty|UTF-8", refusal(encrypt, secret, PATH, rules({"age": recipient})))


def test_rekeying_shuts_out_the_old_key_and_keeps_every_field(recipient, monkeypatch):
    old_keys = key_file().read_text()
    before = sops_encrypt(f"{PLAIN}issued: 2027\n", recipient)
    after = rekey(before, PATH, rules({"age": add_identity()[0]}), Keyring.from_environment())
    assert sops_decrypt(after) == {"value": VALUE, "origin": ORIGIN, "issued": 2027}
    key_file().write_text(old_keys)
    assert "no key here" in refusal(decrypt, after)
    old_data_key = read_yaml(before).value["sops"]["age"]
    assert "MAC" in refusal(decrypt, edited(after, lambda document: document["sops"].update(age=old_data_key)))


def test_an_ssh_key_works_both_ways(home):
    key, form = Ed25519PrivateKey.generate(), serialization
    (home / ".ssh").mkdir()
    private = key.private_bytes(form.Encoding.PEM, form.PrivateFormat.OpenSSH, form.NoEncryption())
    (home / ".ssh/id_ed25519").write_bytes(private)
    public = key.public_key().public_bytes(form.Encoding.OpenSSH, form.PublicFormat.OpenSSH).decode() + " ada@laptop"
    assert decrypt(sops_encrypt(PLAIN, public)) == SECRET
    assert sops_decrypt(encrypt(SECRET, PATH, rules({"age": public})))["value"] == VALUE


def test_key_groups_go_through_the_sops_program(recipient, monkeypatch):
    require("sops")
    one_key = key_file().read_text()
    config = rules({"key_groups": [{"age": [recipient]}, {"age": [add_identity()[0]]}], "encrypted_regex": "^x$"})
    secret = Secret(f"{VALUE}😀\n", (ORIGIN, OTHER))
    data = encrypt(secret, PATH, config)
    assert b"shamir_threshold" in data
    assert decrypt(data) == secret
    assert decrypt(rekey(data, PATH, rules({"age": recipient}), Keyring.from_environment())) == secret
    assert "MAC" in refusal(decrypt, edited(data, EDITS["deleted item"]))
    assert "not encrypted" in refusal(decrypt, edited(data, EDITS["mac over encrypted only"]))
    key_file().write_text(one_key)
    assert "could not use the keys" in refusal(decrypt, data)
    monkeypatch.setenv("PATH", "")
    assert "put it on PATH" in refusal(decrypt, data)
    assert "put it on PATH" in refusal(encrypt, SECRET, PATH, config)


@pytest.mark.parametrize("text", ["12345678901234567", "1.5", "true"])
def test_the_sops_program_gives_the_same_text_and_skips_comments(recipient, home, text):
    (home / ".sops.yaml").write_bytes(rules({"key_groups": [{"age": [recipient]}, {"age": [add_identity()[0]]}]}))
    data = sops(f"value: {text}\norigin:\n  - {ORIGIN}\n  # old\n  - {OTHER}\n".encode(), "--encrypt")
    assert decrypt(data) == Secret(text, (ORIGIN, OTHER))


def test_a_commit_cannot_send_the_vault_token_to_another_server(sealed, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as ours, socket.create_server(("127.0.0.1", 0)) as other:
        monkeypatch.setenv("VAULT_ADDR", f"http://127.0.0.1:{ours.getsockname()[1]}")
        address = f"http://127.0.0.1:{other.getsockname()[1]}"
        vault = [{"vault_address": address, "engine_path": "t", "key_name": "k", "enc": "x"}]
        for keys in {"hc_vault": vault}, {"key_groups": [{"hc_vault": vault}]}:
            data = edited(sealed, lambda document, keys=keys: document["sops"].update(keys, age=[]))
            assert "VAULT_ADDR" in refusal(decrypt, data)
        assert "VAULT_ADDR" in refusal(encrypt, SECRET, PATH, rules({"hc_vault_transit_uri": f"{address}/v1/t/keys/k"}))
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()


def test_a_key_on_the_configured_vault_is_left_to_sops(sealed, monkeypatch):
    monkeypatch.setenv("VAULT_ADDR", "https://vault.example.com/")
    monkeypatch.setenv("PATH", "")
    vault = [{"vault_address": "https://vault.example.com", "engine_path": "t", "key_name": "k", "enc": "x"}]
    assert "put it on PATH" in refusal(
        decrypt, edited(sealed, lambda tree: tree["sops"].update(hc_vault=vault, age=[]))
    )
