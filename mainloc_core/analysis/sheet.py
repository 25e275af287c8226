"""A table on its way to a file, a terminal or pandas."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

if TYPE_CHECKING:
    import pandas as pd

MONTHS = {b"unit": b"month"}  # the metadata of a field whose strings are such as 2024-03
NamedArrays = dict[str, pa.Array | pa.ChunkedArray]


class Sheet(NamedTuple):
    """The schema has our names, and `headers` the reader's. `batches` starts afresh each time."""

    schema: pa.Schema
    headers: Sequence[str]
    batches: Callable[[], Iterator[pa.Table]]

    def held(self) -> "Sheet":
        """The same in memory, to be used twice without reading it twice."""
        table = pa.concat_tables([self.schema.empty_table(), *self.batches()])
        return self._replace(batches=lambda: iter([table]))

    def frame(self) -> "pd.DataFrame":
        """Times are China's and carry no zone, which `to_excel` and `to_stata` would refuse."""
        table = pa.concat_tables([self.schema.empty_table(), *self.batches()])
        columns = [wall_clock(column) for column in table.columns]
        return pa.table(columns, names=list(self.headers)).to_pandas(date_as_object=False)

    def lines(self) -> Iterator[str]:
        """Aligned for a terminal, with numbers to the right."""
        widths = [width_of(header) for header in self.headers]
        for batch in self.batches():
            for n, column in enumerate(batch.columns):
                texts = pc.unique(column).cast(pa.string()).drop_null().to_pylist()
                widths[n] = max([widths[n], *map(width_of, texts)])
        is_number = [pa.types.is_integer(field.type) for field in self.schema]

        def line(cells: Sequence[str | None]) -> str:
            texts = (cell or "" for cell in cells)
            return "  ".join(map(padded, texts, widths, is_number)).rstrip()

        yield line(self.headers)
        for batch in self.batches():
            columns = (column.cast(pa.string()).to_pylist() for column in batch.columns)
            yield from map(line, zip(*columns, strict=True))


def wall_clock(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Times as a clock in their zone showed them. Other columns are left as they are."""
    return pc.local_timestamp(column) if pa.types.is_timestamp(column.type) else column


@lru_cache(maxsize=1 << 14)
def width_of(text: str) -> int:
    """In a terminal, where a Chinese character takes two columns."""
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)


def padded(text: str, width: int, to_the_right: bool = False) -> str:
    spaces = " " * (width - width_of(text))
    return spaces + text if to_the_right else text + spaces
