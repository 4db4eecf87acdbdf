"""Which question file a submission is. Files come with no name, and two may ask the same thing, each for itself."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from remit.autopilot.drafts import Draft


def in_their_file(drafts: Sequence[Draft], logged: Iterable[str]) -> Sequence[Draft]:
    """The drafts of one submission, keyed by its file. `logged` are the keys of the item's entries."""
    if not (title := drafts[0].file):
        return drafts
    files: dict[str, set[str]] = defaultdict(set)
    for file, _, question in (key.rpartition("/") for key in logged if key.startswith(f"{title}/")):
        files[file].add(question)
    asked = {draft.key for draft in drafts}
    versions = [file for file, had in files.items() if 2 * len(had & asked) >= min(len(had), len(asked))]
    closest = max(versions, key=lambda file: len(files[file] & asked) / len(files[file] | asked), default=None)
    return [replace(draft, key=f"{closest or f'{title}/{len(files)}'}/{draft.key}") for draft in drafts]
