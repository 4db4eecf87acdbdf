"""Everything that can be checked about a tree of files without keys or a controller."""

import functools
from collections.abc import Mapping

from remit.config.loading import load_config
from remit.config.problems import Problem
from remit.errors import Invalid, RemitError
from remit.git.trees import BoundedFiles
from remit.limits import LIMITS
from remit.policy.rules import Policy
from remit.policy.testing import run_tests
from remit.secrets.sops import check_envelope
from remit.targets.installed import installed_manifest


def load_policy(files: Mapping[str, bytes], *, strict: bool = False) -> tuple[Policy | None, list[Problem]]:
    """The policy, with its config, unless a problem is an error.

    An unreadable secret, and a policy test that fails on the safe side, are errors only when `strict`.
    To the controller they are warnings, so that neither can hold up a revocation.
    """
    config, problems = load_config(BoundedFiles(files), installed_manifest)
    if config is None:
        return None, problems
    policy = Policy(config)
    problems += run_tests(policy, lenient=not strict)
    for path, data in config.secrets.values():
        if fault := _envelope_fault(data):
            problems.append(Problem(path, 1, fault, warning=not strict))
    return (policy if all(problem.warning for problem in problems) else None), sorted(problems)


def require_policy(files: Mapping[str, bytes]) -> Policy:
    """The policy of a config with no errors. Its tests are not run."""
    config, problems = load_config(BoundedFiles(files), installed_manifest)
    if config is None:
        errors = [str(problem) for problem in problems if not problem.warning]
        raise Invalid("\n".join(["the config has problems to mend first:", *errors]))
    return Policy(config)


@functools.lru_cache(maxsize=4096)
def _envelope_fault(data: bytes) -> str:
    if len(data) > LIMITS.config_file_bytes:
        return f"this file is too large; {LIMITS.describe('config_file_bytes')}"
    try:
        check_envelope(data)
    except RemitError as error:
        return str(error)
    return ""
