"""Give each new row its story: that of an earlier text which it reprints, or else its own.

A story has one place and spans at most 30 days, so one partition's rows and index are all it takes.
Rows that share a key are brought together by one sort, and only those neighbours are compared.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import xxhash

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


def sketch_columns(titles: Sequence[str], bodies: Sequence[str]) -> dict[str, pa.Array]:
    sketches = sketch(titles, bodies)
    packed = pa.array(sketches.view(f"S{SKETCH.itemsize}"), pa.binary(SKETCH.itemsize))
    columns = [packed.cast(pa.binary()), *map(pa.array, story_keys(sketches).T)]
    return dict(zip(SKETCH_COLUMNS.names, columns, strict=True))


class _Texts(NamedTuple):
    """A text that `is_new` has the story that it would open, and any other its settled one."""

    keys: Ints  # (texts, 4)
    places: Ints
    times: Ints
    stories: Ints
    is_new: Flags


class StoryFinder:
    """Is shown all of a partition's rows by `add`, and then names them in the same order."""

    def __init__(self, folder: OutputFolder, index: Sequence[IndexFile]) -> None:
        self._folder, self._index = folder, index
        self._texts: list[_Texts] = []
        self._sketches, self._named = _SketchFile(), 0

    def add(self, rows: pa.Table) -> None:
        self._add_entries(with_columns(rows, {"place": places_of(rows)}))

    def with_stories(self, rows: pa.Table) -> pa.Table:
        numbers = self._stories[self._named : self._named + len(rows)]
        self._named += len(rows)
        return with_columns(rows, {"story": _as_names(numbers)})

    def _add_entries(self, entries: pa.Table) -> None:
        keys = np.column_stack([entries[name].fill_null(0).to_numpy() for name in _KEYS])
        places, times = _place_hashes(entries), _times(entries)
        is_new = entries["story"].is_null().to_numpy()
        stories = mixed(mixed(entries["key"].to_numpy() ^ places) ^ mixed(times))
        stories[~is_new] = _as_numbers(entries["story"].drop_null())
        self._texts.append(_Texts(keys, places, times, stories, is_new))
        self._sketches.add(entries["sketch"])

    def _all_texts(self) -> _Texts:
        self._texts = [_Texts._make(map(np.concatenate, zip(*self._texts, strict=True)))]
        return self._texts[0]

    @cached_property
    def _stories(self) -> Ints:
        with self._sketches.file:
            self._add_earlier_texts()
            texts = self._all_texts()
            pairs = _reprint_pairs(texts, self._sketches)
        self._texts = []
        return self._joined(texts, pairs) if len(pairs) else texts.stories

    def _add_earlier_texts(self) -> None:
        """The entries of the index that share a key with a new row."""
        own = self._all_texts()
        if not self._index or not own.is_new.any():
            return
        keys = own.keys[own.is_new]
        keys, near = np.sort(keys[keys != 0]), _near(own.times[own.is_new])

        def is_shared(cells: pa.ChunkedArray) -> Flags:
            return _is_in_sorted(cells.fill_null(0).to_numpy(), keys)

        for entries in self._search(_KEYS, is_shared, _FIELDS, near):
            self._add_entries(entries)

    def _joined(self, texts: _Texts, pairs: Ints) -> Ints:
        """Each text's story, after those of the pairs are joined."""
        names = np.unique(texts.stories[pairs])
        is_member = _is_in_sorted(texts.stories, names)
        numbers = np.searchsorted(names, texts.stories)
        stories = _Stories(len(names))
        stories.cover(numbers[is_member], texts.times[is_member])
        stories.is_settled[numbers[is_member & ~texts.is_new]] = True

        def is_joined(cells: pa.ChunkedArray) -> Flags:
            return _is_in_sorted(_as_numbers(cells), names)

        if stories.is_settled.any():
            for entries in self._search(["story"], is_joined, _DATED, _near(texts.times)):
                stories.cover(
                    np.searchsorted(names, _as_numbers(entries["story"])), _times(entries)
                )
        joined = stories.join(numbers[pairs])
        texts.stories[is_member] = names[joined[numbers[is_member]]]
        return texts.stories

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
    times, found = texts.times, [np.zeros((0, 2), int)]
    for keys, owners in _sorted_by_key_and_time(texts):
        seeking = np.arange(len(keys))
        for step in range(1, _COMPARED + 1):
            seeking = seeking[seeking >= step]
            seeking = seeking[keys[seeking] == keys[seeking - step]]
            later, earlier = owners[seeking], owners[seeking - step]
            is_near = times[later] - times[earlier] <= _LONGEST_STORY
            may_join = is_near | (times[earlier] == _UNDATED)
            may_join &= texts.is_new[later] | texts.is_new[earlier]
            may_join &= texts.places[later] == texts.places[earlier]
            if may_join.any():
                pairs, inverse = _distinct_pairs(later[may_join], earlier[may_join])
                is_alike = np.concatenate(list(_compared(sketches, pairs)))
                found.append(pairs[is_alike])
                seeking = np.delete(seeking, np.flatnonzero(may_join)[is_alike[inverse]])
    pairs = np.concatenate(found)
    return pairs[np.argsort(times[pairs[:, 0]] - times[pairs[:, 1]], kind="stable")]


def _sorted_by_key_and_time(texts: _Texts) -> Iterator[tuple[Ints, Ints]]:
    """Each key, made particular to its place, and the text that has it. Many come in shares."""
    by_time = np.argsort(texts.times, kind="stable")
    has_key = (texts.keys != 0)[by_time].ravel()
    keys = (texts.keys ^ texts.places.astype(np.uint32)[:, None])[by_time].ravel()
    shares = min(len(by_time) // ROWS_SORTED_AT_ONCE + 1, _MOST_SORTS)
    for share in range(shares):
        cells = np.flatnonzero(has_key & (keys % shares == share))
        own, ranks = _halves(np.sort(_packed(keys[cells], cells // len(_KEYS))))
        yield own, by_time[ranks]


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
