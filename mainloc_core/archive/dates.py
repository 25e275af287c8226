"""Dates in the spellings that news archives use. Without an offset they are in China's time."""

import re
import unicodedata
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from mainloc_core.schema import CHINA_TIME

_CHINA = ZoneInfo(CHINA_TIME)
_EPOCH, _MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
# China's clocks have not changed since then, so a naive time needs no look-up.
_LAST_CLOCK_CHANGE, _EPOCH_IN_CHINA = 1991, datetime(1970, 1, 1, 8)
_EXCEL_EPOCH = datetime(1899, 12, 30)
_HOUR = 3600 * 10**6  # in microseconds
_YEARS = range(1800, 2200)

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH, _DAY = rf"\b(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?", r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR, _LATE_DAY = r"(?P<year>\d{4})", r"(?P<day>1[3-9]|[23]\d)"
_DAYS = [
    re.compile(rf"(?<!\d){pattern}(?!\d)", re.I)
    for pattern in (
        rf"{_YEAR} ?[-/.年] ?(?P<month>\d\d?) ?[-/.月] ?(?P<day>\d\d?)(?: ?[日号])?(?P<rest>.*)",
        rf"{_DAY}[ -]{_MONTH}[ ,-]+{_YEAR}(?P<rest>.*)",
        rf"{_MONTH} {_DAY},? {_YEAR}(?P<rest>.*)",
        rf"{_MONTH} {_DAY}(?P<rest> \d\d?:.*) {_YEAR}",  # Weibo's, and the date command's
        rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}(?P<rest>.*)",
        # With the year last, only a day over 12 shows which number is which.
        rf"{_LATE_DAY}[-/](?P<month>\d\d?)[-/]{_YEAR}(?P<rest>.*)",
        rf"(?P<month>\d\d?)[-/]{_LATE_DAY}[-/]{_YEAR}(?P<rest>.*)",
    )
]
_CLOCK = re.compile(
    r"(?P<half>凌晨|早上|上午|中午|下午|晚[上间間]?)? ?(?<!\d)(?P<hour>\d\d?)"
    r"(?:[:时時点](?P<minute>\d\d?)(?:[:分](?P<second>\d\d?)(?:[.,]\d+)?)?[分秒]?|[时時点])"
    r" ?(?P<meridiem>[AP]M\b)?",
    re.I,
)
_ZONE = re.compile(
    r" ?\(?(?P<name>(?i:z|utc|gmt|[ecmp][sd]t)\b|[A-Z]{1,5}\b)? ?(?:([+-])(\d\d?):?(\d\d)?(?!\d))?"
)
# In Chinese sources CST is China's time, not Chicago's.
_ZONE_HOURS = {
    **{"Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "CST": 8, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9},
    **{"CET": 1, "CEST": 2, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6},
    **{"PST": -8, "PDT": -7},
}
_FOREIGN_TIME = re.compile(r"(当地|當地|美东|美東|美西|东部|東部|太平洋|格林\w+)(时间|時間)")
_NUMBER = re.compile(r"\d+(\.\d+)?")
_COMPACT = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d([0-2]\d([0-5]\d){0,2})?")
_UNITS_A_SECOND = {9: 1, 10: 1, 12: 10**3, 13: 10**3, 16: 10**6, 19: 10**9}  # by digits
_LONGEST_DATE = 100


def read_date(value: Any) -> int | None:
    """Microseconds since 1970, or None. 01/02/2024 is None, because it reads two ways."""
    try:
        moment = value if isinstance(value, date) else _parse(str(value).strip())
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment, time())
        if moment.year not in _YEARS:
            return None
        if moment.tzinfo:
            return (moment - _EPOCH) // _MICROSECOND
        if moment.year > _LAST_CLOCK_CHANGE:
            return (moment - _EPOCH_IN_CHINA) // _MICROSECOND
        return (moment.replace(tzinfo=_CHINA) - _EPOCH) // _MICROSECOND
    except (ValueError, OverflowError, OSError):
        return None


def day_of(published: int | None) -> int | None:
    """The day in China of what `read_date` gave, counted from 1970."""
    return None if published is None else (published + 8 * _HOUR) // (24 * _HOUR)


def year_of(published: int | None) -> int:
    """The year in China of what `read_date` gave, or 0."""
    return 0 if published is None else (_EPOCH_IN_CHINA + timedelta(0, 0, published)).year


def _parse(text: str) -> datetime:
    if text[4:5] != "-" and _NUMBER.fullmatch(text):
        return _from_number(text)
    try:
        return datetime.fromisoformat(text.upper())
    except ValueError:
        return _from_words(unicodedata.normalize("NFKC", " ".join(text[:_LONGEST_DATE].split())))


def _from_words(text: str) -> datetime:
    """A day, then perhaps a time and its zone. Other words, such as 发布时间：, are passed over."""
    found = next(filter(None, (pattern.search(text) for pattern in _DAYS)), None)
    if not found or _FOREIGN_TIME.search(text):
        raise ValueError(text)
    name = found["month"].lower()
    month = _MONTHS.index(name) + 1 if name in _MONTHS else int(name)
    day = datetime(int(found["year"]), month, int(found["day"]))
    clock = _CLOCK.search(found["rest"])
    if not clock:
        return day
    hour, half = int(clock["hour"]), (clock["half"] or clock["meridiem"] or "").upper()
    if half.startswith(("下午", "晚", "PM")) or (half == "中午" and hour < 3):
        hour = hour % 12 + 12
    elif half in ("凌晨", "上午", "AM") and hour == 12:
        hour = 0
    minute, second = int(clock["minute"] or 0), int(clock["second"] or 0)
    zone = _zone(found["rest"][clock.end() :])
    return day.replace(hour=hour, minute=minute, second=second, tzinfo=zone)


def _zone(text: str) -> tzinfo | None:
    """A zone that is written but not known is an error, never China's time."""
    name, sign, hours, minutes = _ZONE.match(text).groups("")  # type: ignore[union-attr]
    if sign:
        return timezone(int(f"{sign}1") * timedelta(hours=int(hours), minutes=int(minutes or 0)))
    if name.upper() in _ZONE_HOURS:
        return timezone(timedelta(hours=_ZONE_HOURS[name.upper()]))
    if name or re.match(r" ?\[?[A-Z]\w+/\w", text):
        raise ValueError(text)
    return None


def _from_number(text: str) -> datetime:
    whole = text.partition(".")[0]
    if len(whole) == 5:
        return _EXCEL_EPOCH + timedelta(seconds=round(float(text) * 86_400))
    # As seconds since 1970, ten digits that start with 19 or 20 would lie in 2030 or later.
    if _COMPACT.fullmatch(whole):
        return datetime.fromisoformat(f"{whole[:8]}T{whole[8:] or '00'}")
    if len(whole) in _UNITS_A_SECOND and not whole.startswith(("19", "20")):
        return datetime.fromtimestamp(float(text) / _UNITS_A_SECOND[len(whole)], UTC)
    raise ValueError(text)
