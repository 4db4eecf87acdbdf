"""CEL expressions: compiled and checked once, evaluated on each call."""

import functools
import importlib.util
import re
import sys
import types
from collections.abc import Callable, Collection, Mapping
from typing import Any

from remit.errors import Invalid, RemitError
from remit.limits import LIMITS
from remit.text import did_you_mean

_TYPE_NAMES = {"bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint", "optional"}
_BUILT_IN = {
    *("size", "contains", "startsWith", "endsWith", "matches", "type", "dyn"),
    *("string", "int", "uint", "double", "bytes", "duration", "timestamp"),
    *("getFullYear", "getMonth", "getDate", "getDayOfYear", "getDayOfMonth", "getDayOfWeek"),
    *("getHours", "getMinutes", "getSeconds", "getMilliseconds"),
}
_STRING = r'''"""(?s:.*?)"""|\'\'\'(?s:.*?)\'\'\'|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*\''''
_LOOP_VARIABLE = re.compile(r"\.\s*(?:all|exists|exists_one|existsOne|map|filter)\s*\(\s*(\w+)")
_PARAMETER_USE = re.compile(
    r"""\bhas\s*\(\s*params\s*\.\s*(?P<tested>\w+)\s*\)"""
    r"""|["'](?P<member>[^"']+)["']\s+in\s+params\b(?!\s*[.\[])"""
    r"""|(?<![\w.])params\s*(?:\.\s*(?P<field>\w+)\b(?!\s*\()|\[\s*["'](?P<key>[^"']+)["']\s*\])"""
    rf"|{_STRING}"
)


class EvaluationError(RemitError):
    """The expression has no value for these inputs."""


@functools.cache
def _library_part(name: str) -> Any:
    # The package's own __init__ loads its command line: 130 ms and 30 MB that Remit has no use for.
    if "_cel" not in sys.modules:
        package = importlib.util.find_spec("cel")
        assert package and package.submodule_search_locations
        sys.modules["_cel"] = types.ModuleType("_cel")
        sys.modules["_cel"].__path__ = list(package.submodule_search_locations)
    return importlib.import_module(f"_cel.{name}")


@functools.cache
def _extensions() -> dict[str, Callable[..., Any]]:
    groups = _library_part("stdlib").EXTENSIONS
    return {name: function for group in groups.values() for name, function in group.items() if name not in _BUILT_IN}


class Expression:
    def __init__(self, source: str, variables: Collection[str]) -> None:
        """Compile `source`, which may read only `variables`."""
        if len(source) > LIMITS.expression_characters:
            raise Invalid(f"this expression is too long; {LIMITS.describe('expression_characters')}")
        self.source = source.strip()
        try:
            self._program = _library_part("cel").compile(self.source)
        except ValueError as error:
            detail = re.search(r"ERROR: <input>:\d+:\d+: (.*)", str(error))
            raise Invalid(f"this is not valid CEL: {detail[1] if detail else error}") from None
        called = [name for name in self._program.functions() if name[0].isalpha() and name not in _BUILT_IN]
        self._functions = {name: function for name, function in _extensions().items() if _short(name) in called}
        for name in set(called) - {_short(name) for name in self._functions}:
            raise Invalid(f"there is no function '{name}'{did_you_mean(name, _BUILT_IN | set(_extensions()))}")
        own = {*_LOOP_VARIABLE.findall(source), *(name.partition(".")[0] for name in self._functions), *_TYPE_NAMES}
        for name in set(self._program.variables()) - own - set(variables):
            hint = did_you_mean(name, variables) or f"; use {', '.join(variables)}, and quotes around text"
            raise Invalid(f"there is no variable '{name}'{hint}")
        self.variables = frozenset(self._program.variables()) & frozenset(variables)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expression) and other.source == self.source

    def __hash__(self) -> int:
        return hash(self.source)

    def __repr__(self) -> str:
        return f"Expression({self.source!r})"

    def evaluate(self, scope: Mapping[str, Any]) -> Any:
        context = {name: scope[name] for name in self.variables}
        try:
            return self._program.execute(context | self._functions if self._functions else context)
        except KeyError as error:
            raise EvaluationError(f"there is no field {error}") from None
        except Exception as error:  # The library raises a different built-in type for each kind of fault.
            raise EvaluationError(str(error).partition(". ")[0]) from None

    def holds(self, scope: Mapping[str, Any]) -> bool:
        value = self.evaluate(scope)
        if type(value) is not bool:
            raise EvaluationError("the condition is neither true nor false")
        return value

    def fields_of(self, variable: str) -> set[str]:
        """The fields that it reads with a dot."""
        return set(re.findall(rf"(?<![\w.]){variable}\s*\.\s*(\w+)\b(?!\s*\()", re.sub(_STRING, "", self.source)))

    @functools.cached_property
    def parameters(self) -> tuple[frozenset[str], frozenset[str]]:
        """The parameters that it reads, and those whose presence it tests."""
        uses = list(_PARAMETER_USE.finditer(self.source))
        read = frozenset(name for use in uses if (name := use["field"] or use["key"]))
        return read, frozenset(name for use in uses if (name := use["tested"] or use["member"]))


def _short(name: str) -> str:
    return name.rpartition(".")[2]
