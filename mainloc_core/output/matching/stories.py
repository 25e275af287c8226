"""Give each new row its story: that of an earlier text which it reprints, or else its own.

A story has one place and spans at most 30 days, so one partition's rows and index are all it takes.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from mainloc_core.arrays import Flags, Ints, rank_within
from mainloc_core.output.folder.columns import SKETCH_COLUMNS, places_of, with_columns
from mainloc_core.output.folder.index import Span, search
from mainloc_core.output.folder.layout import OutputFolder
from mainloc_core.output.folder.ledger import IndexFile
from mainloc_core.output.matching.sketches import (
    SKETCH,
    Hashes,
    Sketches,
    are_reprints,
    mixed,
    sketch,
    story_keys,
)

_DAY = 86_400 * 10**6
_LONGEST_STORY, _UNDATED = 30 * _DAY, -(2**62)
_COMPARED = 6  # of those with a key, the nearest in time; a key that more have is a stock phrase
_PAIRS_AT_ONCE = 2048
_KEYS = SKETCH_COLUMNS.names[1:]
_DATED = pa.schema([("story", pa.string()), ("published", pa.timestamp("us", "UTC"))])
_FIELDS = pa.schema([*_DATED, ("place", pa.string()), *SKETCH_COLUMNS])


def sketch_columns(titles: Sequence[str], bodies: Sequence[str]) -> dict[str, pa.Array]:
    sketches = sketch(titles, bodies)
    packed = pa.FixedSizeBinaryArray.from_buffers(
        pa.binary(SKETCH.itemsize), len(sketches), [None, pa.py_buffer(sketches.tobytes())]
    )
    columns = [packed.cast(pa.binary()), *map(pa.array, story_keys(sketches).T)]
    return dict(zip(SKETCH_COLUMNS.names, columns, strict=True))


def with_stories(folder: OutputFolder, index: Sequence[IndexFile], rows: pa.Table) -> pa.Table:
    """Fills in `story` where it is null. `index` is that of the partition's earlier parts."""
    if not rows["story"].null_count:
        return rows
    own = with_columns(rows, {"place": places_of(rows)}).select(_FIELDS.names).cast(_FIELDS)
    entries = pa.concat_tables([own, _candidates(folder, index, own)])
    names = pa.concat_arrays([_own_names(rows, own), *entries["story"][len(rows) :].chunks])
    if len(pairs := _reprint_pairs(entries)):
        names = _joined(folder, index, entries, pairs, names.dictionary_encode())
    return with_columns(rows, {"story": names[: len(rows)]})


def _own_names(rows: pa.Table, own: pa.Table) -> pa.Array:
    """A row's story, or else the name of the one that it would open."""
    numbers = mixed(mixed(rows["key"].to_numpy() ^ _place_hashes(own)) ^ mixed(_times(own)))
    digits = np.frombuffer(numbers.astype(">u8").tobytes().hex().encode(), "S16")
    return pc.coalesce(rows["story"], pa.array(digits).cast(pa.string())).combine_chunks()


def _candidates(folder: OutputFolder, index: Sequence[IndexFile], own: pa.Table) -> pa.Table:
    """The entries of the index that share a key with a new row, and only a few for each day."""
    new = own.filter(own["story"].is_null())
    keys = np.concatenate([new[name].fill_null(0).to_numpy() for name in _KEYS])
    wanted, found = pa.array(keys[keys != 0]), _FIELDS.empty_table()
    new_keys, near = _keyed(new)[0], _near(new)
    for file in index:
        if tables := list(search(folder, file, _KEYS, wanted, _FIELDS, near)):
            found = pa.concat_tables([found, *tables])
            placed, owners = _keyed(found)
            is_wanted = np.isin(placed, new_keys)
            daily = placed ^ mixed(_times(found) // _DAY)[owners]
            daily, owners = daily[is_wanted], owners[is_wanted]
            order = np.argsort(daily)
            is_few = rank_within(daily[order].view(np.int64)) < _COMPARED
            found = found.take(np.unique(owners[order][is_few]))
    return found


def _reprint_pairs(entries: pa.Table) -> Ints:
    """(pairs, 2). The work grows with the entries and not their pairs, however many share a key."""
    (keys, owners), times = _keyed(entries), _times(entries)
    order = np.lexsort((owners, times[owners], keys))
    keys, owners = keys[order], owners[order]
    is_new, sketches = entries["story"].is_null().to_numpy(), _sketches(entries)
    seeking, found = np.arange(len(keys)), [np.zeros((0, 2), int)]
    for step in range(1, _COMPARED + 1):
        seeking = seeking[seeking >= step]
        seeking = seeking[keys[seeking] == keys[seeking - step]]
        if not len(seeking):
            break
        later, earlier = owners[seeking], owners[seeking - step]
        is_open = is_new[later] | is_new[earlier]
        is_open &= (times[later] - times[earlier] <= _LONGEST_STORY) | (times[earlier] == _UNDATED)
        numbered, inverse = np.unique(
            (later * len(entries) + earlier)[is_open], return_inverse=True
        )
        pairs = np.column_stack(np.divmod(numbered, len(entries)))
        is_alike = np.concatenate([np.zeros(0, bool), *_compared(sketches, pairs)])
        found.append(pairs[is_alike])
        seeking = np.delete(seeking, np.flatnonzero(is_open)[is_alike[inverse]])
    pairs = np.concatenate(found)
    return pairs[np.argsort(np.abs(times[pairs[:, 0]] - times[pairs[:, 1]]), kind="stable")]


def _compared(sketches: Sketches, pairs: Ints) -> Iterator[Flags]:
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        yield are_reprints(*sketches[pairs[start : start + _PAIRS_AT_ONCE].T])


def _joined(
    folder: OutputFolder,
    index: Sequence[IndexFile],
    entries: pa.Table,
    pairs: Ints,
    stories: pa.DictionaryArray,
) -> pa.Array:
    """Join the stories of each pair, unless both are settled or it would span too long."""
    names, numbers = stories.dictionary, stories.indices.to_numpy()
    settled, near = entries["story"].drop_null().unique(), _near(entries)
    members = [with_columns(entries, {"story": stories}).select(_DATED.names).cast(_DATED)]
    for file in index:
        members += search(folder, file, ["story"], settled, _DATED, near)
    earliest, latest = _spans(pa.concat_tables(members).drop_null(), names)
    is_settled, joined_to = pc.is_in(names, settled).to_pylist(), list(range(len(names)))

    def story_of(number: int) -> int:
        while joined_to[number] != number:
            joined_to[number] = joined_to[joined_to[number]]
            number = joined_to[number]
        return number

    for one, other in numbers[pairs].tolist():
        kept, ended = sorted((story_of(one), story_of(other)))
        if is_settled[ended]:
            kept, ended = ended, kept
        first, last = min(earliest[kept], earliest[ended]), max(latest[kept], latest[ended])
        if not is_settled[ended] and last - first <= _LONGEST_STORY:
            joined_to[ended], earliest[kept], latest[kept] = kept, first, last
    return names.take(np.array(list(map(story_of, range(len(names)))))[numbers])


def _spans(members: pa.Table, names: pa.Array) -> tuple[list[int], list[int]]:
    """The first and last time of each story. For one with no dates, the last is the earlier."""
    numbers, times = pc.index_in(members["story"], names).to_numpy(), _times(members)
    earliest, latest = np.full(len(names), -_UNDATED), np.full(len(names), _UNDATED)
    np.minimum.at(earliest, numbers, times)
    np.maximum.at(latest, numbers, times)
    return earliest.tolist(), latest.tolist()


def _near(entries: pa.Table) -> Span | None:
    """A row with no date may join a story of any time."""
    times = _times(entries)
    if times.min() == _UNDATED:
        return None
    return Span("published", int(times.min()) - _LONGEST_STORY, int(times.max()) + _LONGEST_STORY)


def _keyed(entries: pa.Table) -> tuple[Hashes, Ints]:
    """Every key of every entry, made particular to its place, and the entry that it is of."""
    keys = np.column_stack([entries[name].fill_null(0).to_numpy() for name in _KEYS])
    owners, columns = np.nonzero(keys)
    return keys[owners, columns] ^ _place_hashes(entries)[owners], owners


def _place_hashes(entries: pa.Table) -> Hashes:
    places = entries["place"].combine_chunks().dictionary_encode()
    hashes = [xxhash.xxh3_64_intdigest(place.encode()) for place in places.dictionary.to_pylist()]
    return np.array(hashes, np.uint64)[places.indices.to_numpy()]


def _times(entries: pa.Table) -> Ints:
    return entries["published"].cast(pa.int64()).fill_null(_UNDATED).to_numpy()


def _sketches(entries: pa.Table) -> Sketches:
    packed = entries["sketch"].fill_null(bytes(SKETCH.itemsize)).combine_chunks()
    return np.frombuffer(packed.buffers()[2], SKETCH, len(packed))
