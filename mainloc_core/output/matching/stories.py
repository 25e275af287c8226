"""Give each new row its story: that of an earlier text which it reprints, or else its own.

A story has one place and spans at most 30 days, so one partition's rows and index are all it takes.
Rows that share a key are brought together by one sort, and only those neighbours are compared.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from tempfile import SpooledTemporaryFile

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from mainloc_core.arrays import Flags, Ints
from mainloc_core.output.folder.columns import SKETCH_COLUMNS, places_of, with_columns
from mainloc_core.output.folder.index import Span, search
from mainloc_core.output.folder.layout import OutputFolder
from mainloc_core.output.folder.ledger import IndexFile
from mainloc_core.output.matching.sketches import (
    SKETCH,
    Sketches,
    are_reprints,
    mixed,
    sketch,
    story_keys,
)

SKETCHES_IN_MEMORY, ROWS_SORTED_AT_ONCE = 100_000, 200_000
_LONGEST_STORY, _UNDATED = 30 * 86_400 * 10**6, -(2**62)
_COMPARED = 6  # of those with a key, the nearest in time; a key that more have is a stock phrase
_PAIRS_AT_ONCE, _MOST_SORTS = 2048, 16
_KEYS = SKETCH_COLUMNS.names[1:]
_DATED = pa.schema([("story", pa.string()), ("published", pa.timestamp("us", "UTC"))])
_FIELDS = pa.schema([*_DATED, ("key", pa.uint64()), ("place", pa.string()), *SKETCH_COLUMNS])
# All that is held in memory for each row of a partition.
_TEXT = np.dtype(
    [
        ("keys", "u4", len(_KEYS)),
        ("place", "u4"),
        ("time", "i8"),
        ("story", "u8"),  # its settled one, or if it is new the one that it would open
        ("is_new", "?"),
    ]
)
_Texts = NDArray[np.void]


def sketch_columns(titles: Sequence[str], bodies: Sequence[str]) -> dict[str, pa.Array]:
    sketches = sketch(titles, bodies)
    packed = pa.array(sketches.view(f"S{SKETCH.itemsize}"), pa.binary(SKETCH.itemsize))
    columns = [packed.cast(pa.binary()), *map(pa.array, story_keys(sketches).T)]
    return dict(zip(SKETCH_COLUMNS.names, columns, strict=True))


class StoryFinder:
    """Is shown all of a partition's rows by `add`, and then names them in the same order."""

    def __init__(self, folder: OutputFolder, index: Sequence[IndexFile]) -> None:
        self._folder, self._index = folder, index
        self._texts = bytearray()
        self._sketches, self._named = _SketchFile(), 0

    def add(self, rows: pa.Table) -> None:
        self._add_entries(with_columns(rows, {"place": places_of(rows)}))

    def with_stories(self, rows: pa.Table) -> pa.Table:
        numbers = self._stories[self._named : self._named + len(rows)]
        self._named += len(rows)
        return with_columns(rows, {"story": _as_names(numbers)})

    def _add_entries(self, entries: pa.Table) -> None:
        texts, places, times = (
            np.empty(len(entries), _TEXT),
            _place_hashes(entries),
            _times(entries),
        )
        texts["keys"] = np.column_stack([entries[name].fill_null(0).to_numpy() for name in _KEYS])
        texts["place"], texts["time"] = places, times
        texts["is_new"] = entries["story"].is_null().to_numpy()
        texts["story"] = mixed(mixed(entries["key"].to_numpy() ^ places) ^ mixed(times))
        texts["story"][~texts["is_new"]] = _as_numbers(entries["story"].drop_null())
        self._texts += texts.tobytes()
        self._sketches.add(entries["sketch"])

    @cached_property
    def _stories(self) -> Ints:
        with self._sketches.file:
            for entries in self._earlier_entries() if self._index else ():
                self._add_entries(entries)
            texts, self._texts = np.frombuffer(self._texts, _TEXT), bytearray()
            pairs = _reprint_pairs(texts, self._sketches)
        if len(pairs):
            self._join(texts, pairs)
        return texts["story"].copy()

    def _earlier_entries(self) -> Iterator[pa.Table]:
        """Those of the index that share a key with a new row."""
        own = np.frombuffer(self._texts, _TEXT)
        if not own["is_new"].any():
            return iter(())
        keys, near = own["keys"][own["is_new"]].ravel(), _near(own["time"][own["is_new"]])
        keys.sort()
        keys = np.trim_zeros(keys, "f")

        def is_shared(cells: pa.ChunkedArray) -> Flags:
            return _is_in_sorted(cells.fill_null(0).to_numpy(), keys)

        return self._search(_KEYS, is_shared, _FIELDS, near)

    def _join(self, texts: _Texts, pairs: Ints) -> None:
        """Gives the two texts of each pair one story, where they may have one."""
        paired = texts["story"][pairs]
        names = np.unique(paired)
        members = np.flatnonzero(_is_in_sorted(texts["story"], names))
        numbers, stories = np.searchsorted(names, texts["story"][members]), _Stories(len(names))
        stories.cover(numbers, texts["time"][members])
        stories.is_settled[numbers[~texts["is_new"][members]]] = True

        def is_joined(cells: pa.ChunkedArray) -> Flags:
            return _is_in_sorted(_as_numbers(cells), names)

        if stories.is_settled.any():
            for entries in self._search(["story"], is_joined, _DATED, _near(texts["time"])):
                stories.cover(
                    np.searchsorted(names, _as_numbers(entries["story"])), _times(entries)
                )
        joined = stories.join(np.searchsorted(names, paired))
        texts["story"][members] = names[joined[numbers]]

    def _search(
        self,
        columns: Sequence[str],
        is_wanted: Callable[[pa.ChunkedArray], Flags],
        fields: pa.Schema,
        near: Span | None,
    ) -> Iterator[pa.Table]:
        for file in self._index:
            yield from search(self._folder, file, columns, is_wanted, fields, near)


class _SketchFile:
    """A large partition's sketches would not fit in memory, and few of them are ever compared."""

    def __init__(self) -> None:
        self.file = SpooledTemporaryFile(SKETCHES_IN_MEMORY * SKETCH.itemsize)  # noqa: SIM115
        self._count = 0

    def add(self, column: pa.ChunkedArray) -> None:
        self.file.write(_bytes_of(column.fill_null(bytes(SKETCH.itemsize)), SKETCH.itemsize))
        self._count += len(column)

    def take(self, numbers: Ints) -> Sketches:
        if self._count <= SKETCHES_IN_MEMORY:
            return self._all.take(numbers)
        return np.frombuffer(b"".join(map(self._read, numbers.tolist())), SKETCH)

    @cached_property
    def _all(self) -> Sketches:
        return np.frombuffer(self._read(0, self._count), SKETCH)

    def _read(self, first: int, count: int = 1) -> bytes:
        self.file.seek(first * SKETCH.itemsize)
        return self.file.read(count * SKETCH.itemsize)


def _reprint_pairs(texts: _Texts, sketches: _SketchFile) -> Ints:
    """(pairs, 2), the nearest in time first. However many share a key, each meets only a few."""
    times, places, is_new = texts["time"], texts["place"], texts["is_new"]
    found = [np.zeros((0, 2), int)]
    for keys, owners in _sorted_by_key_and_time(texts):
        seeking = np.arange(len(keys))
        for step in range(1, _COMPARED + 1):
            seeking = seeking[seeking >= step]
            seeking = seeking[keys[seeking] == keys[seeking - step]]
            later, earlier = owners[seeking], owners[seeking - step]
            is_near = times[later] - times[earlier] <= _LONGEST_STORY
            may_join = is_near | (times[earlier] == _UNDATED)
            may_join &= is_new[later] | is_new[earlier]
            may_join &= places[later] == places[earlier]
            if may_join.any():
                pairs, inverse = _distinct_pairs(later[may_join], earlier[may_join])
                is_alike = np.concatenate(list(_compared(sketches, pairs)))
                found.append(pairs[is_alike])
                seeking = np.delete(seeking, np.flatnonzero(may_join)[is_alike[inverse]])
    pairs = np.concatenate(found)
    return pairs[np.argsort(times[pairs[:, 0]] - times[pairs[:, 1]], kind="stable")]


def _sorted_by_key_and_time(texts: _Texts) -> Iterator[tuple[Ints, Ints]]:
    """Each key, made particular to its place, and the text that has it. To save memory, a large
    partition's keys are sorted in several shares."""
    by_time = np.argsort(texts["time"], kind="stable").astype(np.int32)
    ranks = np.empty_like(by_time)
    ranks[by_time] = np.arange(len(texts), dtype=np.int32)
    shares = min(len(texts) // ROWS_SORTED_AT_ONCE + 1, _MOST_SORTS)
    for share in range(shares):
        ranked = []
        for keys in texts["keys"].T:
            ours = np.flatnonzero((keys != 0) & (keys % shares == share))
            ranked.append(_packed(keys[ours] ^ texts["place"][ours], ranks[ours]))
        placed_keys, their_ranks = _halves(np.sort(np.concatenate(ranked)))
        yield placed_keys, by_time[their_ranks]


def _distinct_pairs(firsts: Ints, seconds: Ints) -> tuple[Ints, Ints]:
    """(pairs, 2), and where each given pair is among them."""
    distinct, inverse = np.unique(_packed(firsts, seconds), return_inverse=True)
    return np.column_stack(_halves(distinct)), inverse


def _packed(high: Ints, low: Ints) -> Ints:
    """Two numbers of 32 bits as one, which sorts many times faster than two columns."""
    return high.astype(np.int64) << 32 | low


def _halves(packed: Ints) -> tuple[Ints, Ints]:
    return packed >> 32, packed & 0xFFFF_FFFF


def _compared(sketches: _SketchFile, pairs: Ints) -> Iterator[Flags]:
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        later, earlier = pairs[start : start + _PAIRS_AT_ONCE].T
        yield are_reprints(sketches.take(later), sketches.take(earlier))


class _Stories:
    """Each one's first and last time. For one with no dates, the last is the earlier."""

    def __init__(self, count: int) -> None:
        self.is_settled = np.zeros(count, bool)
        self._firsts, self._lasts = np.full(count, -_UNDATED), np.full(count, _UNDATED)

    def cover(self, stories: Ints, times: Ints) -> None:
        is_dated = times != _UNDATED
        np.minimum.at(self._firsts, stories[is_dated], times[is_dated])
        np.maximum.at(self._lasts, stories[is_dated], times[is_dated])

    def join(self, pairs: Ints) -> Ints:
        """What each becomes. A pair stays apart if both are settled, or it would span too long."""
        joined = np.arange(len(self.is_settled))
        # Python reaches the items of a memoryview faster than those of an array.
        joined_to, is_settled = joined.data, self.is_settled.data
        firsts, lasts = self._firsts.data, self._lasts.data

        def story_of(number: int) -> int:
            while joined_to[number] != number:
                joined_to[number] = joined_to[joined_to[number]]
                number = joined_to[number]
            return number

        for one, other in zip(pairs[:, 0].data, pairs[:, 1].data, strict=True):
            kept, ended = story_of(other), story_of(one)
            if is_settled[ended]:
                kept, ended = ended, kept
            first, last = min(firsts[kept], firsts[ended]), max(lasts[kept], lasts[ended])
            if not is_settled[ended] and last - first <= _LONGEST_STORY:
                joined_to[ended], firsts[kept], lasts[kept] = kept, first, last
        while (joined != joined[joined]).any():
            joined = joined[joined]
        return joined


def _near(times: Ints) -> Span | None:
    """A row with no date may join a story of any time."""
    if times.min() == _UNDATED:
        return None
    return Span("published", int(times.min()) - _LONGEST_STORY, int(times.max()) + _LONGEST_STORY)


def _is_in_sorted(numbers: Ints, wanted: Ints) -> Flags:
    """Unlike `np.isin`, it does not go through all that are wanted at each call."""
    if not len(wanted):
        return np.zeros(len(numbers), bool)
    return wanted.take(np.searchsorted(wanted, numbers), mode="clip") == numbers


def _place_hashes(entries: pa.Table) -> Ints:
    places = entries["place"].combine_chunks().dictionary_encode()
    hashes = [xxhash.xxh3_64_intdigest(place.encode()) for place in places.dictionary.to_pylist()]
    return np.array(hashes, np.uint64)[places.indices.to_numpy()]


def _times(entries: pa.Table) -> Ints:
    return entries["published"].cast(pa.int64()).fill_null(_UNDATED).to_numpy()


def _as_names(stories: Ints) -> pa.Array:
    """Sixteen hexadecimal digits each."""
    digits = stories.astype(">u8").tobytes().hex().encode()
    return pa.array(np.frombuffer(digits, "S16")).cast(pa.string())


def _as_numbers(names: pa.ChunkedArray) -> Ints:
    return np.frombuffer(bytes.fromhex(str(_bytes_of(names, 16), "ascii")), ">u8").astype(np.uint64)


def _bytes_of(column: pa.ChunkedArray, width: int) -> pa.Buffer:
    """The values, which are all of one width, end to end."""
    values = column.combine_chunks().cast(pa.binary(width))
    return values.buffers()[1].slice(values.offset * width, len(values) * width)
