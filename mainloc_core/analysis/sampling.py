"""A random sample for a person to check, with each article's text from its source file."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa

from mainloc_core.analysis.headers import CHECKED, STRATUM_SIZE
from mainloc_core.analysis.rows import ChosenRows, articles_in_words
from mainloc_core.analysis.sheet import NamedArrays
from mainloc_core.archive.batches import read_articles
from mainloc_core.archive.sources import MEMBER_MARK
from mainloc_core.errors import in_one_line

log = logging.getLogger(__name__)
LARGEST_SAMPLE = 500_000
PLACED_ODDS = 3  # a row with a place in China is this many times as likely to be drawn
# A row's lot comes from the row itself, so the sample does not depend on how the files lie. The two
# strata take turns in proportion, so any first rows are a sample too.
_DRAW = """
    WITH lots AS (
        SELECT row_number() OVER () - 1 AS position, scope = 'domestic' AS is_placed,
            md5_number_lower(concat_ws(' ', $seed, id, epoch_us(published), source_row)) AS lot
        FROM rows
    ), strata AS (
        SELECT is_placed, count(*) AS stratum_size, min_by(position, lot, $size) AS drawn
        FROM lots GROUP BY is_placed
    )
    SELECT position, is_placed, stratum_size
    FROM strata, unnest(drawn) WITH ORDINALITY AS ranked(position, rank)
    ORDER BY (rank - 1) / (stratum_size * if(is_placed, $odds, 1)), NOT is_placed LIMIT $size
"""


def draw_sample(
    chosen: ChosenRows, columns: Sequence[str], size: int, seed: int
) -> tuple[pa.Table, NamedArrays]:
    """The rows, and the columns that a sample adds to them."""
    database = chosen.database(["scope", "id", "published", "source_row"])
    drawn = database.query(_DRAW, {"seed": str(seed), "odds": PLACED_ODDS, "size": size})
    if len(drawn) < size:
        log.warning("The sample is all that was chosen: %s.", articles_in_words(len(drawn)))
    positions, is_placed, sizes = (column.to_numpy() for column in drawn.columns)
    found, start = [chosen.schema_of(columns).empty_table()], 0
    for rows in chosen.batches(columns):
        found.append(rows.filter(np.isin(np.arange(start, start + len(rows)), positions)))
        start += len(rows)
    rows = pa.concat_tables(found).take(positions.argsort().argsort())
    weights = sizes / np.where(is_placed, is_placed.sum(), (~is_placed).sum())
    return rows, {
        CHECKED: pa.nulls(len(rows), pa.string()),
        "body": _bodies(chosen, rows),
        "weight": pa.array(weights.round(4)),
        STRATUM_SIZE: pa.array(sizes),
    }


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
    return article.source_file, article.source_row, article.id, article.title or article.published
