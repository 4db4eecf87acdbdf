"""A new config repository."""

from pathlib import Path

from remit.bundled import bundled
from remit.errors import Invalid
from remit.git.program import run_git
from remit.secrets.identities import ensure_identity, key_file


def example_files() -> dict[str, bytes]:
    example = bundled("example-repo")
    return {file.relative_to(example).as_posix(): file.read_bytes() for file in example.rglob("*") if file.is_file()}


def sops_config(recipient: str) -> bytes:
    return f"creation_rules:\n  - path_regex: secrets/.*\\.ya?ml$\n    age: {recipient}\n".encode()


def make_repository(directory: Path) -> tuple[str, Path]:
    """Copy the example, overwriting nothing. Returns the age recipient and its key's file."""
    files = example_files()
    if taken := sorted(path for path in [*files, ".sops.yaml"] if (directory / path).exists()):
        raise Invalid(f"{directory / taken[0]} already exists; give `remit init` a new or empty folder")
    if key_file().resolve().is_relative_to(directory.resolve()):
        raise Invalid(f"the age key {key_file()} would lie inside the repository; give `remit init` a new folder")
    recipient, key = ensure_identity()
    for path, data in (files | {".sops.yaml": sops_config(recipient)}).items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_bytes(data)
    if not (directory / ".git").exists():
        run_git(directory, "init", "--quiet", "--initial-branch=main")
    return recipient, key
