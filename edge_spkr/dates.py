"""The end of a guest's time, as people and programs give it."""

from __future__ import annotations

import time
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import TypeAlias

from .errors import UsageError

Until: TypeAlias = "datetime | date | str"


def ending(until: Until) -> float:
    """Seconds since 1970. A date lasts to its end, and the time zone is the device's unless one is given."""
    if isinstance(until, str):
        with suppress(ValueError):
            until = date.fromisoformat(until.strip())
    try:
        moment = datetime.fromisoformat(until.strip()) if isinstance(until, str) else until
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment + timedelta(days=1), datetime.min.time())
        seconds = moment.timestamp()
    except (ValueError, TypeError, OverflowError):
        raise UsageError(
            f"{until!r} is not a date; write it as 2031-03-25, or with a time as 2031-03-25T18:00"
        ) from None
    if seconds <= time.time():
        raise UsageError(f"{until} has passed: by this device's clock it is now {shown(time.time())}")
    return seconds


def shown(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"
