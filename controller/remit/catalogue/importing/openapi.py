"""OpenAPI 3.0 and 3.1, and Swagger 2.0."""

import dataclasses
import re
from collections import Counter
from typing import Any

from remit.catalogue.importing.bodies import add_body
from remit.catalogue.importing.draft import Draft
from remit.catalogue.importing.endpoints import METHODS, Endpoint, endpoints_of, inputs_of
from remit.catalogue.importing.manifest import advise_system, write_plugin
from remit.catalogue.importing.parameters import add_parameters
from remit.catalogue.importing.references import References
from remit.catalogue.importing.report import Imported, Inexpressible, Selection
from remit.catalogue.importing.schemas import Detail, Schemas
from remit.catalogue.importing.security import Security, choose_security
from remit.catalogue.importing.values import action_path, as_map, as_text, prose, sentences
from remit.errors import Invalid, TooLarge
from remit.limits import LIMITS
from remit.text import plural

# From the fullest to the smallest file, each with what it gives up.
_DETAILS = {
    Detail(300, 160, 20): "",
    Detail(160, 60, 20): "descriptions are cut short",
    Detail(120, 0, 20): "parameters have no descriptions",
    Detail(80, 0, 1): "parameters have no descriptions, and what is nested in them is not checked",
}
_CREDENTIAL = re.compile(r"(API|Auth|Authentication) token", re.I)
_WHO_AM_I = re.compile(r".*/(user|me|myself|whoami|self|current_?user|users?/current|auth\.test)(\.json)?/?", re.I)


def import_openapi(document: dict[str, Any], name: str, selection: Selection) -> Imported:
    version = as_text(document.get("swagger", document.get("openapi")))
    if not re.fullmatch(r"[23](\.[\w.-]{1,20})?", version, re.ASCII):
        raise Invalid(f"the version {version[:20]!r} is not read; convert the document to OpenAPI 3 or Swagger 2.0")
    references = References(document)
    start = Imported(f"{'Swagger' if 'swagger' in document else 'OpenAPI'} {version}")
    endpoints = endpoints_of(document, references, start)
    if not endpoints:
        raise Invalid(start.skipped[0].what if start.skipped else "the document has no operations under `paths`")
    chosen = selection.among(endpoints)
    start.selected += len(chosen)
    start.url = Counter(endpoint.server for endpoint in chosen).most_common(1)[0][0]
    if hooks := as_map(document.get("webhooks") or document.get("x-webhooks")):
        start.note("webhooks", f"{plural(len(hooks), 'webhook')} left out; write `webhook` and `events` by hand")
    for detail, given_up in _DETAILS.items():
        report = dataclasses.replace(start, files={}, skipped=[*start.skipped], notes=[*start.notes], next_steps=[])
        _write(document, name, chosen, Schemas(references, detail, report), report)
        size = sum(len(text.encode()) for text in report.files.values())
        if size <= LIMITS.config_file_bytes:
            if given_up:
                report.note("size", f"to fit a config file, {given_up}; choose fewer operations to keep more")
            return report
    raise TooLarge(
        f"{plural(len(chosen), 'operation')} take {size:,} bytes at the least, and for a config file "
        f"{LIMITS.describe('config_file_bytes')}; choose fewer with --tag or --only"
    )


def _write(document: dict[str, Any], name: str, chosen: list[Endpoint], schemas: Schemas, report: Imported) -> None:
    security = choose_security(document, chosen, schemas, report)
    actions = {}
    for endpoint in chosen:
        schemas.where = str(endpoint)
        try:
            if endpoint.server != report.url:
                raise Inexpressible(f"it is at another address, {endpoint.server}; import it as a plugin of its own")
            actions[endpoint.name] = _action(endpoint, document, schemas, security)
        except Inexpressible as error:
            report.skip(str(endpoint), error)
    probes = [
        key
        for key, action in actions.items()
        if action["method"] == "GET" and "required" not in action and "{" not in action["path"]
        if _WHO_AM_I.fullmatch(action["path"])
    ]
    info = as_map(document.get("info"))
    plugin = {
        "title": prose(info.get("title"), 80),
        "description": prose(info.get("summary") or info.get("description"), 300),
        "auth": security.auth,
        "probe": min(probes, key=lambda key: len(actions[key]["path"]), default=""),
        "actions": actions,
        "defs": schemas.definitions(),
    }
    write_plugin(report, name, plugin)
    advise_system(report, name, security.auth, security.token_url)


def _action(endpoint: Endpoint, document: dict[str, Any], schemas: Schemas, security: Security) -> dict[str, Any]:
    if endpoint.method.lower() not in METHODS:
        raise Inexpressible(f"a plugin cannot send {endpoint.method}")
    draft = Draft(endpoint.method, action_path(endpoint.path))
    parameters, body = inputs_of(endpoint, document, schemas.references)
    add_parameters(draft, parameters, schemas, security.credentials)
    add_body(draft, body, schemas)
    token = draft.params.get("token", {})
    if security.auth and _CREDENTIAL.match(token.get("description", "")) and token["in"] != "path":
        draft.remove("token")
        schemas.note("the parameter 'token' is left out, since Remit adds the credential")
    operation, characters = endpoint.operation, schemas.detail.action_characters
    if operation.get("callbacks"):
        schemas.note("its callbacks are left out")
    summary = prose(operation.get("summary"), characters)
    more = prose(operation.get("description"), max(0, characters - len(summary)) if len(summary) < 100 else 0)
    parts = [more] if more.lower().startswith(summary.lower().rstrip(".")) else [summary, more]
    return draft.entry(sentences("Deprecated." if operation.get("deprecated") is True else "", *parts))
