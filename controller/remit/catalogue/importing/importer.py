"""Tell which format a file has, import it, and prove that the result loads."""

import json
import re
from typing import Any

from remit.catalogue.importing.covey import import_covey
from remit.catalogue.importing.mcp_servers import import_mcp_servers
from remit.catalogue.importing.openapi import import_openapi
from remit.catalogue.importing.report import Imported, Selection
from remit.catalogue.importing.values import as_map
from remit.config.fields import NAME, OWN_SYSTEM
from remit.config.loading import load_config
from remit.config.yamlfile import YamlError, read_yaml
from remit.errors import Invalid

_SMALLEST_REPOSITORY = {"remit.yaml": b"version: 1\noperators: {someone: admin}\n"}


def import_document(data: bytes, name: str = "", selection: Selection | None = None) -> Imported:
    """The files for a plugin called `name`, and all that they leave out. Only MCP servers bring their own names."""
    if name and (not NAME.fullmatch(name) or name == OWN_SYSTEM):
        raise Invalid(f"{name!r} cannot be a name; use up to 63 lower-case letters, digits and -, but not 'remit'")
    report = _imported(as_map(_parsed(data)), name, selection or Selection())
    if not report.expressed:
        raise Invalid(f"nothing can be imported: {report.skipped[0].where}: {report.skipped[0].what}")
    report.notes = list(dict.fromkeys(report.notes))
    _, problems = load_config(_SMALLEST_REPOSITORY | {path: text.encode() for path, text in report.files.items()})
    for problem in problems:
        if not problem.warning:
            raise Invalid(f"the result would not be a valid {problem.file}: {problem.message}")
    return report


def _imported(document: dict[str, Any], name: str, selection: Selection) -> Imported:
    if "openapi" in document or "swagger" in document:
        importer = import_openapi
    elif "actions" in document and "name" in document:
        importer = import_covey
    elif "mcpServers" in document or isinstance(document.get("servers"), dict):
        return import_mcp_servers(as_map(document.get("mcpServers", document.get("servers"))), name, selection)
    else:
        raise Invalid(
            "this is not OpenAPI, Swagger 2.0, a Covey manifest or a list of MCP servers: "
            "it has no key `openapi`, `swagger` or `mcpServers`, nor `name` with `actions`"
        )
    if not name:
        raise Invalid("give the plugin's name with --name")
    return importer(document, name, selection)


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(data, strict=False)
    except RecursionError:
        raise Invalid("the document is nested too deeply") from None
    except ValueError as error:
        json_fault = error
    try:
        return read_yaml(data).value
    except YamlError as error:
        if re.match(rb"(\xef\xbb\xbf)?\s*\{", data):
            raise Invalid(f"this is not valid JSON: {json_fault}") from None
        raise Invalid(f"line {error.line}: {error}") from None
