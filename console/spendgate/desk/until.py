"""Reading how long a grant is to last."""

import re
from datetime import datetime, timedelta

from spendgate_hook.core.clock import MINUTE_MS, now_ms

_SPAN = r"(?:(\d{1,4}(?:\.\d+)?) ?h(?:ours?|rs?)?)? ?(?:(\d{1,4}) ?m(?:in(?:ute)?s?)?)?"
_CLOCK = r"(\d{1,2})(?:[:.]([0-5]\d))? ?([ap])?\.?(?:m\.?)?"
_NAMED = {"noon": "12:00", "midnight": "0:00"}


def minutes_until(text: str) -> float:
    """Read 10h, 1h30m, 8am or 18:30. A time of day is the next one, in the home's zone."""
    written = text.strip().lower()
    if written and (span := re.fullmatch(_SPAN, written)):
        return float(span[1] or 0) * 60 + int(span[2] or 0)
    clock = re.fullmatch(_CLOCK, _NAMED.get(written, written))
    is_clear = clock and (clock[2] or clock[3])  # a bare 8 may be hours, morning or evening
    hours = range(1, 13) if clock and clock[3] else range(24)
    if not clock or not is_clear or int(clock[1]) not in hours:
        raise ValueError(f"{text!r} is not a time such as 8am or 18:30, or a span such as 10h.")
    hour = int(clock[1])
    if clock[3]:
        hour = hour % 12 + (12 if clock[3] == "p" else 0)
    now = datetime.fromtimestamp(now_ms() / 1000)
    end = now.replace(hour=hour, minute=int(clock[2] or 0), second=0, microsecond=0)
    if end <= now:
        end += timedelta(days=1)
    return (end.timestamp() * 1000 - now_ms()) / MINUTE_MS  # right across a change of the clocks
