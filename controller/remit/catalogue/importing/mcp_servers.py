"""The `mcpServers` JSON of MCP clients: a plugin and a system for each server.

Such files hold credentials in the clear. A value is taken for one unless it plainly is none.
"""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl

from remit.catalogue.importing.manifest import write_plugin
from remit.catalogue.importing.report import Imported, Inexpressible, Selection
from remit.catalogue.importing.values import as_list, as_map, as_text, prose, snake_case, unused
from remit.catalogue.importing.yamltext import yaml_text
from remit.config.fields import OWN_SYSTEM, check_url
from remit.errors import Invalid

_READ = ("command", "args", "env", "url", "serverUrl", "httpUrl", "headers", "type", "transport", "disabled")
_SECRET_WORDS = r"token|secret|passw(or)?d|passphrase|credential|auth(?!or\b)|bearer|cookie|key(?![a-z])|(?<![a-z])(pat|pass|pwd?|pin|dsn)(?![a-z])"  # noqa: E501
_SECRET_NAME = re.compile(_SECRET_WORDS, re.IGNORECASE)
_SETTING_NAME = re.compile(
    r"(^|[_-])(level|env|mode|region|tz|lang|locale|port|host|timeout|version|toolsets|dir|path|root|accept|encoding)$",
    re.IGNORECASE,
)
_PLAIN_VALUE = re.compile(r"true|false|[01]|https?://[\w.-]+(:\d+)?(/(api|v\d+))*/?", re.IGNORECASE)
_LOGIN_IN_URL = re.compile(r"://[^/\s]*:[^/\s]*@|https?://[^/\s]*@")
_KEY_LIKE = re.compile(
    r"(?<![A-Za-z0-9])(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{20,}|\b(sk|gh[pous]|xox[a-z]|glpat|github_pat)[-_]\w"
    r"|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
)
_ASSIGNED_SECRET = re.compile(rf"({_SECRET_WORDS})[\w-]*\"?\s*[=:]\s*(?!\s|(Bearer )?\$)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _Server:
    name: str
    source: dict[str, Any]
    tags: tuple[str, ...] = ()

    @property
    def labels(self) -> list[str]:
        return [self.name]


def import_mcp_servers(servers: dict[str, Any], name: str, selection: Selection) -> Imported:
    """`name` is the name of a lone server, or else the start of each one's. It may be empty."""
    if not servers:
        raise Invalid("the file lists no MCP server")
    chosen = selection.among([_Server(key, as_map(source)) for key, source in servers.items()])
    report = Imported("an MCP client's list of servers", selected=len(chosen))
    taken = {OWN_SYSTEM}
    for server in chosen:
        joined = snake_case(f"{name} {server.name.lower()}").replace("_", "-")[:58] or "server"
        own = name if name and len(chosen) == 1 else unused(joined, taken, "-")
        taken.add(own)
        try:
            _write(server, own, report)
        except Inexpressible as error:
            report.skip(server.name, error)
    return report


def _write(server: _Server, name: str, report: Imported) -> None:
    source = server.source
    secrets: dict[str, str] = {}
    plugin: dict[str, Any] = {"title": prose(server.name, 80), "protocol": "mcp"}
    system: dict[str, Any] = {"plugin": name}
    if as_text(source.get("command")):
        system["command"] = _command(source)
        if env := _environment(as_map(source.get("env")), secrets):
            system["env"] = env
        if any("$" in word for word in system["command"]):
            report.note(server.name, "variables in the command are passed as they are written, not expanded")
    else:
        system["url"], query = _address(source)
        plugin |= _credential(as_map(source.get("headers")), query, secrets)
    if source.get("disabled") is True:
        system["enabled"] = False
    unread = "headers" if "command" in system else "env"
    for key in [key for key in source if (key not in _READ or key == unread) and source[key]]:
        report.note(server.name, f"`{key}` is left out")
    write_plugin(report, name, plugin)
    report.files[f"systems/{name}.yaml"] = yaml_text(system, f"Imported from {report.format}.")
    report.next_steps += [f"Run `remit secret set {name} {secret}` with {what}" for secret, what in secrets.items()]
    approve = "approve its command in the inbox, " if "command" in system else ""
    report.next_steps.append(f"Commit, {approve}then run `remit plugin discover {name}`")


def _holds_secret(text: str) -> bool:
    return any(pattern.search(text) for pattern in (_LOGIN_IN_URL, _KEY_LIKE, _ASSIGNED_SECRET))


def _is_setting(name: str, value: str) -> bool:
    if not value:
        return True
    if _SECRET_NAME.search(name) or _holds_secret(value) or "{" in value or "$" in value:
        return False
    return bool(_SETTING_NAME.search(name) or _PLAIN_VALUE.fullmatch(value))


def _spelled(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else as_text(value)


def _command(source: dict[str, Any]) -> list[str]:
    words = [as_text(source["command"]), *map(_spelled, as_list(source.get("args")))]
    for index, (before, word) in enumerate(zip(["", *words], words, strict=False)):
        is_flag_value = before.startswith("-") and "=" not in before and not word.startswith(("-", "$"))
        named_secret = is_flag_value and _SECRET_NAME.search(before) and not before.endswith(("file", "path"))
        inline_flag = re.search(rf"(^|\s)--?[\w-]*({_SECRET_WORDS})\s+[^\s$-]", word, re.IGNORECASE)
        if named_secret or inline_flag or _holds_secret(re.sub(r"@sha256:[0-9a-f]{64}$", "", word)):
            place = f"argument {index}" if index else "its command"
            raise Inexpressible(f"{place} looks like a credential, which must not go into git; pass it in `env`")
    return words


def _environment(given: dict[str, Any], secrets: dict[str, str]) -> dict[str, str]:
    env = {}
    for variable, value in given.items():
        if _is_setting(variable, _spelled(value)):
            env[variable] = _spelled(value)
        else:
            secret = unused(snake_case(variable).replace("_", "-")[:58] or "value", {*secrets, "webhook"}, "-")
            secrets[secret] = f"the value of {variable}"
            env[variable] = f"{{{secret}}}"
    return env


def _address(source: dict[str, Any]) -> tuple[str, list[tuple[str, str]]]:
    whole = as_text(source.get("url") or source.get("serverUrl") or source.get("httpUrl"))
    url, _, query = whole.partition("#")[0].partition("?")
    if not url.startswith(("http://", "https://")):
        raise Inexpressible("it has neither a `command` nor an http or https `url`")
    if "sse" in (source.get("type"), source.get("transport")):
        raise Inexpressible("it uses the old SSE transport; give its streamable HTTP address")
    if _LOGIN_IN_URL.search(url) or _KEY_LIKE.search(url.split("/", 3)[-1] if url.count("/") > 2 else ""):
        raise Inexpressible("its URL seems to hold a credential, which must not go into git; pass it in `headers`")
    try:
        return check_url(url), parse_qsl(query)
    except ValueError:
        raise Inexpressible("its URL is not like https://example.com/mcp") from None


def _credential(headers: dict[str, Any], query: list[tuple[str, str]], secrets: dict[str, str]) -> dict[str, Any]:
    given = {name: _spelled(value) for name, value in headers.items()}
    settings = {name: value for name, value in given.items() if _is_setting(name, value)}
    hidden = [("header", name, value) for name, value in given.items() if name not in settings]
    hidden += [("query", name, value) for name, value in query]
    if len(hidden) > 1:
        names = ", ".join(name for _, name, _ in hidden)
        raise Inexpressible(f"a plugin has one credential, and each of {names} may be one; keep one of them")
    keys: dict[str, Any] = {"headers": settings}
    for place, name, value in hidden:
        scheme = re.match(r"(Bearer|Basic|Token) ", value, re.IGNORECASE)
        keys["auth"] = {"type": place, "name": name, "value": f"{scheme[0] if scheme else ''}{{token}}"}
        secrets["token"] = f"the value of {name}" + (f", less '{scheme[0]}'" if scheme else "")
    return keys
