"""The fields of an object, however its schema is composed, so that each can be a parameter of its own."""

from dataclasses import dataclass, field
from typing import Any

from remit.catalogue.importing.schemas import Schemas
from remit.catalogue.importing.values import as_list, as_map, as_texts

_MOST_PARTS = 500


@dataclass(slots=True)
class Shape:
    fields: dict[str, list[Any]] = field(default_factory=dict)
    """The schemas that each field may have, unconverted."""
    required: list[str] = field(default_factory=list)
    open_ended: bool = False
    """It says that it takes further fields."""
    closed: bool = False
    """It says that it takes none."""


def shape_of(node: object, schemas: Schemas) -> Shape | None:
    """None for anything but an object."""
    shape = _Walk(schemas).shape(node, ())
    if shape:
        unsent = {name for name, nodes in shape.fields.items() if not any(schemas.is_sent(name, n) for n in nodes)}
        shape.fields = {name: nodes for name, nodes in shape.fields.items() if name not in unsent}
        shape.required = [name for name in dict.fromkeys(shape.required) if name not in unsent]
        if shape.fields:
            shape.fields |= {name: [{}] for name in shape.required if name not in shape.fields}
    return shape


class _Walk:
    def __init__(self, schemas: Schemas) -> None:
        self._schemas = schemas
        self._parts = 0

    def shape(self, node: object, within: tuple[object, ...]) -> Shape | None:
        reference = as_map(node).get("$ref")
        if reference and reference in within:
            return Shape()
        self._parts += 1
        source, within = self._schemas.resolved(node), (*within, reference)
        types = as_list(source.get("type")) or [source.get("type") or ("array" if "items" in source else "object")]
        if "object" not in types or self._parts > _MOST_PARTS or len(within) > self._schemas.detail.depth + 8:
            return None
        further = source.get("additionalProperties")
        own = {name: [value] for name, value in as_map(source.get("properties")).items()}
        whole = Shape({}, as_texts(source.get("required")), further not in (None, False), further is False)
        for part in as_list(source.get("allOf")):
            if (shape := self.shape(part, within)) is None:
                return None
            # A later part often only adds a description or `required` to a field that an earlier one typed.
            whole.fields |= {name: nodes for name, nodes in shape.fields.items() if _adds(name, nodes, whole)}
            whole.required += shape.required
            whole.open_ended |= shape.open_ended
        whole.fields |= {name: nodes for name, nodes in own.items() if _adds(name, nodes, whole)}
        listed = as_list(source.get("oneOf")) + as_list(source.get("anyOf"))
        choices = [self.shape(choice, within) for choice in listed if as_map(choice).get("type") != "null"]
        objects = [choice for choice in choices if choice]
        # Where an object is one of several spellings, as in GitHub's "labels or a list of them", it is enough.
        if choices and len(objects) < len(choices) and not any(choice.fields for choice in objects):
            return None
        shared = set(whole.fields)
        for choice in objects:
            whole.open_ended |= choice.open_ended
            for name, nodes in choice.fields.items():
                if name not in shared:
                    whole.fields[name] = [*whole.fields.get(name, ()), *nodes]
        if objects:
            whole.required += [name for name in objects[0].required if all(name in each.required for each in objects)]
        return whole


def _adds(name: str, nodes: list[Any], whole: Shape) -> bool:
    return name not in whole.fields or any(as_map(node).keys() & {"type", "$ref", "enum"} for node in nodes)
