"""Which agents and operators left the config between two commits, however briefly."""

import functools
from itertools import pairwise

import pygit2

from remit.config.files import kind_and_name
from remit.config.snapshot import Config
from remit.config.yamlfile import YamlError, read_yaml
from remit.git.mirror import Mirror
from remit.limits import LIMITS

Names = dict[str, set[str]]
"""The names of each kind of token holder."""


def names_in(config: Config) -> Names:
    return {"agent": set(config.agents), "operator": set(config.settings.operators)}


def drops_all(before: set[str], after: set[str]) -> bool:
    return len(before) > 1 and before.isdisjoint(after)


def departures(mirror: Mirror, old: str, new: str, before: Names, after: Names) -> Names:
    repository = mirror.open()
    line = mirror.line_since(old, new) if mirror.follows(new, old) else []
    # Start from the first commit's own parent: `old` may have come in from the side, by a merge.
    start = repository[line[0]].peel(pygit2.Commit).parent_ids[:1] if len(line) > 1 else []
    trees = [repository[commit].peel(pygit2.Tree) for commit in [*map(str, start), *line]] if start else []
    gone = {kind: before[kind] - after[kind] for kind in before}
    # A commit that dropped every agent and was then undone was an accident, and is held if it is the head.
    agents = [names for names in map(_agents, trees) if not drops_all(before["agent"], names)]
    operators = [names for names in map(_operators, trees) if names]
    for kind, history in (("agent", agents), ("operator", operators)):
        for earlier, later in pairwise(history):
            # A commit in between need not be valid, and the store cannot be asked about any text at all.
            gone[kind] |= set(filter(str.isprintable, earlier - later))
    return gone


def _agents(tree: pygit2.Tree) -> set[str]:
    folder = tree["agents"] if "agents" in tree else None  # noqa: SIM401
    entries = folder if isinstance(folder, pygit2.Tree) else ()
    return {found[1] for entry in entries if (found := kind_and_name(f"agents/{entry.name}"))}


def _operators(tree: pygit2.Tree) -> set[str]:
    """Empty if the file cannot be read, which says nothing about who left."""
    blobs = [tree[name] for name in ("remit.yaml", "remit.yml") if name in tree]
    if blobs and isinstance(blobs[0], pygit2.Blob) and blobs[0].size <= LIMITS.config_file_bytes:
        return set(_operators_in(blobs[0].data))
    return set()


@functools.lru_cache(maxsize=16)
def _operators_in(data: bytes) -> frozenset[str]:
    try:
        return frozenset(read_yaml(data).value["operators"].keys())
    except (YamlError, KeyError, TypeError, AttributeError):
        return frozenset()
