"""The built-in model loop as a program, so that it has the same token, time limit and ending as any other."""

import os
import sys
from pathlib import Path

from remit.client.connection import Connection
from remit.doctor.loop import run_loop
from remit.errors import RemitError


def main() -> int:
    task = Path(os.environ["REMIT_TASK_FILE"]).read_text(encoding="utf-8")
    try:
        outcome = run_loop(Connection.from_environment(), task)
        finished, summary = outcome.finished, outcome.summary
    except RemitError as error:
        finished, summary = False, str(error)
    Path(os.environ["REMIT_SUMMARY_FILE"]).write_text(summary, encoding="utf-8", errors="replace")
    return 0 if finished else 1


if __name__ == "__main__":
    sys.exit(main())
