"""Logs on stderr: plain lines, or JSON for a service. No line holds post text."""

import json
import logging
import threading
import traceback
from datetime import UTC, datetime
from typing import Any

# These libraries quote whole messages in their warnings, so only the template of a line is kept.
_QUOTING = ("faust", "mode", "aiokafka", "kafka", "asyncio")


class Formatter(logging.Formatter):
    def __init__(self, structured: bool) -> None:
        super().__init__()
        self.structured = structured

    def format(self, record: logging.LogRecord) -> str:
        quoting = record.name.partition(".")[0] in _QUOTING
        message = str(record.msg).strip().partition("\n")[0] if quoting else record.getMessage()
        if not self.structured:
            return message
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": message,
            **getattr(record, "facts", {}),
        }
        if record.exc_info and record.exc_info[0]:  # an exception's own message may quote a post
            line["error"] = record.exc_info[0].__name__
            line["frames"] = [f"{at.filename}:{at.lineno}" for at in traceback.extract_tb(record.exc_info[2])]
        return json.dumps(line)


def start_logging(*, structured: bool = False) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(structured))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("earlyrisk").setLevel(logging.INFO)
    for name in _QUOTING:
        logging.getLogger(name).setLevel(logging.CRITICAL)
    if structured:
        threading.excepthook = _log_thread_failure


def _log_thread_failure(failure: Any) -> None:
    logging.getLogger("earlyrisk").warning("a library's thread ended", exc_info=failure.exc_value)
