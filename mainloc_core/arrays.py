"""Small numpy idioms for ragged data held in flat arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]


def offsets_of(counts: Ints) -> Ints:
    """Where each group starts, and where the last one ends: [2, 3] gives [0, 2, 5]."""
    offsets = np.zeros(len(counts) + 1, dtype=np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def ranges(starts: Ints, counts: Ints) -> Ints:
    """Ranges laid end to end: starts [5, 0] and counts [2, 3] give [5, 6, 0, 1, 2]."""
    offsets = offsets_of(counts)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], counts)


def owners(counts: Ints) -> Ints:
    """The group of each member: [2, 3] gives [0, 0, 1, 1, 1]."""
    return np.repeat(np.arange(len(counts)), counts)


def group_max(groups: Ints, values: Floats, size: int) -> Floats:
    """The largest value in each of `size` groups, and at least zero."""
    largest = np.zeros(size, dtype=values.dtype)
    np.maximum.at(largest, groups, values)
    return largest


def rank_within(sorted_groups: Ints) -> Ints:
    """Each member's place in its group: [4, 4, 7] gives [0, 1, 0]."""
    index = np.arange(len(sorted_groups))
    opens_group = np.diff(sorted_groups, prepend=-1) != 0
    return index - np.maximum.accumulate(index * opens_group)
