"""The one way in which `count`, `export` and `report` choose rows."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal, TypedDict
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mainloc_core.archive.dates import read_date
from mainloc_core.errors import UsageError
from mainloc_core.gazetteer.boundaries import check_year
from mainloc_core.schema import CHINA_TIME

Moment = str | int | date
Boundaries = int | Literal["published"] | None

log = logging.getLogger(__name__)
_CHINA = ZoneInfo(CHINA_TIME)
_TICK = timedelta(microseconds=1)
_DAYS_AGO = {"today": 0, "今天": 0, "yesterday": 1, "昨天": 1}
_CALENDAR_DATES = (
    re.compile(r"([1-9]\d{3})(?:(\d\d)(\d\d)?)?"),
    re.compile(r"([1-9]\d{3})(?:[-/.年](\d\d?)(?:[-/.月](\d\d?))?)?[年月日号]?"),
)
# Arrow's engine is many times quicker than Python's, but reads these differently: to it, for one,
# no Chinese character is a \w.
_FOR_PYTHON_ONLY = re.compile(r"\\\w|\(\?(?!:|i\))|\[:|\{,|[*+?}]\+")


class SelectionFlags(TypedDict, total=False):
    """The keywords by which a Python call chooses rows."""

    within: str | int | None
    since: Moment | None
    until: Moment | None
    added_since: Moment | None
    topic: str | Sequence[str] | None
    match: str | None
    min_confidence: float | None
    boundaries: int | str | None


class Selection:
    """What a user wrote, checked. A year, a month or a day is taken whole.

    `since` and `until` become the first and the last moment that count, in China's time. A row
    needs any one of the `topics`.
    """

    def __init__(
        self,
        within: str | int | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        match: str | None = None,
        boundaries: int | str | None = None,
        topic: str | Sequence[str] | None = None,
        added_since: Moment | None = None,
        min_confidence: float | None = None,
    ) -> None:
        self.within = None if within is None else _filled(within, "--within").strip()
        self.since = None if since is None else _span(since, "--since")[0]
        self.until = None if until is None else _span(until, "--until")[1]
        self.added_since = None if added_since is None else _span(added_since, "--added-since")[0]
        self.match = None if match is None else _pattern(_filled(match, "--match"))
        topics = [topic] if isinstance(topic, str) else topic or []
        self.topics = [_filled(name, "--topic") for name in topics]
        self.boundaries, self.min_confidence = _boundaries(boundaries), min_confidence
        if self.since and self.until and self.since > self.until:
            raise UsageError(f"--since {since} is after --until {until}")
        if min_confidence is not None and not 0 <= min_confidence <= 1:
            raise UsageError(f"--min-confidence {min_confidence}: give a number from 0 to 1")

    @property
    def has_dates(self) -> bool:
        return bool(self.since or self.until)

    @property
    def has_subject(self) -> bool:
        """Whether rows are chosen by what they say, so that the others make a denominator."""
        return bool(self.match or self.topics)

    def has_topic(self, listed: pa.ChunkedArray) -> pa.ChunkedArray:
        """Whether each cell of the column `topics` has one of ours."""
        names = "|".join(map(re.escape, self.topics))
        return pc.match_substring_regex(listed, f"(^|;)({names})(;|$)").fill_null(False)

    def matches(self, texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        """Whether `match`, as Python's `re` reads it, is in each text. It is in no null."""
        pattern = self.match or ""
        if not _FOR_PYTHON_ONLY.search(pattern):
            try:
                return pc.match_substring_regex(texts, pattern).fill_null(False)
            except pa.ArrowInvalid:  # valid for Python, as was checked
                pass
        search = re.compile(pattern).search
        found = [text is not None and search(text) is not None for text in texts.to_pylist()]
        return pa.array(found, pa.bool_())


def _filled(value: str | int, flag: str) -> str:
    """An empty value is most likely a shell variable that was not set."""
    if not str(value).strip():
        raise UsageError(f"{flag} is empty; give a value, or leave it out")
    return str(value)


def _pattern(match: str) -> str:
    try:
        re.compile(match)
    except (re.error, OverflowError, RecursionError) as error:
        raise UsageError(
            f"--match {match} is not a regular expression: {error}. "
            r"Put \ before any of ( ) [ * + ? that is meant as itself"
        ) from error
    if "｜" in match and "|" not in match:  # as a Chinese keyboard types it
        log.warning('--match looks for ｜ itself. For "or", write the half-width |.')
    return match


def _span(written: Moment, flag: str) -> tuple[datetime, datetime]:
    """The first and last moment of a year, a month or a day. A time of day is both."""
    if isinstance(written, datetime) and written.time() == time() and not written.tzinfo:
        written = written.date()  # pandas has no other way to say a day
    text = unicodedata.normalize("NFKC", str(written)).strip().lower()
    if text in _DAYS_AGO:
        text = str(datetime.now(_CHINA).date() - timedelta(_DAYS_AGO[text]))
    if parts := next(filter(None, (form.fullmatch(text) for form in _CALENDAR_DATES)), None):
        try:
            return _calendar_span("-".join(f"{int(part):02}" for part in parts.groups() if part))
        except ValueError as error:
            raise UsageError(f"{flag} {written} is not in the calendar") from error
    microseconds = None if text.isdecimal() else read_date(text.upper())
    if microseconds is None:
        raise UsageError(
            f"{flag} {written} is not a date; write it year first, as 2024, 2024-03, 2024-03-01 "
            "or '2024-03-01 08:00', or write today or yesterday"
        )
    moment = (datetime.fromtimestamp(0, UTC) + microseconds * _TICK).astimezone(_CHINA)
    return moment, moment


def _calendar_span(iso: str) -> tuple[datetime, datetime]:
    period = np.datetime64(iso)  # a year, a month or a day, so adding 1 gives the next
    first, following = np.array([period, period + 1], "datetime64[us]")
    return first.item().replace(tzinfo=_CHINA), (following - 1).item().replace(tzinfo=_CHINA)


def _boundaries(written: int | str | None) -> Boundaries:
    if written is None:
        return None
    if written == "published":
        return "published"
    if not str(written).isdecimal():
        raise UsageError(f"--boundaries {written}: give a year, such as 2015, or published")
    return check_year(int(written))
