"""Records in each wheel and sdist the commit that it was built from, so that the Doctor reads that source."""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = "controller/remit"
STAMP = "built-from.txt"


class CommitStamp(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        # An editable install changes after it is built, and an sdist brings its own stamp.
        if version == "editable" or (root / PACKAGE / STAMP).exists():
            return
        if commit := os.environ.get("REMIT_SOURCE_COMMIT") or _clean_commit(root):
            self._folder = tempfile.TemporaryDirectory()
            stamp = Path(self._folder.name) / STAMP
            stamp.write_text(f"{commit}\n")
            build_data["force_include"][str(stamp)] = f"{'remit' if self.target_name == 'wheel' else PACKAGE}/{STAMP}"


def _clean_commit(root: Path) -> str:
    """Empty unless this is a checkout whose package is exactly what its commit holds."""

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True, check=True).stdout.strip()

    try:
        clean = (root / ".git").exists() and not git("status", "--porcelain", "--untracked-files=all", "--", PACKAGE)
        return git("rev-parse", "HEAD") if clean else ""
    except (OSError, subprocess.CalledProcessError):
        return ""
