"""Which of the table `articles` a page holds. A large folder's would not all fit."""

import pyarrow as pa

from mainloc_core.database import Database

_ALL_UP_TO = 5_000
_FROM_BUSY_DAYS, _FROM_ONE_DAY = 8_000, 3
_PER_CITY, _PER_COUNTY_IF_CROWDED, _CROWDED = 8, 1, 500  # places

# The first of each place and city by some key. A county's are also its city's.
_FIRSTS = """
    INSERT INTO held
    WITH firsts AS (
        SELECT unnest(min_by(number, {key}, $per_city)) AS number FROM articles GROUP BY place
    )
    SELECT number
    FROM firsts JOIN articles USING (number) JOIN holders USING (place)
    WHERE depth >= 2 OR holder = place
    QUALIFY row_number() OVER (PARTITION BY holder ORDER BY {key}, number)
        <= if(depth <= 2, $per_city, $per_county)
"""
# A day's claim grows with its articles, and falls with its rank among its place's days. A high
# rank in its month will also do, so that every stretch of a long archive has something to show.
# Without the one key `cell`, DuckDB joins the tables in a far slower order.
_BUSY_DAYS = """
    INSERT INTO held
    WITH days AS (
        SELECT holder, day, count(*) AS articles
        FROM articles JOIN holders USING (place) GROUP BY ALL HAVING articles > 1
    ), busy AS (
        SELECT hash(holder, day) AS cell, sqrt(articles) / least(
            row_number() OVER (PARTITION BY holder ORDER BY articles DESC, day),
            4 * row_number() OVER (PARTITION BY holder, day // 30 ORDER BY articles DESC, day)
        ) AS claim
        FROM days ORDER BY claim DESC, cell LIMIT $most
    ), drawn AS (
        SELECT claim, min_by(number, hash(number), $per_day) AS numbers
        FROM articles JOIN holders USING (place) JOIN busy ON cell = hash(holder, day)
        GROUP BY cell, claim
    )
    SELECT number FROM drawn, unnest(numbers) WITH ORDINALITY AS each(number, turn)
    ORDER BY claim / turn ** 2 DESC, number LIMIT $most
"""


def shortlist(database: Database) -> pa.Table:
    """Each place's newest and least sure articles, and some of its busiest days'.

    It gives their `number` and `place`. The numbers also stay in the table `held`.
    """
    sizes = "SELECT count(*) AS articles, count(DISTINCT place) AS places FROM articles"
    [size] = database.query(sizes).to_pylist()
    database.query("CREATE TABLE held (number BIGINT)")
    if size["articles"] <= _ALL_UP_TO:
        database.query("INSERT INTO held SELECT number FROM articles")
    else:
        per_county = _PER_COUNTY_IF_CROWDED if size["places"] > _CROWDED else _PER_CITY
        for key in ("age", "sureness"):
            database.query(
                _FIRSTS.format(key=key), {"per_city": _PER_CITY, "per_county": per_county}
            )
        database.query(_BUSY_DAYS, {"most": _FROM_BUSY_DAYS, "per_day": _FROM_ONE_DAY})
    return database.query(
        "SELECT number, place FROM articles SEMI JOIN held USING (number) ORDER BY ALL"
    )


def least_left_out(database: Database) -> dict[int, float]:
    """For each place, the confidence above which its shortlist is only a sample."""
    found = database.query(
        "SELECT place, min(sureness) FROM articles ANTI JOIN held USING (number) GROUP BY ALL"
    )
    return dict(zip(*found.to_pydict().values(), strict=True))
