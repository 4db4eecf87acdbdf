import base64
import html
import json
import re
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from remit.secrets.redaction import Redactor

TOKEN = "sk_9Fq/Zx+7 Lm&<\"'>%é😀\\?~w2="
SECRETS = [TOKEN, "ghp_x8Kq2LmZ0vB7nR4tY1wE6uI9oP3aS5dF", "12345678", "!?*/+&%$", "пароль-да", "one\ntwo\tthree"]
SHARED = Redactor(SECRETS)


def in_json(text):
    return json.dumps(text)[1:-1]


def base64_of(text):
    return base64.b64encode(text.encode()).decode()


ECHOES = {
    "raw": lambda text: text,
    "percent": lambda text: quote(text, safe=""),
    "percent in lower case": lambda text: re.sub("%..", lambda match: match[0].lower(), quote(text)),
    "percent, every byte": lambda text: "%" + text.encode().hex("%"),
    "percent twice": lambda text: quote(quote_plus(text)),
    "form": quote_plus,
    "json": in_json,
    "json as php writes it": lambda text: in_json(text).replace("/", "\\/"),
    "json, every character": lambda text: "\\u" + text.encode("utf-16-be").hex(" ", 2).upper().replace(" ", "\\u"),
    "json twice": lambda text: in_json(in_json(text).replace("/", "\\/")),
    "html": html.escape,
    "html twice": lambda text: html.escape(html.escape(text)),
    "html, decimal": lambda text: "".join(f"&#{ord(character)};" for character in text),
    "html, hex": lambda text: "".join(f"&#x{ord(character):X};" for character in text),
    "html in json as go writes it": lambda text: in_json(html.escape(text)).replace("&", "\\u0026"),
    "hex": lambda text: text.encode().hex(),
    "hex in upper case": lambda text: text.encode().hex().upper(),
    "base64": base64_of,
    "base64 for urls": lambda text: base64.urlsafe_b64encode(text.encode()).decode().rstrip("="),
    "base64 in a url": lambda text: quote(base64_of(text), safe=""),
    "base64 in json": lambda text: base64_of(text).replace("/", "\\/").replace("+", "\\u002B"),
    "read as latin-1": lambda text: in_json(text.encode().decode("latin-1")),
}

awkward_text = st.text(st.sampled_from('abnu01dD8\\"/%&;#+ \né😀'), max_size=12)
secrets = st.text(st.characters(codec="utf-8") | st.sampled_from('abnu01\\"/%&+ '), min_size=8, max_size=24)


@pytest.mark.parametrize("echo", ECHOES)
def test_an_echo_is_replaced_whole(echo):
    for secret in SECRETS:
        assert Redactor([secret]).scrub_text(f"([{ECHOES[echo](secret)}])") == "([[redacted]])"


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
@pytest.mark.parametrize("before", ["", "a", "a:", "ada:"])
@pytest.mark.parametrize("after", ["", "x", "xy"])
def test_base64_is_found_at_every_alignment(encode, before, after):
    scrubbed = Redactor([TOKEN]).scrub(encode(f"{before}{TOKEN}{after}".encode()))
    left, right = scrubbed.split(b"[redacted]")
    assert len(left) <= len(before) * 4 // 3 + 1 and len(right.rstrip(b"=")) <= len(after) * 4 // 3 + 1


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\\n", "\\r\\n"])
@pytest.mark.parametrize("secret", ["x8Kq2LmZ", SECRETS[1] * 3])
def test_base64_is_found_wherever_a_line_breaks_it(line_break, secret):
    redactor = Redactor([secret])
    for offset in range(48):
        wrapped = line_break.join(re.findall(".{1,60}", base64_of("." * offset + secret + "...")))
        assert redactor.scrub_text(wrapped).count("[redacted]") == 1


@settings(max_examples=60)
@given(secrets, st.data())
def test_any_mix_of_escapes_is_found(secret, data):
    forms = st.sampled_from(["raw", "form", "percent, every byte", "json", "json, every character", "html, hex"])
    echo = "".join(ECHOES[data.draw(forms)](character) for character in secret)
    assert Redactor([secret]).scrub_text(f"⟦{echo}⟧") == "⟦[redacted]⟧"


@settings(max_examples=100)
@given(awkward_text.map(lambda text: text + "Q7wErT9z") | secrets, awkward_text, awkward_text, st.booleans())
def test_json_stays_valid_and_loses_the_secret(secret, before, after, ensure_ascii):
    body = json.dumps(["⟦" + before + secret + after + "⟧", True], ensure_ascii=ensure_ascii).encode()
    text, flag = json.loads(Redactor([secret]).scrub(body))
    assert flag is True and "[redacted]" in text and not any(secret in piece for piece in text.split("[redacted]"))


@pytest.mark.parametrize(
    ("secret", "text"),
    [
        ("nothing-else", "\nothing-else"),
        ("nothing-else", "\\" * 20 + "\nothing-else"),
        ("nothing-else", "\\" * 20 + "nothing-else"),
        ("00e9-suffix", "é-suffix"),
        ("de00-suffix", "😀-suffix"),
        ("a-prefix\\", 'a-prefix"'),
        ("a-prefix\\ud83d", "a-prefix😀"),
    ],
)
def test_a_chance_match_never_cuts_a_json_escape(secret, text):
    scrubbed = json.loads(Redactor([secret]).scrub(json.dumps(text).encode()))
    assert b"[redacted]" in scrubbed.encode()


@given(st.binary() | awkward_text.map(str.encode))
def test_clean_data_is_returned_as_the_same_object(data):
    assume(not any(secret.encode() in data for secret in SECRETS))  # Hypothesis also tries the source's constants.
    assert SHARED.scrub(data) is data


def test_a_near_miss_is_left_alone():
    body = f"{SECRETS[1][:-1]} {SECRETS[1][1:]} %41 \\u0041 &#65;".encode()
    assert SHARED.scrub(body) is body


def test_a_short_secret_matches_only_as_a_whole_word():
    redactor = Redactor(["cat"])
    assert redactor.scrub_text("concat cats my_cat") == "concat cats my_cat"
    assert (
        redactor.scrub_text(r"cat, a%20cat\ncat Y2F0 636174")
        == r"[redacted], a%20[redacted]\n[redacted] [redacted] [redacted]"
    )


def test_secrets_that_overlap_leave_no_remainder():
    redactor = Redactor(["abcdefgh", "abcdefgh-longer", "longer-still-on"])
    assert redactor.scrub(b"<abcdefgh-longer-still-on> <abcdefgh>") == b"<[redacted]> <[redacted]>"


def test_empty_values_match_nothing_and_space_around_a_value_is_not_needed():
    assert Redactor([""]).scrub(b"a b") == b"a b"
    assert Redactor([" x8Kq2LmZ\n"]).scrub(b"<x8Kq2LmZ>") == b"<[redacted]>"


def test_a_value_is_scrubbed_in_keys_strings_and_numbers_and_the_original_is_kept():
    value = {TOKEN: 1, quote(TOKEN): 2, "list": [f"a {TOKEN}", 12345678, 12345678.0, 7, True, None]}
    assert SHARED.scrub_value(value) == {
        "[redacted]": 1,
        "[redacted] (2)": 2,
        "list": ["a [redacted]", "[redacted]", "[redacted]", 7, True, None],
    }
    assert TOKEN in value


@pytest.mark.parametrize("echo", ECHOES)
def test_a_value_is_scrubbed_of_every_echo(echo):
    assert SHARED.scrub_value([ECHOES[echo](TOKEN)]) == ["[redacted]"]


def test_values_beyond_strict_json_are_scrubbed_too():
    assert SHARED.scrub_value([10**30, f"\ud800{TOKEN}"]) == [10**30, "\ud800[redacted]"]


def test_more_values_make_a_new_redactor():
    first = Redactor(["first-value"])
    both = first.with_values(iter(["second-value"]))
    assert both.scrub(b"first-value second-value") == b"[redacted] [redacted]"
    assert first.scrub(b"second-value") == b"second-value"
    assert both.with_values(["first-value"]) is both


def test_a_secret_of_backslashes_does_not_make_the_search_explode():
    body = b"start" + b"\\" * 200
    assert Redactor(["start" + "\\" * 60 + "end"]).scrub(body) is body
