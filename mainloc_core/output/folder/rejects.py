"""Keep stored rejects to the columns that the folder is asked for."""

from collections.abc import Callable, Collection

import msgspec
import pyarrow as pa

from mainloc_core.archive.cells import as_json
from mainloc_core.archive.records import Fault, Fields


def without_columns(rejects: pa.Table, names: Collection[str]) -> pa.Table:
    return cut_down(rejects, lambda record: {k: v for k, v in record.items() if k not in names})


def cut_down(rejects: pa.Table, choose: Callable[[Fields], Fields]) -> pa.Table:
    def cut(raw: str) -> str:
        try:
            return as_json(choose(msgspec.json.decode(raw, type=dict)))
        except (msgspec.DecodeError, RecursionError):
            return Fault.of("", raw).beginning

    raws = pa.array(map(cut, rejects["raw"].to_pylist()), pa.string())
    return rejects.set_column(rejects.schema.get_field_index("raw"), "raw", raws)
