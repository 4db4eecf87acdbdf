import asyncio
import base64
import dataclasses
import json
import time
from concurrent.futures import ThreadPoolExecutor

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given
from hypothesis import strategies as st

from remit.client.connection import Connection
from remit.errors import Unauthenticated, Unavailable
from remit.identity import jwts, providers
from tests.support.issuer import AUDIENCE, bearing, settings_with
from tests.support.programs import eventually

SOME_KEY = jwt.algorithms.ECAlgorithm.to_jwk(ec.generate_private_key(ec.SECP256R1()).public_key(), as_dict=True)
ODD_JSON = st.sampled_from([None, False, 1, "", "RS256", "EdDSA", "ES512", "\ud800", [], ["b64"], [{}], {}, {"sub": 1}])
P256_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551


def trusting(issuer, *mappings, **more):
    agents = [{"agent": agent, "claims": claims} for agent, claims in mappings or [("support", {"sub": "runner"})]]
    return settings_with(workloads={"ci": {"issuer": issuer.url, "audience": AUDIENCE, "agents": agents} | more})


def with_the_twin_signature(token):
    """Every ECDSA signature has a second form that is just as valid."""
    signed, _, signature = token.rpartition(".")
    raw = base64.urlsafe_b64decode(signature + "==")
    twin = raw[:32] + (P256_ORDER - int.from_bytes(raw[32:])).to_bytes(32)
    return f"{signed}.{base64.urlsafe_b64encode(twin).decode().rstrip('=')}"


def test_a_jwt_is_verified_once_and_then_serves_as_its_agents_token(unstarted, issuer):
    unstarted.write(trusting(issuer))
    world, token = unstarted.start(), issuer.jwt(aud=["other", AUDIENCE])
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: bearing(world, token).status_code, range(8))) == {200}
    assert bearing(world, token, "GET", "/v1/me").json()["agent"] == "support"
    assert bearing(world, token, "GET", "/v1/inbox").status_code == 403
    assert bearing(world, issuer.jwt()).status_code == 200
    assert issuer.times_asked("/keys") == 1
    assert [entry["issuer"] for entry in world.cli_json("token", "list")][:2] == [f"oidc:{issuer.url}"] * 2
    assert bearing(world, token.rpartition(".")[0]).status_code == 401

    issuer.rotate()
    assert bearing(world, issuer.jwt()).status_code == 200

    issuer.answers.clear()
    assert bearing(world.restart(), token).status_code == 200
    assert bearing(world, issuer.jwt()).status_code == 503
    kept = world.log.encode() + b"".join(file.read_bytes() for file in world.state.iterdir() if file.is_file())
    assert token.rpartition(".")[2].encode() not in kept


def test_the_client_follows_a_token_file_as_it_is_replaced(unstarted, issuer, monkeypatch):
    unstarted.write(trusting(issuer, ("support", {"sub": "one"}), ("watcher", {"sub": "two"})))
    world, file = unstarted.start(), unstarted.folder / "token"
    file.write_text(issuer.jwt(sub="one"))
    for name, value in {"REMIT_URL": world.url, "REMIT_TOKEN": "", "REMIT_TOKEN_FILE": str(file)}.items():
        monkeypatch.setenv(name, value)
    connection = Connection.from_environment()
    assert connection.get("/v1/me")["agent"] == "support"
    file.write_text(f"\ufeff{issuer.jwt(sub='two')}\r\n")
    assert connection.get("/v1/me")["agent"] == "watcher"


def test_a_new_mapping_shows_in_the_plan(unstarted, issuer):
    base = unstarted.commit(settings_with())
    shown = unstarted.cli("plan", base, unstarted.commit(trusting(issuer)), check=0)
    assert "workloads" in shown.stdout and "runner" in shown.stdout and not shown.stderr


def test_bad_jwts_are_refused_with_the_reason(unstarted, issuer):
    both = [("support", {"sub": ["runner", "both"]}), ("watcher", {"sub": "both"})]
    unstarted.write(trusting(issuer, *both))
    world, now = unstarted.start(), time.time()
    for token, said in [
        (issuer.jwt(exp=now - 1), "has expired"),
        (issuer.jwt(exp=None), '"exp"'),
        (issuer.jwt(exp=str(int(now + 60))), "no number"),
        (issuer.jwt(exp=float("nan")), "refused"),
        (issuer.jwt(exp=float("inf")), "refused"),
        (issuer.jwt(exp=now + 2 * 86400), "max_lifetime"),
        (issuer.jwt(nbf=now + 300), "not yet valid"),
        (issuer.jwt(nbf=[]), "refused"),
        (issuer.jwt(aud=AUDIENCE + ".evil.example"), "another audience"),
        (issuer.jwt(aud=None), '"aud"'),
        (issuer.jwt(aud=[]), '"aud"'),
        (issuer.jwt(iss=issuer.url + "/"), "not trusted"),
        (issuer.jwt(iss=[issuer.url]), "not trusted"),
        (issuer.jwt(sub="stranger\x1b[2J\0\ud800"), "to no agent"),
        (issuer.jwt(sub="both"), "to several agents"),
        (issuer.jwt(key=ec.generate_private_key(ec.SECP256R1())), "not signed by any key"),
        (issuer.jwt(key=issuer.public["x"], algorithm="HS256"), "must be signed with"),
        (issuer.jwt(algorithm="none"), "must be signed with"),
        ("a.b.c", "well-formed"),
        ("..", "well-formed"),
    ]:
        answer = bearing(world, token)
        assert answer.status_code == 401 and said in answer.json()["message"], (said, answer.text)
    assert world.target.requests == []
    assert issuer.times_asked("/keys") == 2

    brief = issuer.jwt(exp=time.time() + 2, note="\0\ud800")
    assert bearing(world, brief).status_code == 200
    assert "has expired" in eventually(lambda: (answer := bearing(world, brief)).status_code == 401 and answer.text)


@given(st.dictionaries(st.sampled_from(["alg", "kid", "crit", "b64", "typ", "jwk", "zip"]), ODD_JSON), ODD_JSON)
def test_whatever_a_forged_jwt_holds_it_is_refused_with_a_message(header, claims):
    parts = json.dumps({"alg": "ES256"} | header).encode(), json.dumps(claims).encode(), b"s" * 64
    token = ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)
    with pytest.raises(Unauthenticated):
        asyncio.run(jwts.verify(token, "https://issuer.invalid", AUDIENCE, providers.Providers(), keys=[SOME_KEY]))


def test_a_jwt_ends_with_its_mapping_or_by_revocation(unstarted, issuer):
    unstarted.write(trusting(issuer, ("support", {"sub": ["one", "two", "three"]})))
    world = unstarted.start()
    one, two, three = tokens = [issuer.jwt(sub=sub) for sub in ("one", "two", "three")]
    assert [bearing(world, token).status_code for token in tokens] == [200] * 3

    world.cli("token", "revoke", one, check=0)
    assert "revoked" in bearing(world, one).text
    assert "revoked" in bearing(world, with_the_twin_signature(one)).text

    world.apply(trusting(issuer, ("support", {"sub": ["one", "three", "four"]})))
    assert [bearing(world, token).status_code for token in (two, three)] == [401, 200]
    world.apply(trusting(issuer, ("support", {"sub": "three"}), audience="another"))
    assert bearing(world, three).status_code == 401


def test_a_clusters_keys_can_be_in_the_config(unstarted, issuer):
    cluster, account = "https://kubernetes.default.svc.cluster.local", "system:serviceaccount:agents:support"

    def with_keys(*keys):
        mapping = {"agent": "support", "claims": {"sub": account}}
        entry = {"issuer": cluster, "audience": AUDIENCE, "keys": keys, "agents": [mapping]}
        return settings_with(workloads={"cluster": entry})

    def projected():
        return issuer.jwt(iss=cluster, sub=account, aud=[AUDIENCE], **{"kubernetes.io": {"namespace": "agents"}})

    old_key, old = issuer.public, projected()
    issuer.rotate()
    unstarted.write(with_keys({"kty": "unheard-of"}, old_key))
    world, new = unstarted.start(), projected()
    assert [bearing(world, token).status_code for token in (old, new)] == [200, 401]
    world.apply(with_keys(old_key, issuer.public))
    assert [bearing(world, token).status_code for token in (old, new)] == [200, 200]
    world.apply(with_keys(issuer.public))
    assert [bearing(world, token).status_code for token in (old, new)] == [401, 200]
    assert issuer.asked == []


def test_a_withdrawn_key_lapses_and_a_known_one_outlasts_an_outage_for_a_while(issuer, monkeypatch):
    def limit(**limits):
        monkeypatch.setattr(providers, "LIMITS", dataclasses.replace(providers.LIMITS, **limits))

    async def scenario(known):
        old = issuer.jwt()
        await jwts.verify(old, issuer.url, AUDIENCE, known)
        issuer.rotate()
        limit(key_set_seconds=0)
        with pytest.raises(Unauthenticated, match="not signed by any key"):
            await jwts.verify(old, issuer.url, AUDIENCE, known)
        issuer.answers.clear()
        assert (await jwts.verify(issuer.jwt(), issuer.url, AUDIENCE, known)).key == issuer.public
        limit(key_set_outage_seconds=0)
        with pytest.raises(Unavailable, match="503"):
            await jwts.verify(issuer.jwt(), issuer.url, AUDIENCE, known)

    asyncio.run(scenario(providers.Providers()))


@pytest.mark.parametrize(
    ("change", "said"), [({"issuer": "https://other.example"}, "must be exactly"), ({"jwks_uri": "/keys"}, "https://")]
)
def test_a_discovery_document_that_does_not_fit_is_not_used(issuer, change, said):
    issuer.discovery.update(change)
    with pytest.raises(Unavailable, match=said):
        asyncio.run(jwts.verify(issuer.jwt(), issuer.url, AUDIENCE, providers.Providers()))
