"""Log records as JSON lines."""

import json
import logging
from datetime import UTC, datetime

from agent_skills_core.tracing import current_call, log_fields
from agent_skills_core.worker_io import RECORD_FIELDS


class JsonFormatter(logging.Formatter):
    """One object a line: time, level, logger, message, the call's ids and the record's extra fields."""

    def format(self, record: logging.LogRecord) -> str:
        extra = {key: value for key, value in vars(record).items() if key not in RECORD_FIELDS}
        call = log_fields(current_call.get())
        if extra.get("call_id", call.get("call_id")) != call.get("call_id"):
            call = {}
        own = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": super().format(record),
        }
        line = own | call | extra | own
        try:
            return json.dumps(line, default=str, allow_nan=False)
        except (TypeError, ValueError):  # A field that JSON cannot carry must not cost the line.
            return json.dumps({str(key): str(value) for key, value in line.items()})
