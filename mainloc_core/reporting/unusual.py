"""The places that have many more new stories on a day than in the four weeks before it."""

from collections.abc import Iterator, Sequence
from copy import copy
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
import pyarrow as pa

from mainloc_core.analysis.rows import ChosenRows
from mainloc_core.arrays import Flags, Floats, Ints
from mainloc_core.database import Database
from mainloc_core.gazetteer.places import ABROAD_NAME, NOWHERE_NAME
from mainloc_core.reporting.day_counts import DAY_SQL
from mainloc_core.reporting.headlines import STORY_SQL, headline_columns, stored_columns
from mainloc_core.reporting.recent_days import DAYS_BEFORE, SPAN, RecentDay
from mainloc_core.reporting.tree import PlaceTree
from mainloc_core.schema import CHINA_TIME

_FEWEST_STORIES, _LEAST_RATIO, _LEAST_SCORE = 3, 1.5, 3.25
_SPREAD_OF_CHANCE = 0.5  # of the square root of a Poisson count, whatever its mean
_HEADLINES = 12
_NO_PLACES = ("", ABROAD_NAME, NOWHERE_NAME)

# A story is new to a place on the first day that it appears there.
_STORY_DAYS = f"""
    CREATE TABLE story_days AS
    SELECT holder, {STORY_SQL} AS key, {DAY_SQL} AS day, count(*) AS copies, min(number) AS number,
        day = min(day) OVER (PARTITION BY holder, key) AS is_new
    FROM recent JOIN holders USING (place) WHERE depth > 0
    GROUP BY holder, key, day
"""
_LEADING_STORIES = """
    WITH most_copied AS (
        SELECT owner, copies, number FROM story_days JOIN unusual USING (holder, day) WHERE is_new
        QUALIFY row_number() OVER (PARTITION BY owner ORDER BY copies DESC, number) <= $most
    )
    FROM most_copied JOIN recent USING (number) ORDER BY copies DESC, number
"""


class UnusualPlace(msgspec.Struct):
    day: int
    place: int
    path: str
    articles: int
    usual: float
    score: float
    daily: list[int]  # stories, in the four weeks and on the day itself
    leading: list[tuple[int, int]] = []  # the row among the examples, and the copies, of a story


def unusual_places(
    chosen: ChosenRows, tree: PlaceTree, days: Sequence[RecentDay]
) -> tuple[list[UnusualPlace], dict[str, list]]:
    """The most unusual first, and a headline of each of their most reprinted new stories."""
    days = [day for day in days if day.has_history]
    if not days:
        return [], {}
    first_day = days[0].day - days[0].position
    recent, database = _recent_rows(chosen, first_day), Database()
    database.add_stream("rows", tree.placed(recent, stored_columns(chosen.output)))
    database.query("CREATE TABLE recent AS FROM rows")
    database.add_table("holders", tree.holders())
    database.query(_STORY_DAYS)
    counted = database.query(
        "SELECT holder, day, count_if(is_new)::BIGINT, sum(copies)::BIGINT FROM story_days "
        "GROUP BY ALL"
    )
    places, dates, new, copies = (column.to_numpy() for column in counted.columns)
    stories, articles = np.zeros((2, len(tree), SPAN), np.int64)
    stories[places, dates - first_day], articles[places, dates - first_day] = new, copies
    found = [each for day in days for each in _unusual_on(day, stories, articles, tree)]
    if not found:
        return [], {}
    wanted = [{"owner": n, "holder": each.place, "day": each.day} for n, each in enumerate(found)]
    database.add_table("unusual", pa.Table.from_pylist(wanted))
    examples = database.query(_LEADING_STORIES, {"most": _HEADLINES})
    for row, story in enumerate(examples.select(["owner", "copies"]).to_pylist()):
        found[story["owner"]].leading.append((row, story["copies"]))
    return sorted(found, key=lambda each: -each.score), headline_columns(examples, recent)


def _recent_rows(chosen: ChosenRows, first_day: int) -> ChosenRows:
    """The whole SPAN is read, whatever --since and --added-since say, to know what is usual."""
    since = datetime.fromordinal(first_day).replace(tzinfo=ZoneInfo(CHINA_TIME))
    end = since + timedelta(SPAN, microseconds=-1)
    recent = copy(chosen)
    recent.selection = selection = copy(chosen.selection)
    selection.since, selection.until = since, min(end, selection.until or end)
    selection.added_since = None
    return recent


def _unusual_on(
    day: RecentDay, stories: Ints, articles: Ints, tree: PlaceTree
) -> Iterator[UnusualPlace]:
    """A place must stand out even without the excess of the unusual places inside it."""
    usual, spread = _habits(stories, day)
    counts, expected = stories[:, day.position], usual * day.growth
    scores, explained = _scores(counts, expected, spread), np.zeros(len(tree))
    for place in np.flatnonzero(_stand_out(counts, expected, spread))[::-1].tolist():
        path, rest = tree.paths[place], counts[place] - explained[place]
        if path not in _NO_PLACES and _stand_out(rest, expected[place], spread[place]):
            explained[tree.lineages[place]] += rest - expected[place]
            daily = stories[place, day.position - DAYS_BEFORE : day.position + 1].tolist()
            copies, mean = int(articles[place, day.position]), float(usual[place])
            yield UnusualPlace(day.day, place, path, copies, mean, float(scores[place]), daily)


def _habits(stories: Ints, day: RecentDay) -> tuple[Floats, Floats]:
    """Each place's mean in the weeks before, and how far the roots of its counts rose above it.

    Falls are left out, so that quiet weekends do not make a burst harder to see.
    """
    before = stories[:, day.before]
    usual = before.mean(axis=1)
    rises = np.maximum(np.sqrt(before) - np.sqrt(usual)[:, None], 0)
    return usual, np.maximum(np.sqrt(2 * (rises**2).mean(axis=1)), _SPREAD_OF_CHANCE)


def _scores(counts: Ints, expected: Floats, spread: Floats) -> Floats:
    """On square roots, chance moves a small place's count as far as a large one's."""
    return (np.sqrt(np.maximum(counts, 0)) - np.sqrt(expected)) / spread


def _stand_out(counts: Ints, expected: Floats, spread: Floats) -> Flags:
    is_many = (counts >= _FEWEST_STORIES) & (counts >= _LEAST_RATIO * expected)
    return is_many & (_scores(counts, expected, spread) >= _LEAST_SCORE)
