"""The folder's latest days, and the four weeks against which each is judged."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

import msgspec
import numpy as np

from mainloc_core.analysis.rows import ChosenRows, stored_rows
from mainloc_core.arrays import Ints
from mainloc_core.database import Database
from mainloc_core.reporting.day_counts import DAY_SQL, UNDATED
from mainloc_core.schema import CHINA_TIME

_JUDGED_DAYS, DAYS_BEFORE = 7, 28
SPAN = _JUDGED_DAYS + DAYS_BEFORE
_FEWEST_DAYS_BEFORE = 7
_FEWEST_PROVINCES, _FEWEST_A_DAY = 5, 3
_THIN = 0.25


class RecentDay(msgspec.Struct, rename="camel"):
    """`position` and `before` index the SPAN days that end with the latest."""

    day: int
    position: int
    before: list[int]  # days on which the folder has no article at all are gaps, and not quiet days
    has_history: bool
    growth: float  # of the whole feed on this day; at least 1
    is_thin: bool  # as when the day has only begun


def recent_days(chosen: ChosenRows) -> list[RecentDay]:
    """Latest first. They are the whole folder's, so a quiet place does not show old news as new."""
    selection, database = chosen.selection, Database()
    database.add_stream("rows", stored_rows(chosen.output, ["province", "published"]))
    counted = database.query(
        f"""SELECT dense_rank() OVER (ORDER BY province) - 1, {DAY_SQL} AS day, count(*)
        FROM rows GROUP BY province, day"""
    )
    provinces, days, counts = (column.to_numpy() for column in counted.columns)
    # An article dated in the future is misdated.
    last = datetime.now(ZoneInfo(CHINA_TIME)).toordinal()
    if selection.until:
        last = min(last, selection.until.toordinal())
    first = (selection.since or date.min).toordinal()
    latest = int(days[days <= last].max(initial=UNDATED))
    if latest < first:
        return []
    start = latest - SPAN + 1
    inside = (days >= start) & (days <= latest)
    articles = np.zeros((provinces.max() + 1, SPAN), np.int64)
    articles[provinces[inside], days[inside] - start] = counts[inside]
    return [
        _recent_day(articles, start, position)
        for position in range(SPAN - 1, DAYS_BEFORE - 1, -1)
        if articles[:, position].any() and start + position >= first
    ]


def _recent_day(articles: Ints, start: int, position: int) -> RecentDay:
    before = [day for day in range(position - DAYS_BEFORE, position) if articles[:, day].any()]
    usual = articles[:, before].sum(axis=1) / max(1, len(before))
    now = articles[:, position]
    # The middle province's, because one event can double a total, but leaves most provinces alone.
    ratios = now[usual >= _FEWEST_A_DAY] / usual[usual >= _FEWEST_A_DAY]
    growth = max(1.0, float(np.median(ratios))) if len(ratios) >= _FEWEST_PROVINCES else 1.0
    has_history, is_thin = len(before) >= _FEWEST_DAYS_BEFORE, bool(now.sum() < _THIN * usual.sum())
    return RecentDay(start + position, position, before, has_history, growth, is_thin)
