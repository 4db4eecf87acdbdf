"""Large OpenAPI documents and question files, from a seed."""

import random
from typing import Any

from benchmarks.generated import WORDS

_FIELD_TYPES = [
    {"type": "string", "maxLength": 200},
    {"type": "string", "format": "date-time", "nullable": True},
    {"type": "integer", "minimum": 0},
    {"type": "boolean", "default": False},
    {"type": "array", "items": {"type": "string", "enum": WORDS[:4]}},
    {"$ref": "#/components/schemas/Address"},
]


def openapi(operations: int, seed: int = 1) -> dict[str, Any]:
    """Four operations for each kind of thing, with shared parameters and schemas."""
    luck = random.Random(seed)
    paths: dict[str, Any] = {}
    schemas = {"Address": {"type": "object", "properties": {name: {"type": "string"} for name in ("street", "city")}}}

    def operation(name: str, **more: Any) -> dict[str, Any]:
        summary = " ".join(luck.choices(WORDS, k=6)).capitalize()
        return {"operationId": name, "summary": summary, "responses": {"200": {"description": "Done"}}, **more}

    for number in range(operations // 4):
        fields = {name: luck.choice(_FIELD_TYPES) for name in luck.sample(WORDS, 4)}
        schemas[f"Thing{number}"] = {"type": "object", "properties": fields, "required": list(fields)[:1]}
        body = {"content": {"application/json": {"schema": {"$ref": f"#/components/schemas/Thing{number}"}}}}
        paths[f"/things{number}"] = {
            "get": operation(f"listThings{number}", parameters=[{"$ref": "#/components/parameters/Page"}]),
            "post": operation(f"createThing{number}", requestBody=body),
        }
        paths[f"/things{number}/{{id}}"] = {
            "parameters": [{"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}],
            "get": operation(f"getThing{number}"),
            "delete": operation(f"deleteThing{number}"),
        }
    page = {"name": "page", "in": "query", "schema": {"type": "integer", "default": 1}}
    return {
        "openapi": "3.0.3",
        "info": {"title": "Things", "version": "1"},
        "paths": paths,
        "components": {"schemas": schemas, "parameters": {"Page": page}},
    }


def questions(count: int, seed: int = 1) -> str:
    """Those with an even index are answered as recommended."""
    luck = random.Random(seed)
    sections = []
    for number in range(count):
        subject, recommended = " ".join(luck.sample(WORDS[:6], 2)), luck.randrange(3)
        options = [
            f"{label}) {days} days{' (Recommended)' * (index == recommended)}"
            for index, (label, days) in enumerate(zip("ABC", luck.sample(range(2, 90), 3), strict=True))
        ]
        answer = "ABC"[(recommended + number % 2) % 3]
        lines = [f"## Question {number + 1}", f"How long is a {subject} kept?", "", *options, "X) Other", ""]
        sections.append("\n".join([*lines, f"[Answer]: {answer}\n"]))
    return "\n".join(sections)
