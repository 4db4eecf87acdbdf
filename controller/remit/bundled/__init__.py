"""The folders that ship with Remit: the example repository and the catalogue."""

from pathlib import Path


def bundled(name: str) -> Path:
    """A wheel holds the folder here; a checkout holds it at its top."""
    here = Path(__file__).parent
    return here / name if (here / name).is_dir() else here.parents[2] / name
