"""`$ref`s within one document. Other files and URLs are never fetched."""

from typing import Any
from urllib.parse import unquote

from remit.catalogue.importing.report import Inexpressible
from remit.catalogue.importing.values import as_map


class References:
    def __init__(self, document: dict[str, Any]) -> None:
        self._document = document

    def target(self, reference: str) -> Any:
        if not reference.startswith("#/"):
            raise Inexpressible(f"{reference[:200]} is outside this file; bundle the document into one file")
        node: Any = self._document
        for step in reference[2:].split("/"):
            key = (step if step in as_map(node) else unquote(step)).replace("~1", "/").replace("~0", "~")
            try:
                node = node[int(key)] if isinstance(node, list) else as_map(node)[key]
            except (LookupError, ValueError):
                raise Inexpressible(f"{reference[:200]} is not in the document") from None
        return node

    def followed(self, node: object) -> dict[str, Any]:
        """The mapping that `node` is or refers to. Keys beside a `$ref` win."""
        found, seen = as_map(node), set()
        while isinstance(reference := found.get("$ref"), str):
            if reference in seen:
                raise Inexpressible(f"{reference[:200]} refers only to itself")
            seen.add(reference)
            found = as_map(self.target(reference)) | {key: value for key, value in found.items() if key != "$ref"}
        return found
