"""A catalogue: a JSON index of plugins, and the files that it vouches for."""

import functools
import hashlib
import os
from pathlib import Path
from typing import Annotated
from urllib.parse import urljoin, urlsplit

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from remit.bundled import bundled
from remit.catalogue.downloads import download, without_credentials
from remit.errors import Invalid, NotFound, RemitError
from remit.jsontext import read_exact
from remit.text import did_you_mean

BUNDLED = "bundled"
INDEX_FILE = "index.json"


class Release(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, frozen=True)

    version: str = Field(min_length=1)
    url: str
    sha256: str


class Listing(BaseModel):
    name: str
    description: Annotated[str, BeforeValidator(lambda text: text or "")] = ""
    versions: list[Release]
    """Newest first."""

    def release(self, version: str | None = None) -> Release:
        """That version, or the newest."""
        for release in self.versions:
            if version in (None, release.version):
                return release
        known = ", ".join(release.version for release in self.versions[:20])
        raise NotFound(f"the catalogue has no version {version} of '{self.name}'; it has {known}")


class Index(BaseModel):
    plugins: list[Listing]


class Catalogue:
    def __init__(self, location: str = BUNDLED) -> None:
        """`location` is the URL or path of an index, or of its folder. Nothing is read until it is needed."""
        own = _as_url(str(bundled("catalogue")))
        try:
            self._url = own if location == BUNDLED else _as_url(location)
            self.source = BUNDLED if self._url == own else without_credentials(self._url)
        except ValueError:
            raise Invalid("the catalogue's address is neither a URL nor a path; check it") from None

    @functools.cached_property
    def _read(self) -> tuple[list[Listing], str]:
        data, base = download(self._url)
        try:
            listings = Index.model_validate(read_exact(data)).plugins
        except ValidationError as error:
            first = error.errors()[0]
            fault = f"{'.'.join(map(str, first['loc'])) or 'the whole file'}: {first['msg']}"
        except Invalid as error:
            fault = str(error)
        else:
            return [listing for listing in listings if listing.versions], base
        raise Invalid(f"{self.source} is not a catalogue's index ({fault}); give the address of its raw {INDEX_FILE}")

    def search(self, words: str = "") -> list[Listing]:
        """The plugins whose name or description holds every word, with matches in the name first."""
        wanted = words.casefold().split()
        found = [
            listing
            for listing in self._read[0]
            if all(word in f"{listing.name} {listing.description}".casefold() for word in wanted)
        ]
        return sorted(found, key=lambda listing: (not any(word in listing.name for word in wanted), listing.name))

    def find(self, name: str) -> Listing:
        for listing in self._read[0]:
            if listing.name == name:
                return listing
        hint = did_you_mean(name, [listing.name for listing in self._read[0]]) or "; `remit plugin search` lists them"
        raise NotFound(f"the catalogue ({self.source}) has no plugin '{name}'{hint}")

    def content(self, release: Release) -> bytes:
        """The plugin's file, if it has the checksum that the index gives."""
        base = self._read[1]
        try:
            url = urljoin(base, release.url)
            if urlsplit(url).scheme == "file" and urlsplit(base).scheme != "file":
                raise Invalid(f"{self.source} names a file on your own disk, {url}; tell the catalogue's owner")
            data, _ = download(url)
        except ValueError:
            raise Invalid(f"{self.source} holds {release.url!r}, which is no URL; tell the catalogue's owner") from None
        if (found := hashlib.sha256(data).hexdigest()) != release.sha256.lower():
            raise RemitError(
                f"{without_credentials(url)} fails its checksum: the index gives sha256 {release.sha256} and the file "
                f"has {found}. It is not installed; tell the catalogue's owner"
            )
        return data


def _as_url(location: str) -> str:
    if "://" in location:
        return location + INDEX_FILE if location.endswith("/") else location
    path = Path(location).resolve()
    return (path / INDEX_FILE if os.path.isdir(path) else path).as_uri()  # noqa: PTH112 (never raises)
