"""Dates in the spellings that news archives use. Without an offset they are in China's time."""

import re
import unicodedata
from datetime import date, datetime, time, timedelta
from email.utils import parsedate_to_datetime
from typing import Any
from zoneinfo import ZoneInfo

from mainloc_core.schema import CHINA_TIME

_CHINA = ZoneInfo(CHINA_TIME)
_YEAR_FIRST = re.compile(
    r"(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?) ?[日号]?"
    r"(?:[ T]*(?:(?:星期|周). *)?(上午|下午)? ?"
    r"(\d\d?)[:时点](\d\d?)(?:[:分](\d\d?)(?:\.\d+)?)?[分秒]?)?"
    r" ?([AP]M)? ?(Z|UTC|GMT|[+-]\d\d:?\d\d)?"
)
_NUMBER = re.compile(r"\d+(\.\d+)?")
_MONTH_NAME = re.compile(r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.I)
_MERIDIEM = re.compile(r"(?<=\d) ?([AP])M\b", re.I)
_EXCEL_EPOCH = datetime(1899, 12, 30)
_YEARS = range(1800, 2200)


def read_date(value: Any) -> int | None:
    """Microseconds since 1970, or None. 01/02/2024 is None, because it reads two ways."""
    try:
        moment = value if isinstance(value, date) else _parse(str(value).strip())
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment, time())
        if moment.year not in _YEARS:
            return None
        return round((moment if moment.tzinfo else moment.replace(tzinfo=_CHINA)).timestamp() * 1e6)
    except (ValueError, OverflowError, OSError):
        return None


def _parse(text: str) -> datetime:
    if _NUMBER.fullmatch(text):
        return _from_number(text)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        text = unicodedata.normalize("NFKC", text)
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day, half, hour, minute, second, meridiem, zone = match.groups()
        hours = int(hour or 0)
        if half or meridiem:
            hours = hours % 12 + 12 * ((half or meridiem) in ("下午", "PM"))
        clock = f"{hours:02}:{minute or 0:0>2}:{second or 0:0>2}"
        offset = "Z" if zone in ("UTC", "GMT") else zone or ""
        return datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{clock}{offset}")
    if not _MONTH_NAME.search(text):
        raise ValueError(text)
    # In Chinese sources CST is China's time, not Chicago's.
    text = text.replace("CST", "+0800").replace("-0000", "+0000") + " 00:00" * (":" not in text)
    moment = parsedate_to_datetime(_MERIDIEM.sub("", text))
    if half_of_day := _MERIDIEM.search(text):
        return moment.replace(hour=moment.hour % 12 + 12 * (half_of_day[1].upper() == "P"))
    return moment


def _from_number(text: str) -> datetime:
    number, digits = float(text), len(text.partition(".")[0])
    if digits == 5:
        return _EXCEL_EPOCH + timedelta(seconds=round(number * 86_400))
    if digits in (8, 12, 14) and text.startswith(("19", "20")):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:digits] or '00'}")
    if digits in (9, 10, 12, 13):
        return datetime.fromtimestamp(number / (1000 if digits > 10 else 1), _CHINA)
    raise ValueError(text)
