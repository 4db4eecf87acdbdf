import copy
import json
import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remit.catalogue.importing import openapi
from remit.catalogue.importing.importer import import_document
from remit.catalogue.importing.report import Selection
from remit.catalogue.importing.yamltext import yaml_text
from remit.config.actions import Operation
from remit.config.plugins import PluginFile
from remit.config.yamlfile import read_yaml
from remit.errors import Invalid, RemitError, TooLarge
from remit.targets.requests import build_request

TEXT = {"type": "string"}
TEXTS = {"type": "array", "items": TEXT}
NODE = {"$ref": "#/components/schemas/Node"}


def body(schema, media="application/json"):
    return {"requestBody": {"required": True, "content": {media: {"schema": schema}}}}


def parameter(name, place, schema=TEXT, **more):
    return {"name": name, "in": place, "schema": schema, **more}


DOCUMENT = {
    "openapi": "3.0.3",
    "info": {"title": "Trees", "description": "See [the guide](https://docs.example.com)."},
    "servers": [{"url": "https://{zone}.example.com/v1", "variables": {"zone": {"default": "eu"}}}],
    "security": [{"key": []}],
    "components": {
        "securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}},
        "schemas": {
            "Node": {
                "type": "object",
                "required": ["id", "name"],
                "properties": {
                    "id": {"type": "integer", "readOnly": True},
                    "name": TEXT,
                    "open": {"type": "boolean", "default": True},
                    "size": {"type": "number", "minimum": 0, "exclusiveMinimum": True, "nullable": True},
                    "parent": NODE,
                },
            }
        },
    },
    "paths": {
        "/me": {"get": {"tags": ["people"]}},
        "/nodes": {
            "get": {
                "operationId": "listNodes",
                "tags": ["nodes"],
                "parameters": [
                    parameter("ids[]", "query", TEXTS),
                    parameter("fields", "query", TEXTS, explode=False),
                    parameter("page", "query", {"type": "object", "properties": {"limit": {"type": "integer"}}}),
                    parameter("X-Key", "header"),
                    parameter("theme", "cookie"),
                ],
            },
            "post": {"operationId": "nodes/create", "tags": ["nodes"], **body(NODE)},
        },
        "/nodes/{name}": {
            "parameters": [parameter("name", "path")],
            "patch": {"operationId": "rename", "parameters": [parameter("name", "query")], **body(NODE)},
            "put": {"operationId": "rename", "parameters": [parameter("dry", "query")], **body(TEXTS)},
            "delete": {
                "operationId": "prune",
                **body({"allOf": [{"properties": {"why": TEXT}}, {"required": ["why"]}]}),
            },
            "trace": {},
        },
        "/files": {
            "put": {"operationId": "store", **body({"type": "string", "format": "binary"}, "image/png")},
            "post": {"servers": [{"url": "https://uploads.example.com"}]},
            "get": {"parameters": [parameter("session", "cookie", required=True)]},
            "head": {"parameters": [{"$ref": "common.yaml#/Page"}]},
        },
    },
}
SWAGGER = {
    "swagger": "2.0",
    "basePath": "/api",
    "securityDefinitions": {"app": {"type": "oauth2", "flow": "application", "tokenUrl": "https://id.example.com/t"}},
    "paths": {
        "/notes": {
            "get": {"parameters": [{"name": "tag", "in": "query", **TEXTS, "collectionFormat": "pipes"}]},
            "put": {"parameters": [{"name": "text", "in": "formData", "type": "string", "required": True}]},
            "post": {"parameters": [{"name": "scan", "in": "formData", "type": "file"}]},
        }
    },
}


def imported(document=DOCUMENT, **selection):
    return import_document(json.dumps(document).encode(), "trees", Selection(**selection))


def plugin_of(report):
    return PluginFile.model_validate(read_yaml(report.files["plugins/trees.yaml"].encode()).value)


def request(action, params, document=DOCUMENT):
    plugin = plugin_of(imported(document))
    operation = Operation(action, plugin.actions[action], plugin)
    return build_request(operation, operation.checked(params))


def posting(schema, **schemas):
    return {"openapi": "3.1.0", "paths": {"/a": {"post": body(schema)}}, "components": {"schemas": schemas}}


def test_a_circular_reference_gives_a_finite_schema_that_checks_every_level():
    tree = {"name": "a", "parent": {"name": "b", "parent": {"name": "c"}}}
    assert json.loads(request("nodes_create", tree).body) == tree
    with pytest.raises(Invalid, match=r"parent\.parent\.name"):
        request("nodes_create", {"name": "a", "parent": {"name": "b", "parent": {"name": 3}}})


def test_a_default_is_described_and_never_sent():
    assert json.loads(request("nodes_create", {"name": "a"}).body) == {"name": "a"}
    assert plugin_of(imported()).actions["nodes_create"].params["open"]["description"] == "Default: true."


def test_openapi_3_0_keywords_keep_their_meaning():
    assert json.loads(request("nodes_create", {"name": "a", "size": None}).body)["size"] is None
    for wrong in ({"size": 0}, {"id": 1}):
        with pytest.raises(Invalid):
            request("nodes_create", {"name": "a"} | wrong)


def test_one_name_in_three_places_gives_three_parameters():
    sent = request("rename", {"name": "p", "query_name": "q", "body_name": "b"})
    assert (sent.path, json.loads(sent.body)) == ("/nodes/p?name=q", {"name": "b"})


def test_an_array_body_is_sent_as_an_array():
    sent = request("rename_2", {"name": "p", "dry": "1", "items": ["x", "y"]})
    assert (sent.path, json.loads(sent.body)) == ("/nodes/p?dry=1", ["x", "y"])


def test_a_delete_can_have_a_body():
    assert json.loads(request("prune", {"name": "p", "why": "old"}).body) == {"why": "old"}


def test_query_styles_are_kept():
    sent = request("list_nodes", {"ids": ["1", "2"], "fields": ["a", "b"], "limit": 5})
    assert sent.path == "/nodes?ids%5B%5D=1&ids%5B%5D=2&fields=a%2Cb&limit=5"


def test_a_binary_body_is_given_in_base64():
    sent = request("store", {"content": "AAH/"})
    assert (sent.body, sent.headers["Content-Type"]) == (b"\x00\x01\xff", "image/png")


def test_a_choice_of_objects_takes_the_fields_of_each():
    cat = {"properties": {"kind": {"const": "cat"}, "lives": {"type": "integer"}}, "required": ["kind", "lives"]}
    dog = {"properties": {"kind": {"const": "dog"}}, "required": ["kind"]}
    document = posting({"oneOf": [cat, dog]})
    assert json.loads(request("post_a", {"kind": "dog"}, document).body) == {"kind": "dog"}
    with pytest.raises(Invalid):
        request("post_a", {"kind": "fish"}, document)


def test_a_parent_that_lists_its_own_children_ends():
    pet, cat = ({"$ref": f"#/components/schemas/{name}"} for name in ("Pet", "Cat"))
    schemas = {"Pet": {"oneOf": [cat]}, "Cat": {"allOf": [pet, {"properties": {"friend": pet}}]}}
    assert json.loads(request("post_a", {"friend": {}}, posting(pet, **schemas)).body) == {"friend": {}}


def test_a_free_form_body_is_one_parameter():
    assert json.loads(request("post_a", {"body": {"x": [1]}}, posting({"type": "object"})).body) == {"x": [1]}


def test_swagger_lists_forms_and_files():
    assert request("get_notes", {"tag": ["a", "b"]}, SWAGGER).path == "/notes?tag=a%7Cb"
    assert request("put_notes", {"text": "a b"}, SWAGGER).body == b"text=a+b"
    assert b"\r\n\r\n\x00\x01\xff\r\n" in request("post_notes", {"scan": "AAH/"}, SWAGGER).body


def test_what_cannot_be_expressed_is_listed():
    report = imported()
    assert [each.where for each in report.skipped] == [
        "TRACE /nodes/{name}",
        "POST /files",
        "GET /files",
        "HEAD /files",
    ]
    assert (report.selected, report.expressed) == (11, len(plugin_of(report).actions))
    assert any("theme" in note.what and note.where == "GET /nodes" for note in report.notes)


@pytest.mark.parametrize(("document", "address"), [(DOCUMENT, "eu.example.com/v1"), (SWAGGER, "id.example.com/t")])
def test_addresses_are_advice_and_never_in_the_plugin(document, address):
    report = imported(document)
    assert f"https://{address}" in report.next_steps[0]
    assert "example.com" not in report.files["plugins/trees.yaml"]


def test_the_credential_is_remits_to_add():
    plugin = plugin_of(imported())
    assert (plugin.auth.name, plugin.auth.value, plugin.probe) == ("X-Key", "{token}", "get_me")
    assert "X-Key" not in plugin.actions["list_nodes"].params
    assert plugin_of(imported(SWAGGER)).auth.type == "oauth2"


@pytest.mark.parametrize(
    ("selection", "names"),
    [
        ({"tags": ["Nodes"]}, ["list_nodes", "nodes_create"]),
        ({"tags": ["nodes"], "exclude": ["POST *"]}, ["list_nodes"]),
        ({"only": ["PUT /nodes/*", "listNodes"]}, ["list_nodes", "rename_2"]),
    ],
)
def test_operations_are_chosen_by_tag_or_pattern(selection, names):
    assert list(plugin_of(imported(**selection)).actions) == names


def test_an_agent_sets_neither_the_token_nor_the_method():
    override = parameter("X-HTTP-Method-Override", "header", TEXT | {"default": "GET"}, required=True)
    token = parameter("token", "query", required=True, description="Authentication token.")
    action = plugin_of(imported(DOCUMENT | {"paths": {"/a": {"post": {"parameters": [override, token]}}}})).actions
    assert (action["post_a"].params, action["post_a"].headers) == ({}, {"X-HTTP-Method-Override": "GET"})


def test_a_misspelt_tag_is_refused():
    with pytest.raises(Invalid, match="did you mean 'nodes'"):
        imported(tags=["node"])


def test_a_large_document_gives_up_detail_to_fit_and_says_so(monkeypatch):
    document = posting({"properties": {f"field{n}": TEXT | {"description": "Long words. " * 12} for n in range(50)}})
    monkeypatch.setattr(openapi, "LIMITS", replace(openapi.LIMITS, config_file_bytes=3000))
    report = imported(document)
    assert len(report.files["plugins/trees.yaml"]) <= 3000
    assert "size" in [note.where for note in report.notes]
    monkeypatch.setattr(openapi, "LIMITS", replace(openapi.LIMITS, config_file_bytes=300))
    with pytest.raises(TooLarge, match="--tag"):
        imported(document)


@pytest.mark.parametrize("saved", [lambda text: text, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize("text", [json.dumps(DOCUMENT, indent=1), yaml_text(DOCUMENT, "Trees")], ids=["json", "yaml"])
def test_json_and_yaml_read_the_same_however_saved(text, saved):
    assert import_document(saved(text).encode(), "trees").files == imported().files


@pytest.mark.parametrize("data", [b"", b"[]", b"{", b"\xff\x00", b"a: [", b"[" * 100_000, b'{"openapi": "3.0.0"}'])
def test_other_files_are_refused(data):
    with pytest.raises(Invalid):
        import_document(data, "trees")


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()


@given(
    st.recursive(
        SCALARS,
        lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=9).filter(lambda key: key != "<<"), inner),
    )
)
def test_written_yaml_reads_back_the_same(value):
    document = {"actions": {"a": {"params": value}}, "other": [value, "pad " * 40]}
    assert read_yaml(yaml_text(document, "Test").encode()).value == document


ODD = [None, True, -1, 1e400, 2**70, "", "{", "a b\n\x00\ud800", "#/paths", "../x", "<<", [], [[]], [{}], {}, NODE]
ODD += [{"$ref": "#"}, {"$ref": ["x"]}, {"type": ["object", {}]}, {"allOf": [NODE]}, "query", "path", "body", "array"]
KEYS = ["$ref", "type", "enum", "items", "required", "in", "name", "style", "pattern", "oneOf", "<<", "/{a}{", "é\n"]


def damaged(document, chance):
    document = copy.deepcopy(document)
    for _ in range(chance.randint(1, 6)):
        containers = [document]
        for container in containers:
            inner = container.values() if isinstance(container, dict) else container
            containers += [item for item in inner if isinstance(item, dict | list)]
        victim, value = chance.choice(containers), copy.deepcopy(chance.choice(ODD))
        if isinstance(victim, dict):
            victim[chance.choice([*victim] * 4 + KEYS)] = value
        else:
            victim.append(value)
    return json.dumps(document).encode()


@pytest.mark.parametrize("document", [DOCUMENT, SWAGGER], ids=["openapi", "swagger"])
def test_a_damaged_document_gives_a_valid_plugin_or_a_clear_error(document):
    refusals = []
    for seed in range(300):
        try:
            import_document(damaged(document, random.Random(seed)), "trees")
        except RemitError as error:
            refusals.append(str(error))
    assert [message for message in refusals if "would not be a valid" in message] == []
    assert len(refusals) < 100
