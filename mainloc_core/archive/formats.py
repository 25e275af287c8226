"""Tell a file's format and encoding from its name and its start, and read its records."""

import codecs
import re
from collections.abc import Iterator
from typing import IO

import chardet
import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from mainloc_core.archive import documents, json_records, tables
from mainloc_core.archive.columns import header_score
from mainloc_core.archive.content import CHUNK, text_of
from mainloc_core.archive.discovery import InputFile
from mainloc_core.archive.options import FORMATS_IN_WORDS, ReadOptions
from mainloc_core.archive.records import Record
from mainloc_core.errors import UnreadableFileError

_START_BYTES, _LONGEST_HEADER = 1 << 15, 4000
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp950")
_JSON_ARRAY = re.compile(r"\[\s*[{\]]|\{\s*\n")
_JSON_LINE = re.compile(r'^\{\s*"', re.M)
_NOT_IN_CHINESE_NEWS = re.compile(r"[\u3040-\u30ff\ue000-\uf8ff\ufffd]")
_ODD_CHARACTERS, _ODD_SHARE = 8, 0.15
_NOT_READ = re.compile(r"%PDF|<\?xml|<rss|<feed|<!doctype html|<html", re.I)


class Layout(msgspec.Struct, frozen=True, array_like=True):
    format: str
    encoding: str = ""
    delimiter: str = ""


def detect_layout(file: InputFile, stream: IO[bytes], options: ReadOptions) -> Layout:
    stream.seek(0)
    start, extension = stream.read(_START_BYTES), file.extension
    named = "parquet" if start.startswith(b"PAR1") else options.format or extension
    if named in ("parquet", "xlsx"):
        return Layout(named)
    encoding = codecs.lookup(options.encoding).name if options.encoding else _encoding_of(start)
    if not encoding:
        raise _unknown_format()
    text = start.decode(encoding, "replace").lstrip("\ufeff \t\r\n")
    if not options.encoding and _looks_garbled(text, encoding):
        raise UnreadableFileError(
            f"it is not text, or reads as nonsense in {encoding}; give --encoding, "
            f"such as gb18030 or big5. mainloc reads {FORMATS_IN_WORDS}"
        )
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")[: tables.ROWS_ABOVE_HEADER]
    format_ = options.format or _format_of(extension, text, lines, options)
    if format_ in ("csv", "tsv"):
        return Layout(
            format_, encoding, _delimiter(lines, options, "\t" if format_ == "tsv" else ",")
        )
    return Layout(format_, encoding)


def read_records(
    file: InputFile, stream: IO[bytes], layout: Layout, options: ReadOptions
) -> Iterator[Record]:
    if layout.format == "parquet":
        return _parquet_records(stream)
    if layout.format == "xlsx":
        return tables.workbook_records(file, stream, options)
    text = text_of(stream, layout.encoding)
    if layout.delimiter:
        rows = tables.delimited_rows(text, layout.delimiter)
        return tables.table_records(rows, options, layout.delimiter)
    return {
        "jsonl": json_records.line_records,
        "json": json_records.array_records,
        "doc": documents.doc_records,
        "article": documents.article_records,
    }[layout.format](text)  # type: ignore[operator]


def _encoding_of(start: bytes) -> str | None:
    named = chardet.detect(
        start, include_encodings=_ENCODINGS, compat_names=False, no_match_encoding="utf-8"
    )["encoding"]
    return "cp950" if named == "big5hkscs" else named  # its name for all Big5; Windows writes cp950


def _looks_garbled(text: str, encoding: str) -> bool:
    """One damaged character can mislead the detector, and Big5 taken for GBK raises no error."""
    odd = (
        text.count("\ufffd")
        if encoding.startswith("utf")
        else len(_NOT_IN_CHINESE_NEWS.findall(text))
    )
    return odd > _ODD_CHARACTERS and odd > _ODD_SHARE * (
        len(text) - len(text.encode("ascii", "ignore"))
    )


def _format_of(extension: str, text: str, lines: list[str], options: ReadOptions) -> str:
    if extension in ("csv", "tsv"):
        return extension
    if _JSON_ARRAY.match(text) and not (
        extension == "jsonl" and _JSON_LINE.match("\n".join(lines[1:]))
    ):
        return "json"
    if extension in ("jsonl", "ndjson", "json") or _JSON_LINE.match(text) or not text:
        return "jsonl"
    if text.startswith("<") and documents.DOC_START.search(text):
        return "doc"
    if extension != "txt" or _NOT_READ.match(text):
        raise _unknown_format()
    return _table_or_article(text, [line for line in lines if line.strip()], options)


def _table_or_article(text: str, lines: list[str], options: ReadOptions) -> str:
    if documents.is_labelled_article(text):
        return "article"
    if len(_JSON_LINE.findall(text)) > len(lines) / 2:
        return "jsonl"
    for delimiter in [mark for mark in tables.DELIMITERS if mark in text]:
        table = "tsv" if delimiter == "\t" else "csv"
        scores = [
            delimiter in line and "。" not in line and header_score(line.split(delimiter), options)
            for line in lines
        ]
        if scores[0] > 1:
            return table
        counts = [line.strip().count(delimiter) for line in lines[:-1] or lines]
        is_regular = len(set(counts)) == 1 and len(counts) > 1
        if max(scores) > 1 or (min(counts) > 0 and (delimiter == "\t" or is_regular)):
            if options.named_columns:
                return table
            raise UnreadableFileError(
                f"it may be a table or one article; say which with --format {table} "
                "(and --body-column, by position from 1) or --format article"
            )
    return "article"


def _delimiter(lines: list[str], options: ReadOptions, usual: str) -> str:
    """The one that reveals a header or, without one, that every line has."""

    def evidence(delimiter: str) -> tuple[int, bool, bool]:
        rows = [line[:_LONGEST_HEADER].split(delimiter) for line in lines]
        named = max((header_score(cells, options) for cells in rows if len(cells) > 1), default=0)
        return named, all(delimiter in line for line in lines[:-1] if line), delimiter == usual

    return max(tables.DELIMITERS, key=evidence)


def _parquet_records(stream: IO[bytes]) -> Iterator[Record]:
    try:
        parquet = pq.ParquetFile(stream, buffer_size=CHUNK, pre_buffer=False)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        row_bytes = max(
            (group.total_byte_size // (group.num_rows + 1) for group in groups), default=0
        )
        batches = parquet.iter_batches(
            min(500, 1 + 8 * CHUNK // (row_bytes + 1)), use_threads=False
        )
        yield from enumerate((fields for batch in batches for fields in batch.to_pylist()), 1)
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise UnreadableFileError(
            f"it is not a whole Parquet file, or holds an impossible value: {error}"
        ) from error


def _unknown_format() -> UnreadableFileError:
    return UnreadableFileError(
        f"it is not in a format that mainloc reads, which are {FORMATS_IN_WORDS}. "
        "If it is one of those, name it with --format"
    )
