"""Articles by place and day, written compactly for the page."""

import numpy as np

from mainloc_core.arrays import Ints, ranges
from mainloc_core.database import Database

# Days are counted from 1 January of the year 1, as Python counts them, which leaves 0 free.
UNDATED = 0
DAY_SQL = f"coalesce(published::DATE - DATE '0001-01-01' + 1, {UNDATED})::INTEGER"
_DIGITS = np.frombuffer(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", np.uint8
)
_DIGIT_BITS, _MORE = 5, 32


def day_counts(database: Database) -> dict[int, str]:
    """For each place that has articles of its own, from the table `articles`."""
    counted = database.query(
        "SELECT place, day, count(*)::INTEGER FROM articles GROUP BY ALL ORDER BY ALL"
    )
    places, days, counts = (column.to_numpy() for column in counted.columns)
    starts = np.flatnonzero(np.diff(places, prepend=-1))
    return {
        int(places[start]): as_text(days[start:end], counts[start:end])
        for start, end in zip(starts, [*starts[1:], len(places)], strict=False)
    }


def as_text(days: Ints, counts: Ints) -> str:
    """What `readDays` in days.js reads: millions of counts must fit in a page.

    An even number is twice the count of the next day, starting from UNDATED. An odd one is
    one more than twice the number of empty days to pass over first.
    """
    skipped = np.diff(days.astype(np.int64), prepend=UNDATED - 1) - 1
    numbers = np.column_stack([2 * skipped + 1, 2 * counts.astype(np.int64)]).ravel()
    return _base64_vlq(numbers[numbers != 1])


def _base64_vlq(numbers: Ints) -> str:
    """As in source maps: five bits a character, lowest first, and a sixth if more follow."""
    lengths = (np.frexp(numbers)[1] + _DIGIT_BITS - 1) // _DIGIT_BITS
    shifts = _DIGIT_BITS * ranges(np.zeros_like(lengths), lengths)
    rest = np.repeat(numbers, lengths) >> shifts
    return _DIGITS[np.where(rest < _MORE, rest, rest % _MORE + _MORE)].tobytes().decode()
