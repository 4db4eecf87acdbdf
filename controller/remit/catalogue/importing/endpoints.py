"""The operations of an OpenAPI or Swagger document, all in the terms of OpenAPI 3."""

import re
from dataclasses import dataclass
from typing import Any

from remit.catalogue.importing.references import References
from remit.catalogue.importing.report import Imported, Inexpressible
from remit.catalogue.importing.values import as_list, as_map, as_text, as_texts, snake_case, unused

METHODS = ("get", "head", "post", "put", "patch", "delete", "options")
_OTHER_METHODS = ("trace", "query", "connect")
_STYLES = {"csv": "form", "multi": "form", "ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}


@dataclass(frozen=True, slots=True)
class Endpoint:
    name: str
    method: str
    path: str
    operation: dict[str, Any]
    shared_parameters: list[Any]
    server: str

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def tags(self) -> list[str]:
        return as_texts(self.operation.get("tags"))

    @property
    def labels(self) -> list[str]:
        return [self.name, as_text(self.operation.get("operationId")), self.path, str(self)]


def endpoints_of(document: dict[str, Any], references: References, report: Imported) -> list[Endpoint]:
    """Names are settled among all operations, so that a selection does not change them."""
    endpoints: dict[str, Endpoint] = {}
    for path, node in (as_map(document.get("paths")) | as_map(document.get("x-ms-paths"))).items():
        if path.startswith("x-"):
            continue
        try:
            item = references.followed(node)
        except Inexpressible as error:
            report.selected += 1
            report.skip(path, error)
            continue
        for method, operation in item.items():
            if method.lower() in METHODS + _OTHER_METHODS:
                operation = as_map(operation)
                wanted = snake_case(as_text(operation.get("operationId"))) or snake_case(
                    f"{method.lower()} {path.replace('{', 'by {')}"
                )
                name = unused(wanted, endpoints)
                server = _server(document, as_list(operation.get("servers")) or as_list(item.get("servers")))
                shared = as_list(item.get("parameters"))
                endpoints[name] = Endpoint(name, method.upper(), path, operation, shared, server)
    return list(endpoints.values())


def _server(document: dict[str, Any], own: list[Any]) -> str:
    if "swagger" in document:
        scheme = "http" if as_texts(document.get("schemes")) == ["http"] else "https"
        host = as_text(document.get("host"))
        return f"{f'{scheme}://{host}' if host else ''}{as_text(document.get('basePath'))}".rstrip("/")
    common = [_address(server) for server in as_list(document.get("servers"))] or [""]
    addresses = [_address(server) for server in own]
    return addresses[0] if addresses and not set(addresses) & set(common) else common[0]


def _address(server: object) -> str:
    variables = as_map(as_map(server).get("variables"))

    def default(variable: re.Match[str]) -> str:
        return as_text(as_map(variables.get(variable[1])).get("default")) or variable[0]

    return re.sub(r"\{([^{}]*)\}", default, as_text(as_map(server).get("url"))).rstrip("/")


def inputs_of(
    endpoint: Endpoint, document: dict[str, Any], references: References
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Its parameters and its request body."""
    if "$ref" in endpoint.operation:
        raise Inexpressible("the operation is a $ref; bundle the document into one file")
    declared = map(references.followed, endpoint.shared_parameters + as_list(endpoint.operation.get("parameters")))
    parameters = list({(as_text(each.get("in")), as_text(each.get("name"))): each for each in declared}.values())
    parameters = [each if each.keys() & {"schema", "content"} else _with_schema(each) for each in parameters]
    in_body = [each for each in parameters if each.get("in") in ("body", "formData")]
    others = [each for each in parameters if each.get("in") not in ("body", "formData")]
    if not in_body:
        return others, references.followed(endpoint.operation.get("requestBody"))
    return others, _swagger_body(in_body, as_texts(endpoint.operation.get("consumes", document.get("consumes"))))


def _with_schema(parameter: dict[str, Any]) -> dict[str, Any]:
    """Swagger 2.0 writes a schema's keywords on the parameter itself."""
    listing = as_text(parameter.get("collectionFormat")) or "csv"
    style = {"style": _STYLES.get(listing, "form"), "explode": listing == "multi"}
    return parameter | {"schema": parameter} | (style if parameter.get("type") == "array" else {})


def _swagger_body(parameters: list[dict[str, Any]], consumes: list[str]) -> dict[str, Any]:
    for whole in parameters:
        if whole["in"] == "body":
            return whole | {"content": {media: {"schema": whole.get("schema")} for media in consumes or ["*/*"]}}
    fields = {as_text(each.get("name")): each for each in parameters}
    has_file = any(each.get("type") == "file" for each in parameters)
    multipart = has_file or consumes == ["multipart/form-data"]
    schema = {
        "properties": {name: each.get("schema") for name, each in fields.items()},
        "required": [name for name, each in fields.items() if each.get("required") is True],
    }
    media = "multipart/form-data" if multipart else "application/x-www-form-urlencoded"
    return {"required": True, "content": {media: {"schema": schema, "encoding": fields}}}
