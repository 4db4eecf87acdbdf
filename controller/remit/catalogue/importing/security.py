"""The one `auth` of a plugin, chosen from a document's security schemes."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from remit.catalogue.importing.endpoints import Endpoint
from remit.catalogue.importing.report import Imported
from remit.catalogue.importing.schemas import Schemas
from remit.catalogue.importing.values import as_list, as_map, as_text, as_texts
from remit.config.plugins import FRAMING_HEADERS, HEADER_NAME
from remit.text import plural

_BEARER = {"type": "header", "name": "Authorization", "value": "Bearer {token}"}
_PREFIX = re.compile(r"""\b(Bearer)\b|["'`]([Tt]oken) ?["'`]|\b(Token|ApiKey|SSWS|Bot) [<{\[]""")
_CHOOSE = 'if the API needs one, add `auth: {type: header, value: "Bearer {token}"}` or the like'


@dataclass(slots=True)
class Security:
    auth: dict[str, Any] = field(default_factory=dict)
    token_url: str = ""
    credentials: set[tuple[str, str]] = field(default_factory=set)
    """The place and lower-case name of every key that the document knows."""


def choose_security(document: dict[str, Any], chosen: list[Endpoint], schemas: Schemas, report: Imported) -> Security:
    declared = as_map(document.get("securityDefinitions")) | as_map(
        as_map(document.get("components")).get("securitySchemes")
    )
    schemes = {name: schemas.resolved(scheme) for name, scheme in declared.items()}
    usable = {name: security for name, scheme in schemes.items() if (security := _translated(scheme))}
    if not usable:
        problem = "none of its security schemes can be expressed" if schemes else "the document names no credential"
        report.note("auth", f"{problem}; {_CHOOSE}")
        return Security()
    needs = [
        [as_map(way) for way in as_list(endpoint.operation.get("security", document.get("security")))]
        for endpoint in chosen
    ]
    uses = Counter(name for ways in needs for name in {name for way in ways for name in way})
    best = min(usable, key=lambda name: (-uses[name], _rank(usable[name].auth)))
    if others := [name for name in schemes if name != best]:
        report.note("auth", f"a plugin has one credential: it uses '{best}', not {', '.join(map(repr, others))}")
    if unmet := sum(bool(ways) and not any(way.keys() <= {best} for way in ways) for ways in needs):
        report.note("auth", f"{plural(unmet, 'operation')} may be refused with '{best}' alone")
    security = usable[best]
    if security.auth["type"] == "oauth2":
        scopes = {scope for ways in needs for way in ways for scope in as_texts(way.get(best))}
        security.auth |= {"scopes": sorted(scopes)} if scopes else {}
    keys = [scheme for scheme in schemes.values() if scheme.get("type") == "apiKey"]
    security.credentials = {(as_text(key.get("in")), as_text(key.get("name")).lower()) for key in keys}
    if security.auth["type"] == "header":
        security.credentials.add(("header", security.auth["name"].lower()))
    return security


def _rank(auth: dict[str, Any]) -> int:
    if auth.get("name", "").lower() == "authorization":
        return 0
    return ["header", "oauth2", "basic", "query"].index(auth["type"]) + 1


def _translated(scheme: dict[str, Any]) -> Security | None:
    kind = as_text(scheme.get("scheme") if scheme.get("type") == "http" else scheme.get("type")).lower()
    name = as_text(scheme.get("name"))
    if kind == "basic":
        return Security({"type": "basic"})
    if kind == "oauth2":
        flow = scheme if scheme.get("flow") == "application" else as_map(scheme.get("flows")).get("clientCredentials")
        if token_url := as_text(as_map(flow).get("tokenUrl")):
            return Security({"type": "oauth2", "grant": "client_credentials"}, token_url)
    if kind in ("bearer", "oauth2", "openidconnect"):
        return Security(dict(_BEARER))
    if kind == "apikey" and scheme.get("in") == "query" and name:
        return Security({"type": "query", "name": name, "value": "{token}"})
    if kind != "apikey" or not HEADER_NAME.fullmatch(name) or name.lower() in FRAMING_HEADERS:
        return None
    if scheme.get("in") == "cookie":
        return Security({"type": "header", "name": "Cookie", "value": f"{name}={{token}}"})
    if scheme.get("x-amazon-apigateway-authtype") == "awsSigv4":
        return None
    # Only prose says what comes before the key in an Authorization header.
    prefix = _PREFIX.search(as_text(scheme.get("description"))) if name.lower() == "authorization" else None
    value = f"{prefix[prefix.lastindex or 0]} {{token}}" if prefix else "{token}"
    return Security({"type": "header", "name": name, "value": value})
