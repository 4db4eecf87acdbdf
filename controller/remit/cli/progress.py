"""A progress bar for long commands."""

import contextlib
import sys
from collections.abc import Callable, Iterator

Progress = Callable[[int, int], None]
"""Told how much is done, of how much."""


@contextlib.contextmanager
def progress_bar(title: str, *, wanted: bool = True) -> Iterator[Progress | None]:
    """None unless stderr is a terminal. Until it is told figures, the bar only pulses and shows the time spent."""
    if not (wanted and sys.stderr.isatty()):
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (*progress.Progress.get_default_columns()[:3], progress.TimeElapsedColumn())
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
