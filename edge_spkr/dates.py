"""A guest's start, end, weekdays and hours, as people and programs give them."""

from __future__ import annotations

import re
import time
from contextlib import suppress
from datetime import date, datetime
from typing import TypeAlias

from .errors import UsageError

Until: TypeAlias = "datetime | date | str"

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# Python alone would read "18.30" as 18:00, and "14:00-18:00" as a time zone.
_TIME = re.compile(r"(?P<day>\d{4}-?\d\d-?\d\d)(?P<parting>[Tt ]) *(?P<clock>\d[\d:.]*) *(?P<zone>Z|[+-][\d:]+)?")
_CLOCK = re.compile(r"(\d\d?)(?:[:.]?(\d\d)(?::?(\d\d)(?:\.\d+)?)?)?")
_HOURS = re.compile(r"(\d\d?)(?:[:.](\d\d))?-(\d\d?)(?:[:.](\d\d))?")
_DASH = re.compile(r"\s*(?:[-\u2013]|\bto\b)\s*")
_DAY_MINUTES = 24 * 60


def _read(text: str) -> date:
    with suppress(ValueError):
        return date.fromisoformat(text)
    found = _TIME.fullmatch(text)
    clock = found and _CLOCK.fullmatch(found["clock"])
    if not found or not clock:
        raise ValueError
    zone = found["zone"] or ""
    hour, minute, second = (int(part or 0) for part in clock.groups())
    if zone.startswith("-") and clock[3] is None and (found["parting"] == " " or int(zone[1:3]) > min(hour, 12)):
        raise UsageError(
            f"{text!r} could be a range of hours or a time zone; give one time, or a zone with seconds, as in "
            "2031-03-25T14:00:00-05:00"
        )
    return datetime.fromisoformat(f"{date.fromisoformat(found['day'])}T{hour:02}:{minute:02}:{second:02}{zone}")


def _seconds(given: Until, days_later: int) -> float:
    """Since 1970. The time zone is the device's unless one is given."""
    try:
        moment = _read(given.strip()) if isinstance(given, str) else given
        if not isinstance(moment, datetime):
            return time.mktime((moment.year, moment.month, moment.day + days_later, 0, 0, 0, 0, 0, -1))
        return moment.timestamp()
    except (ValueError, AttributeError, OverflowError):
        raise UsageError(
            f"{given!r} is not a date; write it as 2031-03-25, or with a time as 2031-03-25T18:00"
        ) from None


def beginning(start: Until) -> float:
    return _seconds(start, 0)


def ending(until: Until) -> float:
    """A date lasts to its end."""
    if (seconds := _seconds(until, 1)) <= time.time():
        raise UsageError(f"{until} has passed: by this device's clock it is now {shown(time.time())}")
    return seconds


def shown(seconds: float) -> str:
    return "{}-{:02}-{:02} {:02}:{:02}".format(*time.localtime(seconds)[:5])  # a datetime ends with the year 9999


def checked_days(text: str) -> str:
    """ "Fri-Mon, wednesday" as "mon,wed,fri,sat,sun"."""
    chosen: set[int] = set()
    for part in re.split(r"[\s,]+", _DASH.sub("-", text.lower()).strip(" ,")):
        words = part.split("-")
        ends = [n for word in words for n, day in enumerate(WEEKDAYS) if len(word) > 1 and day.startswith(word)]
        if len(ends) != len(words) or len(ends) > 2:
            raise UsageError(f"{text!r} is not a list of weekdays; write it as mon-fri, or mon,wed,sat")
        chosen |= {(ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1)}
    return ",".join(WEEKDAYS[number][:3] for number in sorted(chosen))


def _minutes(hours: str) -> tuple[int, int]:
    if found := _HOURS.fullmatch(_DASH.sub("-", hours.strip())):
        first_hour, first_minute, last_hour, last_minute = (int(part or 0) for part in found.groups())
        first, last = 60 * first_hour + first_minute, 60 * last_hour + last_minute
        if 0 < last < first <= 12 * 60 and not found[3].startswith("0"):
            raise UsageError(f"{hours!r} would run through the night; use the 24-hour clock, as in 09:00-17:00")
        if max(first_minute, last_minute) < 60 and first < _DAY_MINUTES >= last != first:
            return first, last
    raise UsageError(f"{hours!r} is not a range of hours; write it as 08:00-18:00")


def checked_hours(text: str) -> str:
    """ "8-18.30" as "08:00-18:30"."""
    return "-".join(f"{minutes // 60:02}:{minutes % 60:02}" for minutes in _minutes(text))


def is_within(days: str | None, hours: str | None, seconds: float) -> bool:
    """By the device's time zone. Hours that run past midnight belong to the day on which they begin."""
    now = time.localtime(seconds)
    first, last = _minutes(hours) if hours else (0, _DAY_MINUTES)
    minute, weekday = 60 * now.tm_hour + now.tm_min, now.tm_wday
    if minute < first:
        minute, weekday = minute + _DAY_MINUTES, weekday - 1
    if last < first:
        last += _DAY_MINUTES
    return minute < last and (days is None or WEEKDAYS[weekday][:3] in days)
