"""Letting calls through while a thread does long work."""

import threading
import time

_WORK_SECONDS = 0.002
_REST_SECONDS = 0.0001
_last_rest = 0.0


def give_way() -> None:
    """Call it often. Work that drops the interpreter lock briefly retakes it before a waiting call can."""
    global _last_rest
    if time.monotonic() - _last_rest > _WORK_SECONDS and threading.active_count() > 1:
        time.sleep(_REST_SECONDS)
        _last_rest = time.monotonic()
