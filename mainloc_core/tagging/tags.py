"""The BIOES tag scheme: 0 is outside, then begin, inside, end and single for each type."""

from typing import NamedTuple

import numpy as np

from mainloc_core.arrays import Flags, Ints, ranges

BEGIN, INSIDE, END, SINGLE = range(4)


class Spans(NamedTuple):
    """Entities as parallel arrays. Ends are exclusive; types index the tagger's types."""

    starts: Ints
    ends: Ints
    types: Ints


def tag_count(type_count: int) -> int:
    return 1 + 4 * type_count


def _needs_next(tags: Ints) -> Flags:
    return (tags > 0) & np.isin((tags - 1) % 4, (BEGIN, INSIDE))


def _needs_previous(tags: Ints) -> Flags:
    return (tags > 0) & np.isin((tags - 1) % 4, (INSIDE, END))


def _continues(previous: Ints, tags: Ints) -> Flags:
    same_type = (previous - 1) // 4 == (tags - 1) // 4
    return _needs_next(previous) & _needs_previous(tags) & same_type


def legal_moves(count: int) -> tuple[Flags, Flags, Flags]:
    """Which tags may open a text, which [from, to] pairs may follow, and which may close it."""
    tags = np.arange(count)
    opens, closes = ~_needs_previous(tags), ~_needs_next(tags)
    return opens, _continues(tags[:, None], tags) | (closes[:, None] & opens), closes


def tags_of(spans: Spans, length: int) -> Ints:
    """One tag per character."""
    tags = np.zeros(length, dtype=np.int64)
    first, sizes = 1 + 4 * spans.types, spans.ends - spans.starts
    tags[ranges(spans.starts, sizes)] = np.repeat(first + INSIDE, sizes)
    tags[spans.starts] = first + BEGIN
    tags[spans.ends - 1] = first + np.where(sizes == 1, SINGLE, END)
    return tags


def spans_of(tags: Ints) -> Spans:
    """The well-formed entities in a run of tags."""
    continues = _continues(np.r_[0, tags][:-1], tags)
    run_start = np.maximum.accumulate(np.where(continues, 0, np.arange(len(tags))))
    last = np.flatnonzero((tags > 0) & ~_needs_next(tags) & ~_needs_previous(tags[run_start]))
    return Spans(run_start[last], last + 1, (tags[last] - 1) // 4)
