"""Keep stored rejects to the columns that the folder is asked for."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

import msgspec
import pyarrow as pa

from mainloc_core.archive.cells import as_json, cell_text
from mainloc_core.archive.column_names import choose_columns
from mainloc_core.archive.options import ROLES, ReadOptions
from mainloc_core.archive.records import Fault, Fields


def from_whole_records(rejects: pa.Table, kept: Sequence[str]) -> pa.Table:
    """Format 1 stored every field of a reject."""
    return _cut(rejects, partial(_asked_for, options=ReadOptions(keep_columns=tuple(kept))))


def without_columns(rejects: pa.Table, names: Collection[str]) -> pa.Table:
    return _cut(rejects, lambda record: {k: text for k, text in record.items() if k not in names})


def _asked_for(record: Fields, options: ReadOptions) -> Fields:
    *roles, kept = choose_columns(tuple(record), options)
    keys = zip([*ROLES, *options.kept_names], [*roles, *kept], strict=True)
    return {name: text for name, key in keys if key and (text := cell_text(record[key]))}


def _cut(rejects: pa.Table, choose: Callable[[Fields], Fields]) -> pa.Table:
    def cut(raw: str) -> str:
        try:
            return as_json(choose(msgspec.json.decode(raw, type=dict)))
        except (msgspec.DecodeError, RecursionError):
            return Fault.of("", raw).beginning

    raws = pa.array(map(cut, rejects["raw"].to_pylist()), pa.string())
    return rejects.set_column(rejects.schema.get_field_index("raw"), "raw", raws)
