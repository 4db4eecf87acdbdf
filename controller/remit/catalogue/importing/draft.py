"""One action while it is being put together."""

import re
from dataclasses import dataclass, field
from typing import Any

from remit.catalogue.importing.schemas import Schema
from remit.catalogue.importing.values import unused

# Model providers refuse a tool whose parameter has any other character in its name.
_UNFIT = re.compile(r"[^A-Za-z0-9_.-]+")
_JOINED = {"spaceDelimited": "space", "pipeDelimited": "pipe", "deepObject": "deep"}


@dataclass(slots=True)
class Draft:
    method: str
    path: str
    params: dict[str, Schema] = field(default_factory=dict)
    required: list[str] = field(default_factory=list)
    handling: dict[str, Any] = field(default_factory=dict)

    def add(self, name: str, place: str, schema: Schema, *, required: bool = False) -> str:
        """Add what the target calls `name`, and give the name that agents use."""
        own = _UNFIT.sub("_", name).strip("_")[:50] if _UNFIT.search(name) or len(name) > 64 else name
        own = own or "value"
        if own in self.params:
            own = unused(f"{place}_{own[:50]}", self.params)
        self.params[own] = {"in": place} | ({"as": name} if own != name and place != "path" else {}) | schema
        if required:
            self.required.append(own)
        return own

    def remove(self, own: str) -> None:
        del self.params[own]
        self.required = [name for name in self.required if name != own]

    def entry(self, description: str) -> dict[str, Any]:
        """The action as the plugin file has it, less what Remit assumes anyway."""
        usual = "query" if self.method in ("GET", "HEAD", "DELETE") and "body" not in self.handling else "body"
        params = {
            name: {key: value for key, value in schema.items() if key != "in" or value not in ("path", usual)}
            for name, schema in self.params.items()
        }
        entry = {"description": description, "method": self.method, "path": self.path}
        return {
            key: value
            for key, value in (entry | {"params": params, "required": self.required} | self.handling).items()
            if value
        }


def list_style(serialisation: dict[str, Any]) -> Schema:
    """Remit's `style` for an OpenAPI `style` and `explode`."""
    style = str(serialisation.get("style", "form"))
    explode = serialisation.get("explode", style == "form")
    if style == "deepObject" or not explode:
        return {"style": _JOINED.get(style, "comma")}
    return {}
