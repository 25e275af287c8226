"""A random sample for a person to check, with each article's text from its source file."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import pyarrow as pa

from mainloc_core.analysis.headers import CHECKED, DRAWN_WITHIN, STRATUM_SIZE
from mainloc_core.analysis.rows import NUMBER, ChosenRows, articles_in_words
from mainloc_core.analysis.sheet import NamedArrays
from mainloc_core.archive.batches import read_articles
from mainloc_core.archive.sources import MEMBER_MARK
from mainloc_core.database import Database
from mainloc_core.errors import in_one_line

log = logging.getLogger(__name__)
LARGEST_SAMPLE = 500_000
PLACED_ODDS = 3  # a row with a place in China is this many times as likely to be drawn
# A row's lot comes from the row itself, so the sample does not depend on how the files lie. The two
# strata take turns in proportion, so any first rows are a sample too.
_DRAW = f"""
    WITH lots AS (
        SELECT {NUMBER} AS number, scope = 'domestic' AS is_placed,
            md5_number_lower(concat_ws(' ', $seed, id, epoch_us(published), source_row)) AS lot
        FROM rows
    ), strata AS (
        SELECT is_placed, count(*) AS stratum_size, min_by(number, lot, $size) AS lowest
        FROM lots GROUP BY is_placed
    ), drawn AS (
        SELECT number, is_placed, stratum_size,
            (rank - 1) / (stratum_size * if(is_placed, {PLACED_ODDS}, 1)) AS turn
        FROM strata, unnest(lowest) WITH ORDINALITY AS ranked(number, rank)
        ORDER BY turn, NOT is_placed LIMIT $size
    )
    SELECT number, stratum_size,
        round(stratum_size / count(*) OVER (PARTITION BY is_placed), 4) AS weight
    FROM drawn ORDER BY turn, NOT is_placed
"""


def draw_sample(
    chosen: ChosenRows, columns: Sequence[str], size: int, seed: int
) -> tuple[pa.Table, NamedArrays]:
    """The rows, and the columns that a sample adds to them."""
    database = Database()
    database.add_stream("rows", chosen.batches([NUMBER, "scope", "id", "published", "source_row"]))
    drawn = database.query(_DRAW, {"seed": str(seed), "size": int(size)})
    if len(drawn) < size:
        log.warning("The sample is all that was chosen: %s.", articles_in_words(len(drawn)))
    rows = chosen.rows_numbered(drawn["number"], columns)
    added = {
        CHECKED: pa.nulls(len(rows), pa.string()),
        "body": _bodies(chosen, rows),
        "weight": drawn["weight"],
        STRATUM_SIZE: drawn["stratum_size"],
    }
    if within := chosen.areas.within:
        added[DRAWN_WITHIN] = pa.repeat(within.path, len(rows))
    return rows, added


def _bodies(chosen: ChosenRows, rows: pa.Table) -> pa.Array:
    """Null where the source has gone, or has another article in that row now."""
    named = rows.select(["source_file", "source_row", "id", "title"])
    named = named.append_column("published", rows["published"].cast(pa.int64()))
    keys = [_key(SimpleNamespace(**row)) for row in named.to_pylist()]
    wanted: dict[str, set[tuple]] = defaultdict(set)
    for key in keys:
        wanted[key[0].partition(MEMBER_MARK)[0]].add(key)
    bodies: dict[tuple, str] = {}
    failures: list[str] = []
    for path, left in wanted.items():
        try:
            for batch in read_articles([path], chosen.output.reading_of(path)):
                for key, body in zip(map(_key, batch.rows), batch.texts.plain[1::2], strict=True):
                    if key in left:
                        bodies[key] = body
                        left.remove(key)
                if not left:
                    break
            else:
                failures.append(f"{path} has changed")
        except Exception as error:  # a source that is out of reach need not cost the whole sample
            if not (told := in_one_line(error)):
                raise
            failures.append(str(told))
    if failures:
        lacking = articles_in_words(sum(key not in bodies for key in keys))
        log.warning("The sample lacks the text of %s. For one, %s", lacking, failures[0])
    return pa.array([bodies.get(key) for key in keys], pa.string())


def _key(article: Any) -> tuple:
    """A file that is written afresh each day may number its rows alike, so an id is not enough."""
    return article.source_file, article.source_row, article.id, article.title, article.published
