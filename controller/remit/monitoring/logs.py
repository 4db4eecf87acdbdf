"""The controller's log on stderr. Each event is one line, whatever text from outside it holds."""

import json
import logging

from remit.text import format_time, visible


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return visible(super().formatMessage(record))


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        event = {
            "time": format_time(record.created),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": visible(record.getMessage(), keep="\n"),
        }
        if record.exc_info:
            event["exception"] = self.formatException(record.exc_info)
        return json.dumps(event)


def _without_raw_requests(record: logging.LogRecord) -> bool:
    """aiohttp quotes the line of a request that it cannot parse, which may be the one with the token."""
    error = record.exc_info[1] if record.exc_info else None
    if type(error).__module__ == "aiohttp.http_exceptions":
        record.msg, record.args, record.exc_info = "refused a malformed request (%s)", (type(error).__name__,), None
    return True


def start_logging(log_format: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if log_format == "json" else _Text("%(asctime)s %(levelname)s %(message)s"))
    handler.addFilter(_without_raw_requests)
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("remit").setLevel(logging.INFO)
    logging.captureWarnings(True)
