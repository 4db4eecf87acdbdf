"""Loading variants of the example repository in this process."""

import json

from remit.git.trees import ChangedFiles
from remit.reconciler.loading import load_policy, require_policy
from remit.setup.scaffold import example_files


def files_with(changes):
    """Path → text, bytes, a JSON value, or None to delete. The example's policy tests are left out."""
    texts = {path: text if isinstance(text, str | bytes | None) else json.dumps(text) for path, text in changes.items()}
    encoded = {path: text.encode() if isinstance(text, str) else text for path, text in texts.items()}
    return ChangedFiles(example_files(), {"tests/support.yaml": None} | encoded)


def policy_with(changes):
    return require_policy(files_with(changes))


def problems_with(changes, *, strict=True):
    return [str(problem) for problem in load_policy(files_with(changes), strict=strict)[1]]
