"""Checking a JWT: its signature, issuer, audience and times."""

import contextlib
import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass

import jwt

from remit.errors import Unauthenticated
from remit.identity.providers import Json, Providers
from remit.text import visible

# No HMAC: with it, whoever has the issuer's public key could sign.
_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
CLOCK_SKEW_SECONDS = 60
"""How far the issuer's clock may be ahead. Expiry gets no such allowance."""


@dataclass(frozen=True)
class Verified:
    claims: Json
    key: Json
    digest: str
    """Of the signed part, since one signature can be spelled in several ways."""


def unverified_claims(token: str) -> Json:
    """Good only for choosing whose keys to check it with."""
    try:
        jwt.get_unverified_header(token)
        return jwt.decode(token, options={"verify_signature": False})
    except (jwt.PyJWTError, ValueError, RecursionError):
        raise Unauthenticated("this is neither a token of Remit's nor a well-formed JWT; copy it again") from None


async def verify(
    token: str, issuer: str, audience: str, providers: Providers, jwks_url: str | None = None, keys: Sequence[Json] = ()
) -> Verified:
    """Keys come from the config or from the issuer, never from a place that the JWT names."""
    unverified_claims(token)
    if jwt.get_unverified_header(token).get("alg") not in _ALGORITHMS:
        raise Unauthenticated(f"the JWT must be signed with one of {', '.join(_ALGORITHMS)}")
    for again in (False, True):
        for key in keys or await providers.keys(issuer, jwks_url, again=again):
            if claims := _claims_if_signed_by(key, token, issuer, audience):
                return Verified(claims, key, hashlib.sha256(token.rpartition(".")[0].encode()).hexdigest())
    raise Unauthenticated(f"the JWT is not signed by any key of {issuer}")


def _claims_if_signed_by(key: Json, token: str, issuer: str, audience: str) -> Json | None:
    header = jwt.get_unverified_header(token)
    algorithm = header["alg"]
    if key.get("use", "sig") != "sig" or key.get("alg", algorithm) != algorithm:
        return None
    if "kid" in header and key.get("kid", header["kid"]) != header["kid"]:
        return None
    public = None
    with contextlib.suppress(jwt.PyJWTError, ValueError, TypeError, KeyError):  # One odd key must not hide the rest.
        public = jwt.PyJWK(key, algorithm)
    if public is None:
        return None
    try:
        claims = jwt.decode(
            token,
            public,
            [algorithm],
            {"require": ["iss", "sub", "aud", "exp"], "enforce_minimum_key_length": True},
            audience=audience,
            issuer=issuer,
            leeway=CLOCK_SKEW_SECONDS,
        )
        if type(claims["exp"]) not in (int, float):
            raise jwt.DecodeError("`exp` is no number")
        if claims["exp"] <= time.time():
            raise jwt.ExpiredSignatureError
    except (jwt.InvalidSignatureError, jwt.InvalidKeyError):
        return None
    except jwt.ExpiredSignatureError:
        raise Unauthenticated("the JWT has expired; get a new one from its issuer") from None
    except jwt.InvalidAudienceError:
        raise Unauthenticated(f"the JWT is for another audience; ask its issuer for one for '{audience}'") from None
    except (jwt.PyJWTError, TypeError, ValueError, OverflowError) as error:
        raise Unauthenticated(f"the JWT is refused: {visible(str(error)[:200])}") from None
    return claims
