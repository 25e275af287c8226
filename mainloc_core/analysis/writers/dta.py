"""Stata's format 118, which Stata 14 and later read: https://www.stata.com/help.cgi?dta

pandas writes only a table that is whole in memory: 840 MB for ten years of cities by day, and 1 GB
for 400,000 exported rows. This takes batches, which wait in a temporary file until the width of
each text column is known.
"""

import re
import struct
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mainloc_core.analysis.headers import CHINESE
from mainloc_core.analysis.sheet import MONTHS, Sheet, wall_clock

_WIDEST_STR, _STRL, _DOUBLE, _LONG, _BYTE = 2045, 32768, 65526, 65528, 65530
_NUMPY_TYPES = {_STRL: "<u8", _DOUBLE: "<f8", _LONG: "<i4", _BYTE: "i1"}
_MISSING = {_DOUBLE: 2.0**1023, _LONG: 2_147_483_621, _BYTE: 101}
_DAYS_BEFORE_1970, _MONTHS_BEFORE_1970 = 3653, 120  # Stata counts from 1960
_RESERVED = re.compile(
    r"_all|_b|_coef|_cons|_n|_N|_pi|_pred|_rc|_se|_skip|_r_.*|byte|double|float|if|in|int|long"
    r"|str\d+|strL|using|with|\d.*|"
)
_LONGEST_NAME, _LONGEST_LABEL = 32, 80
_SLICE_BYTES = 16 << 20

Batches = Callable[[], Iterator[pa.RecordBatch]]


class _Variable(NamedTuple):
    """`kind` is Stata's number for a type, which for a text of fixed width is that width."""

    kind: int
    display: str

    @property
    def numpy_type(self) -> str:
        return _NUMPY_TYPES.get(self.kind, f"S{self.kind}")


def write(sheet: Sheet, path: Path) -> int:
    with tempfile.TemporaryFile(dir=path.parent) as spool, path.open("wb") as file:
        rows, variables = _spool(sheet, spool)

        def batches() -> Iterator[pa.RecordBatch]:
            spool.seek(0)
            return iter(pa.ipc.open_stream(spool))

        labels = [CHINESE.get(name, name)[:_LONGEST_LABEL] for name in sheet.schema.names]
        sections = {
            "map": [bytes(14 * 8)],
            "variable_types": [struct.pack("<H", variable.kind) for variable in variables],
            "varnames": _cells(_variable_names(sheet.headers), 129),
            "sortlist": [bytes(2 * len(variables) + 2)],
            "formats": _cells([variable.display for variable in variables], 57),
            "value_label_names": [bytes(129 * len(variables))],
            "variable_labels": _cells(labels, 321),
            "characteristics": [],
            "data": _records(batches, variables),
            "strls": _long_texts(batches, variables),
            "value_labels": [],
        }
        file.write(
            b"<stata_dta><header><release>118</release><byteorder>LSF</byteorder>"
            b"<K>%b</K><N>%b</N><label>\0\0</label><timestamp>\0</timestamp></header>"
            % (struct.pack("<H", len(variables)), struct.pack("<Q", rows))
        )
        offsets = [0]
        for tag, content in sections.items():
            offsets.append(file.tell())
            file.write(f"<{tag}>".encode())
            file.writelines(content)  # type: ignore[arg-type]
            file.write(f"</{tag}>".encode())
        offsets.append(file.tell())
        file.write(b"</stata_dta>")
        offsets.append(file.tell())
        file.seek(offsets[1] + len("<map>"))
        file.write(struct.pack("<14Q", *offsets))
    return rows


def _spool(sheet: Sheet, spool: IO[bytes]) -> tuple[int, list[_Variable]]:
    rows, widest, total = 0, [1] * len(sheet.schema), [0] * len(sheet.schema)
    options = pa.ipc.IpcWriteOptions(compression="lz4")
    with pa.ipc.new_stream(spool, sheet.schema, options=options) as stream:
        for batch in sheet.batches():
            stream.write_table(batch.combine_chunks())
            rows += len(batch)
            for n, column in enumerate(batch.columns):
                if pa.types.is_string(column.type):
                    sizes = pc.binary_length(column)
                    widest[n] = max(widest[n], pc.max(sizes).as_py() or 0)
                    total[n] += pc.sum(sizes).as_py() or 0
    means = (size // max(rows, 1) for size in total)
    return rows, list(map(_variable, sheet.schema, widest, means))


def _variable(field: pa.Field, widest: int, mean: int) -> _Variable:
    if field.metadata == MONTHS:
        return _Variable(_LONG, "%tm")
    if pa.types.is_string(field.type):
        # One long title must not widen every row.
        is_fixed = widest <= min(_WIDEST_STR, 200 + 4 * mean)
        return _Variable(widest if is_fixed else _STRL, f"%-{min(max(widest, 9), 60)}s")
    if pa.types.is_timestamp(field.type):
        return _Variable(_DOUBLE, "%tc")
    if pa.types.is_date(field.type):
        return _Variable(_LONG, "%td")
    if pa.types.is_boolean(field.type):
        return _Variable(_BYTE, "%8.0g")
    return (
        _Variable(_LONG, "%12.0g")
        if pa.types.is_integer(field.type)
        else _Variable(_DOUBLE, "%10.0g")
    )


def _variable_names(headers: Sequence[str]) -> list[str]:
    """Letters of any script, digits and _, at most 32 of them, and no word of Stata's own."""
    names: list[str] = []
    for header in headers:
        name = "".join(each if each.isalpha() or each in "0123456789" else "_" for each in header)
        name = (f"v_{name}" if _RESERVED.fullmatch(name) else name)[:_LONGEST_NAME]
        names.append(f"{name[:26]}_{len(names) + 1}" if name in names else name)
    return names


def _cells(texts: Sequence[str], size: int) -> list[bytes]:
    return [text.encode().ljust(size, b"\0") for text in texts]


def _records(batches: Batches, variables: Sequence[_Variable]) -> Iterator[bytes]:
    layout = np.dtype([(f"v{n}", variable.numpy_type) for n, variable in enumerate(variables)])
    step, done = _SLICE_BYTES // layout.itemsize + 1, 0
    for batch in batches():
        for start in range(0, len(batch), step):
            some = batch.slice(start, step)
            records = np.empty(len(some), layout)
            for n, (variable, column) in enumerate(zip(variables, some.columns, strict=True)):
                if variable.kind == _STRL:
                    records[f"v{n}"] = _references(column, n + 1, done + 1)
                elif variable.kind <= _WIDEST_STR:
                    records[f"v{n}"] = _fixed_texts(column, variable.kind)
                else:
                    records[f"v{n}"] = _numbers(column, variable.kind)
            done += len(some)
            yield records.tobytes()


def _fixed_texts(texts: pa.Array, width: int) -> NDArray[np.bytes_]:
    padded = pc.ascii_rpad(texts.fill_null(""), width, "\0")  # which counts bytes
    return np.frombuffer(padded.buffers()[2], f"S{width}", len(texts))


def _numbers(column: pa.Array, kind: int) -> NDArray[np.generic]:
    if pa.types.is_string(column.type):
        months = pc.strptime(column, "%Y-%m", "s").to_numpy().astype("datetime64[M]")
        return months.astype(np.int64) + _MONTHS_BEFORE_1970
    if pa.types.is_timestamp(column.type):
        milliseconds = pc.divide(wall_clock(column).cast(pa.int64()), 1000)
        column = pc.add(milliseconds, _DAYS_BEFORE_1970 * 86_400_000)
    elif pa.types.is_date(column.type):
        column = pc.add(column.cast(pa.int32()), _DAYS_BEFORE_1970)
    stored = pa.from_numpy_dtype(np.dtype(_NUMPY_TYPES[kind]))
    return column.cast(stored).fill_null(_MISSING[kind]).to_numpy()


def _references(texts: pa.Array, variable: int, first_row: int) -> NDArray[np.uint64]:
    """A long text is known by its variable and its row, and an empty one by 0."""
    rows = np.arange(first_row, first_row + len(texts), dtype=np.uint64)
    is_filled = pc.binary_length(texts).fill_null(0).to_numpy() > 0
    return np.where(is_filled, rows << np.uint64(16) | np.uint64(variable), np.uint64(0))


def _long_texts(batches: Batches, variables: Sequence[_Variable]) -> Iterator[bytes]:
    long = [n for n, variable in enumerate(variables) if variable.kind == _STRL]
    row = 0
    for batch in batches() if long else ():
        for texts in zip(*(batch[n].cast(pa.binary()).to_pylist() for n in long), strict=True):
            row += 1
            for n, text in zip(long, texts, strict=True):
                if text:
                    content = text.replace(b"\0", b"") + b"\0"
                    yield struct.pack("<3sIQBI", b"GSO", n + 1, row, 130, len(content)) + content
