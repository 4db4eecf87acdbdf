import base64
import hmac
import random

import pytest

from remit.config.plugins import Webhook
from remit.errors import Unauthenticated
from remit.events.signatures import verify

NOW = 1_800_000_000
KEY = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
BODY = '{ "text" :"\\u001B 🎉",\n\t"n":1.0 }'.encode()


def mac(message, algorithm="sha256", key=None):
    return hmac.digest(key or KEY.encode(), message, algorithm)


def standard(body, at):
    signature = mac(f"msg_1.{at}.".encode() + body, key=base64.b64decode(KEY[6:]))
    signatures = f"v1,AAAA v1,{base64.b64encode(signature).decode()}"
    return {"webhook-id": "msg_1", "webhook-timestamp": str(at), "webhook-signature": signatures}


SENDERS = {
    "github": lambda body, at: {"x-hub-signature-256": f"sha256={mac(body).hex()}"},
    "gitea": lambda body, at: {"x-gitea-signature": mac(body).hex()},
    "zammad": lambda body, at: {"x-hub-signature": f"sha1={mac(body, 'sha1').hex()}"},
    "hmac-sha1": lambda body, at: {"x-hub-signature": mac(body, "sha1").hex()},
    "hmac-sha256": lambda body, at: {"x-hub-signature": base64.b64encode(mac(body)).decode()},
    "slack": lambda body, at: {
        "x-slack-request-timestamp": str(at),
        "x-slack-signature": f"v0={mac(f'v0:{at}:'.encode() + body).hex()}",
    },
    "stripe": lambda body, at: {"stripe-signature": f"t={at},v1=00,v1={mac(f'{at}.'.encode() + body).hex()},v0=1"},
    "standard": standard,
    "gitlab": standard,
}


def accepts(scheme, headers, body=BODY, key=KEY, now=NOW):
    try:
        verify(Webhook(signature=scheme), key, headers, body, now)
    except Unauthenticated:
        return False
    return True


def test_the_vendors_own_examples_verify():
    github = {"x-hub-signature-256": "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"}
    assert accepts("github", github, b"Hello, World!", "It's a Secret to Everybody")
    headers = {
        "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
        "webhook-timestamp": "1614265330",
        "webhook-signature": "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
    }
    delivery = verify(Webhook(signature="standard"), KEY, headers, b'{"test": 2432232314}', 1614265330)
    assert delivery == "msg_p5jXN8AQM9LWM0D4loKWxJek"


@pytest.mark.parametrize("scheme", SENDERS)
def test_only_the_signed_bytes_under_the_right_key_pass(scheme):
    headers = SENDERS[scheme](BODY, NOW)
    assert accepts(scheme, headers)
    assert not accepts(scheme, headers, key="whsec_" + "A" * 32)
    for place in range(len(BODY)):
        assert not accepts(scheme, headers, BODY[:place] + bytes([BODY[place] ^ 1]) + BODY[place + 1 :])
    chance = random.Random(scheme)
    for name in headers:
        assert not accepts(scheme, {other: value for other, value in headers.items() if other != name})
        for _ in range(50):
            garbage = "".join(chance.choices("tv01=, .é\udcff²", k=chance.randrange(12)))
            assert not accepts(scheme, headers | {name: garbage})


@pytest.mark.parametrize("scheme", ["slack", "stripe", "standard", "gitlab"])
def test_a_signed_time_must_be_near(scheme):
    for skew, near in ((-290, True), (290, True), (-310, False), (310, False)):
        assert accepts(scheme, SENDERS[scheme](BODY, NOW + skew)) is near


def test_gitlabs_secret_token_is_compared_whole():
    assert accepts("gitlab", {"x-gitlab-token": KEY, "webhook-id": "1"})
    assert not accepts("gitlab", {"x-gitlab-token": KEY[:-1]})


def test_a_key_that_decodes_to_nothing_verifies_nothing():
    signature = base64.b64encode(hmac.digest(b"", f"msg_1.{NOW}.".encode() + BODY, "sha256")).decode()
    assert not accepts("standard", standard(BODY, NOW) | {"webhook-signature": f"v1,{signature}"}, key="whsec_!!")
