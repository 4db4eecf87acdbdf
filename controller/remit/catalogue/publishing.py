"""The index of a folder of `NAME/VERSION.yaml` files. `python -m remit.catalogue.publishing DIR` writes it."""

import hashlib
import re
import sys
from pathlib import Path
from urllib.parse import quote

from remit.catalogue.index import INDEX_FILE, Index, Listing, Release
from remit.catalogue.installing import check_manifest
from remit.config.files import kind_and_name
from remit.errors import Invalid, RemitError


def build_index(folder: Path) -> bytes:
    """Every file is checked as it would be at install."""
    listings = []
    for plugin in sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith(".")):
        files = [file for file in plugin.iterdir() if kind_and_name(f"plugins/{file.name}")]
        files.sort(key=_version, reverse=True)
        manifests = [check_manifest(f"plugins/{plugin.name}{f.suffix}", f.read_bytes(), str(f)) for f in files]
        if manifests:
            summary = re.split(r"(?<=\.)\s", manifests[0].description.strip())[0]
            listings.append(Listing(name=plugin.name, description=summary, versions=list(map(_release, files))))
    return Index(plugins=listings).model_dump_json(indent=2).encode() + b"\n"


def _version(file: Path) -> list[int]:
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)*", file.stem):
        raise Invalid(f"{file} is not named for a version; rename it like 1.0.0{file.suffix}")
    return [int(number) for number in file.stem.split(".")]


def _release(file: Path) -> Release:
    name, data = file.parent.name, file.read_bytes()
    return Release(version=file.stem, url=quote(f"{name}/{file.name}"), sha256=hashlib.sha256(data).hexdigest())


def main(arguments: list[str]) -> None:
    if len(arguments) != 1:
        sys.exit("usage: python -m remit.catalogue.publishing DIR")
    folder = Path(arguments[0])
    try:
        (folder / INDEX_FILE).write_bytes(build_index(folder))
    except (RemitError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(sys.argv[1:])
