"""The rows of a folder that release 0.1 wrote, in today's columns.

Format 1 had a row for each record of each file, and no index. Its footers have each row's key, and
whether its record had vanished. It kept no text, so a row has no sketch until it is read again.
"""

import base64
from collections.abc import Iterator
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mainloc_core import schema
from mainloc_core.gazetteer.places import load_places
from mainloc_core.output.ledger import format_1_name
from mainloc_core.output.parts import with_fields
from mainloc_core.output.settings import Columns

VANISHED = pa.field("__vanished", pa.bool_())
_KEYS, _VANISHED_BITS = b"mainloc.keys", b"mainloc.vanished"
_PLACE = ("province", "city", "county", "country")
_DERIVED = ("city_code", "latitude", "longitude", "point_level")


def read_format_1(
    part: pq.ParquetFile, province: str, columns: Columns, fields: pa.Schema
) -> Iterator[pa.Table]:
    """Reads only these fields, which may include schema.KEY together with VANISHED."""
    wanted, old_names = set(fields.names), part.schema_arrow.names
    renamed = dict(
        zip(map(format_1_name, columns.kept), schema.kept_names(columns.kept), strict=True)
    )
    derived = wanted.intersection(_DERIVED)
    if derived:
        wanted.update(_PLACE)
    stored = [name for name in old_names if renamed.get(name, name) in wanted] or ["source_row"]
    footer, start = _footer(part) if schema.KEY.name in wanted else {}, 0
    for group in range(part.num_row_groups):
        rows = part.read_row_group(group, stored, use_threads=False)
        rows = rows.rename_columns([renamed.get(name, name) for name in rows.column_names])
        end = start + len(rows)
        rows = rows.append_column("province", pa.repeat(province, len(rows)))
        rows = rows.append_column(schema.CORRECTED, pa.repeat(False, len(rows)))
        for field, values in footer.items():
            rows = rows.append_column(field, pa.array(values[start:end]))
        if derived:
            numbers = pc.index_in(_place_names(rows), _known_names())
            for name in derived:
                rows = rows.append_column(name, load_places().table[name].take(numbers))
        yield with_fields(rows, fields)
        start = end


def _footer(part: pq.ParquetFile) -> dict[pa.Field, np.ndarray]:
    keys, bits = (base64.b64decode(part.metadata.metadata[key]) for key in (_KEYS, _VANISHED_BITS))
    vanished = np.unpackbits(np.frombuffer(bits, np.uint8)).view(bool)
    return {schema.KEY: np.frombuffer(keys, "<u8"), VANISHED: vanished}


def _place_names(rows: pa.Table) -> pa.ChunkedArray:
    levels = (rows[level] for level in _PLACE)
    return pc.binary_join_element_wise(*levels, "/", null_handling="replace")


@cache
def _known_names() -> pa.Array:
    return _place_names(load_places().table).combine_chunks()
