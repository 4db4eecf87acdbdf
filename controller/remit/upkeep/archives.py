"""Archive files: gzipped lines of JSON. The first says where on the chain the file begins; each other is an entry."""

import gzip
import itertools
import secrets
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import orjson

from remit.store.schema import record
from remit.store.verification import Broken, Page, Walk
from remit.upkeep.files import written_whole

_COLUMNS = [str(column.name) for column in record.c]
_IDS = ("id", "parent")
_PAGE = 1000


def write(folder: Path, start: Walk, pages: Iterable[Page]) -> Path:
    """Names sort in the order of the chain, and none is ever used twice."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder / f"record-{start.chain.key_id}-{start.entries:015}-{secrets.token_hex(4)}.jsonl.gz"
    with written_whole(path) as file, gzip.GzipFile("", "wb", compresslevel=6, fileobj=file) as packed:
        packed.write(orjson.dumps({"begins": start.sealed().hex()}) + b"\n")
        for page in pages:
            packed.write(b"".join(map(_line, page)))
    return path


def _line(row: tuple[object, ...]) -> bytes:
    entry = dict(zip(_COLUMNS, row, strict=True))
    entry |= {name: str(entry[name]) for name in _IDS}  # Too large for the numbers of jq and JavaScript.
    return orjson.dumps(entry, default=bytes.hex, option=orjson.OPT_APPEND_NEWLINE)


def _row(line: bytes) -> tuple[object, ...]:
    entry = orjson.loads(line)
    entry |= {name: int(entry[name]) for name in _IDS} | {"hash": bytes.fromhex(entry["hash"])}
    return tuple(entry[name] for name in _COLUMNS)


def check(folder: Path, floor: Walk) -> Iterator[Page]:
    """The archived entries, which must lead to the floor with no gap. The oldest files may have been discarded."""
    walk = None
    for path in sorted(folder.glob(f"record-{floor.chain.key_id}-*.jsonl.gz")):
        try:
            with gzip.open(path) as lines:
                begins = Walk.resume(floor.chain, bytes.fromhex(orjson.loads(lines.readline())["begins"]))
                walk = walk or begins
                while page := [_row(line) for line in itertools.islice(lines, _PAGE)]:
                    # After a crash, a file holds entries that were not deleted, and so are in the next one too.
                    yield (new := _new(page, walk, floor))
                    walk.advance(new)
        except Broken as error:
            raise Broken(f"{path}: {error}") from None
        except (gzip.BadGzipFile, zlib.error, EOFError, ValueError, KeyError, TypeError):
            raise Broken(f"{path} is damaged") from None
    if floor.entries and (walk is None or walk.links != floor.links):
        raise Broken(f"{folder} lacks the newest archived entries")


def _new(page: Page, walk: Walk, floor: Walk) -> Page:
    return [row for row in page if floor.has_passed(row[0]) and not walk.has_passed(row[0])]
