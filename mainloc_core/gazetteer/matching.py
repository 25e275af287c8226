"""Find many names in a long text at once, a character at a time for all positions together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mainloc_core.arrays import Flags, Ints, offsets_of
from mainloc_core.text.folding import CODE_COUNT, Codes, JoinedText, pair_numbers

Hashes = NDArray[np.uint64]
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_PAIR_BUCKETS, _SLOT_BITS, _BUCKET_BITS = 1 << 20, 20, 17
_GOES_ON, _IS_WHOLE = 1, 2


class Hits(NamedTuple):
    """Where names occur. Starts and ends both rise; `names` index a list of strings."""

    starts: Ints
    ends: Ints
    names: Ints

    def take(self, chosen: Ints | Flags) -> "Hits":
        return Hits(self.starts[chosen], self.ends[chosen], self.names[chosen])


class NameFinder:
    """Small tables say whether a name may start with some characters. A 64-bit hash confirms it."""

    def __init__(self, names: Sequence[str]) -> None:
        text = JoinedText.of(names)
        lengths = text.ends - text.starts
        self._longest = int(lengths.max(initial=0))
        self._singles = np.zeros(CODE_COUNT, dtype=bool)
        self._singles[text.codes[text.starts[lengths == 1]]] = True
        self._pairs = np.zeros(_PAIR_BUCKETS, dtype=bool)
        starts = text.starts[lengths > 1]
        self._pairs[pair_numbers(text.codes[starts], text.codes[starts + 1], _PAIR_BUCKETS)] = True
        self._prefixes = np.zeros(1 << _SLOT_BITS, dtype=np.uint8)
        hashes = np.ones(len(names), dtype=np.uint64)
        for done in range(self._longest):
            longer = np.flatnonzero(lengths > done)
            hashes[longer] = _extended(hashes[longer], text.codes[text.starts[longer] + done])
            slots, is_whole = _slots(hashes[longer]), lengths[longer] == done + 1
            self._prefixes[slots[is_whole]] |= _IS_WHOLE
            self._prefixes[slots[~is_whole]] |= _GOES_ON
        self._names = np.argsort(hashes)
        self._hashes = np.append(hashes[self._names], ~np.uint64(0))
        in_buckets = np.bincount(_buckets(self._hashes), minlength=1 << _BUCKET_BITS)
        self._bucket_starts = offsets_of(in_buckets).astype(np.int32)

    def find(self, codes: Codes) -> Hits:
        """Every name that is not inside a longer one. Both of 和平顶山's overlapping names stay."""
        may_start = self._singles.take(codes)
        may_start[:-1] |= self._pairs.take(pair_numbers(codes[:-1], codes[1:], _PAIR_BUCKETS))
        starts = np.flatnonzero(may_start)
        ends, wholes = np.zeros(len(starts), dtype=np.int64), np.zeros(len(starts), dtype=np.int64)
        alive, hashes = np.arange(len(starts)), np.ones(len(starts), dtype=np.uint64)
        for done in range(self._longest):
            positions = starts.take(alive) + done
            hashes = _extended(hashes, codes.take(positions, mode="clip"))
            marks = self._prefixes.take(_slots(hashes))
            likely = np.flatnonzero(marks & _IS_WHOLE)
            nearest = self._nearest(hashes.take(likely))
            is_name = self._hashes.take(nearest) == hashes.take(likely)
            found = likely[is_name]
            ends[alive[found]], wholes[alive[found]] = positions[found] + 1, nearest[is_name]
            going_on = np.flatnonzero(marks & _GOES_ON)
            if not len(going_on):
                break
            alive, hashes = alive.take(going_on), hashes.take(going_on)
        outermost = np.flatnonzero(np.diff(np.maximum.accumulate(ends), prepend=0))
        return Hits(starts[outermost], ends[outermost], self._names[wholes[outermost]])

    def _nearest(self, hashes: Hashes) -> Ints:
        """What `searchsorted` gives, in a step or two from the start of each one's bucket."""
        nearest = self._bucket_starts.take(_buckets(hashes))
        while (is_below := self._hashes.take(nearest) < hashes).any():
            nearest += is_below
        return nearest


def _buckets(hashes: Hashes) -> Ints:
    return _slots(hashes) >> (_SLOT_BITS - _BUCKET_BITS)


def _extended(hashes: Hashes, codes: Codes) -> Hashes:
    return (hashes * _MULTIPLIER + codes) * _MULTIPLIER


def _slots(hashes: Hashes) -> Ints:
    return (hashes >> np.uint64(64 - _SLOT_BITS)).view(np.int64)
