"""In a URL or a header, 7 and "7" are one value. A condition sees it in the form that it compares it with."""

import re
from typing import Any

from remit.config.actions import Operation
from remit.config.expressions import Expression

_PARAMETER = r"""(?<![\w.])params\s*(?:\.\s*(?P<field>\w+)|\[\s*["'](?P<key>[^"']+)["']\s*\])"""
_NUMERAL = r"""(?:-?\d+|"-?\d+"|'-?\d+')"""
_COMPARISONS = (
    re.compile(rf"{_PARAMETER}\s*(?:[=!]=|\bin\s*\[)\s*(?P<numeral>{_NUMERAL})"),
    re.compile(rf"(?<![\w.])(?P<numeral>{_NUMERAL})\s*[=!]=\s*{_PARAMETER}"),
)
_DIGITS = re.compile(r"[-+]?[0-9]{1,19}")

Forms = dict[str, type]
"""For each parameter, `int` or `str`."""


def forms_compared(when: Expression, operation: Operation) -> Forms:
    """The parameters that travel as text, may be given in either form, and are compared with one form only."""
    found: dict[str, set[type]] = {}
    for comparison in (match for pattern in _COMPARISONS for match in pattern.finditer(when.source)):
        name = comparison["field"] or comparison["key"]
        if operation.method and _either_form(operation, name):
            found.setdefault(name, set()).add(int if comparison["numeral"][-1].isdigit() else str)
    return {name: forms.pop() for name, forms in found.items() if len(forms) == 1}


def _either_form(operation: Operation, name: str) -> bool:
    placed = operation.placements.get(name)
    in_json = (placed.place if placed else operation.default_place) == "body" and operation.spec.encoding == "json"
    schema = operation.properties.get(name)
    return not in_json and not (isinstance(schema, dict) and schema.get("type") in ("integer", "number", "string"))


def in_forms(params: dict[str, Any], forms: Forms) -> dict[str, Any]:
    return params | {name: form(int(params[name])) for name, form in forms.items() if _is_whole(params.get(name))}


def _is_whole(value: object) -> bool:
    if isinstance(value, str):
        return _DIGITS.fullmatch(value) is not None
    return type(value) is int or (type(value) is float and value.is_integer())
