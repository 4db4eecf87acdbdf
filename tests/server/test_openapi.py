"""Every operation is driven from the description alone, so a new route is covered as soon as it is declared."""

import json
from urllib.parse import quote

import jsonschema_rs
from openapi_spec_validator import validate

from remit.server.app import declared_routes

ODD_TEXT = ["", "\0", "\ud800", "é😀\u202e", "../..", "%zz{}*", "-1", "1e999", "9" * 30, "x" * 2000, "a.b.c", "'\r\n--"]
ODD_VALUES = [*ODD_TEXT, None, True, -1, 2**63, 1e308, [], [None], {}, {"": [1]}, {"\0": "\0"}, {"..": "x"}]
ODD_BODIES = [b"", b"{", b"[]", b"null", b"\xff\xfe", b'{"a":1,"a":2}', b"[" * 5000, b'{"unknown":1}', b'{"a":NaN}']


def ordinary(name, schema, known):
    """A value that gets past the checks, so that the odd one beside it reaches the route's own code."""
    schema = schema.get("anyOf", [schema])[0]
    choices = schema.get("enum") or schema.get("examples") or ([schema["const"]] if "const" in schema else [])
    by_type = {"integer": 1, "number": 1, "boolean": False, "object": {}, "array": []}
    return choices[0] if choices else by_type.get(str(schema.get("type")), known.get(name, "abcdef1"))


def requests_for(path, operation, components, known):
    """An address and a body: all ordinary, then with each input odd in turn, then with odd bodies."""
    body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
    body = components.get(body.get("$ref", "").rpartition("/")[2], body)
    inputs = [(p["in"], p["name"], p["schema"], p.get("required")) for p in operation["parameters"]]
    needed = [*body.get("required", []), "id", "method"]
    inputs += [("body", name, schema, name in needed) for name, schema in body.get("properties", {}).items()]
    usual = {(place, name): ordinary(name, schema, known) for place, name, schema, required in inputs if required}

    def request(values):
        def escaped(place):
            return {n: quote(str(v), safe="", errors="surrogatepass") for (p, n), v in values.items() if p == place}

        query = "&".join(f"{name}={value}" for name, value in escaped("query").items())
        fields = {name: value for (place, name), value in values.items() if place == "body"}
        return f"{path.format(**escaped('path'))}?{query}", json.dumps(fields).encode() if body else b""

    yield request(usual)
    for place, name, _, _ in inputs:
        # A long wait is what `wait` asks for, and an empty segment is another route.
        for odd in {"body": ODD_VALUES, "query": ODD_TEXT, "path": ODD_TEXT[1:]}.get(place, []):
            if name != "wait" or odd not in (True, 2**63, 1e308, "9" * 30):
                yield request(usual | {(place, name): odd})
    if "requestBody" in operation:
        yield from ((request(usual)[0], odd) for odd in ODD_BODIES)


def test_the_description_is_valid_and_every_route_keeps_to_it_under_odd_input(unstarted):
    world = unstarted
    world.write({path.relative_to(world.repo): None for path in world.repo.glob("agents/doctor.*")})
    world.start()
    description = world.api("GET", "/openapi.json", who=None).json()
    validate(description)
    operations = [(m.upper(), p, o) for p, item in description["paths"].items() for m, o in item.items()]
    calls = {("POST", "/mcp"), ("POST", "/v1/actions/{action}")}
    assert {entry[:2] for entry in operations} == {(route.method, route.path) for route in declared_routes()} | calls

    approval = world.call("helpdesk.refund", {"id": 1, "amount": 500})["approval"]
    known = {"agent": "support", "name": "support", "system": "helpdesk", "action": "helpdesk.get_ticket"}
    known |= {"item": approval, "approval": approval}
    components, faults = description["components"]["schemas"], []
    for method, path, operation in operations:
        schemes = [name for requirement in operation["security"] for name in requirement]
        who = "ada" if "operator" in schemes else "support" if schemes else None
        requests = list(requests_for(path, operation, components, known))
        if schemes:
            assert world.api(method, requests[0][0], who=None).status_code == 401, path
        if len(schemes) == 1:
            assert world.api(method, requests[0][0], who="support" if who == "ada" else "ada").status_code == 403, path
        for address, body in requests:
            answer = world.api(method, address, who=who, content=body)
            declared = operation["responses"].get(str(answer.status_code), operation["responses"]["default"])
            schema = declared.get("content", {}).get("application/json", {}).get("schema", {})
            schema = components.get(schema.get("$ref", "").rpartition("/")[2], schema)
            is_json = answer.headers.get("Content-Type", "").startswith("application/json")
            if answer.status_code == 500 or (is_json and not jsonschema_rs.is_valid(schema, answer.json())):
                faults.append(f"{method} {address[:100]} {body[:100]}: {answer.status_code} {answer.text[:100]}")
    assert not faults, "\n".join(faults)
