"""Tell a file's format from its first bytes and its name, and start the reader for it."""

import re
import zipfile
from collections.abc import Callable, Iterator
from typing import NamedTuple

from mainloc_core.archive.chinese import chinese_in, is_prose
from mainloc_core.archive.decoding import Text
from mainloc_core.archive.file_names import LINES_OF_JSON, MARKDOWN, NOT_READ, PAGES, WORKBOOKS
from mainloc_core.archive.formats import databases, pages, plain_texts, workbooks, xml_records
from mainloc_core.archive.formats.delimited import (
    DELIMITERS,
    delimited_rows,
    delimiter_of,
    top_lines,
)
from mainloc_core.archive.formats.json_records import document_records
from mainloc_core.archive.formats.labelled import is_labelled
from mainloc_core.archive.formats.tables import Table, roles_in
from mainloc_core.archive.options import FORMATS_IN_WORDS, ReadOptions
from mainloc_core.archive.records import NotNewsError, Record
from mainloc_core.archive.sources import Source
from mainloc_core.errors import UnreadableFileError

# What each format starts with. Those that are not read are named as in NOT_READ.
_SIGNATURE = re.compile(
    rb"(?P<parquet>PAR1)|(?P<sqlite>SQLite format 3\0)|(?P<warc>WARC/[01])|(?P<zip>PK[\3\5][\4\6])"
    rb"|(?P<xlsx>\xd0\xcf\x11\xe0)|(?P<pdf>%PDF)|(?P<rar>Rar!\x1a)|(?P<_7z>7z\xbc\xaf)"
    rb"|(?P<rtf>\{\\rtf)|(?P<feather>ARROW1)|(?P<pkl>\x80[\2-\5])|(?P<dta><stata_dta>)"
    rb"|(?P<mdb>\0\1\0\0Standard)|(?P<tar>.{257}ustar[\0 ])",
    re.S,
)
_FORMAT_BY_MEMBER = {
    "xl/workbook.xml": "xlsx",
    "xl/workbook.bin": "xlsx",
    "word/document.xml": "docx",
}
_SQL = re.compile(r"^(CREATE TABLE|INSERT INTO|-- (MySQL|PostgreSQL|MariaDB) )", re.M)
_JSON_ARRAY, _INDENTED_JSON = re.compile(r"\[\s*[{\]]"), re.compile(r'(.*\n){0,3}\{\s*\n\s*"')
_PREAMBLE = re.compile(r"(?:(?://|#|```).*\n\s*)*")
_JSON_LINE = re.compile(r'^\ufeff?\{ *"', re.M)
_HTML = re.compile(r"<(!doctype html|html|head|body|meta|table)\b")
_FIRST_ELEMENT = re.compile(r"(?:<\?.*?\?>|<!--.*?-->|\s)*+", re.S)
_LONGEST_LABEL = 5  # Chinese characters

_BINARY_READERS: dict[str, Callable[[Source, ReadOptions], Iterator[Record]]] = {
    "parquet": databases.parquet_records,
    "sqlite": databases.sqlite_records,
    "xlsx": workbooks.workbook_records,
    "warc": pages.warc_records,
}
_TEXT_READERS: dict[str, Callable[[Text, ReadOptions], Iterator[Record]]] = {
    "jsonl": lambda text, _: enumerate(text.utf8_lines(), 1),
    "json": lambda text, options: document_records(text.blocks(), options),
    "xml": xml_records.xml_records,
    "doc": xml_records.doc_records,
    "html": pages.page_records,
    "article": plain_texts.article_records,
    "labelled": plain_texts.labelled_records,
    "lines": plain_texts.line_records,
    "blocks": plain_texts.block_records,
    "markdown": plain_texts.markdown_records,
}


class Layout(NamedTuple):
    """`text` is None for a binary format, and for an archive of other files: `zip` or `tar`."""

    format: str
    text: Text | None = None
    delimiter: str = ""

    def __str__(self) -> str:
        if self.text:
            return f"{self.format} {self.text.encoding or 'ascii'}"
        return "workbook" if self.format == "xlsx" else self.format


def layout_of(source: Source, options: ReadOptions) -> Layout:
    """A binary format is known by its content, whatever the name or --format says."""
    if signature := _SIGNATURE.match(source.start):
        return Layout(_binary_format(str(signature.lastgroup).lstrip("_"), source))
    if not options.format and source.extension in NOT_READ:
        raise _not_read(source.extension)
    if options.format in _BINARY_READERS or source.extension == "parquet":
        return Layout(options.format or "parquet")
    text = Text(source.chunks, options.encoding, source.has_grown)
    text.check()
    format_ = options.format or _text_format(source, text, options)
    if format_ in ("csv", "tsv"):
        return Layout(format_, text, delimiter_of(text, options, "\t" if format_ == "tsv" else ","))
    return Layout(format_, text)


def read_records(source: Source, layout: Layout, options: ReadOptions) -> Iterator[Record]:
    if not layout.text:
        return _BINARY_READERS[layout.format](source, options)
    if layout.delimiter:
        rows = delimited_rows(layout.text, layout.delimiter)
        return Table(options, layout.delimiter).records(rows)
    return _TEXT_READERS[layout.format](layout.text, options)


def _binary_format(format_: str, source: Source) -> str:
    if format_ == "zip":
        format_ = _format_in_zip(source)
    elif format_ == "xlsx" and source.extension == "doc":  # old Office files all start alike
        format_ = "doc"
    if format_ in NOT_READ:
        raise _not_read(format_)
    return format_


def _format_in_zip(source: Source) -> str:
    try:
        with zipfile.ZipFile(source.on_disk()) as archive:
            sizes = {info.filename: info.file_size for info in archive.infolist()}
    except zipfile.BadZipFile as error:
        raise UnreadableFileError(f"it is not a whole zip archive or workbook: {error}") from error
    found = [_FORMAT_BY_MEMBER[name] for name in sizes.keys() & _FORMAT_BY_MEMBER.keys()]
    if not found and b"opendocument.spreadsheet" not in source.start[:200]:
        return "zip"
    source.allowance.spend(sum(sizes.values()))
    return found[0] if found else "xlsx"


def _text_format(source: Source, text: Text, options: ReadOptions) -> str:
    extension, opening = source.extension, text.opening.lstrip()
    if extension in ("csv", "tsv"):
        return extension
    if not opening:
        return "jsonl"
    if format_ := _json_format(extension, opening):
        return format_
    if opening.startswith("<") and (format_ := _markup_format(extension, opening)):
        return format_
    if extension in PAGES:
        return "html"
    if is_labelled(opening):
        return "labelled"
    if extension in MARKDOWN:
        if plain_texts.may_be_unmarked(opening):
            _refuse_if_many(source, text, "markdown")
        return "markdown"
    if extension == "txt" and source.is_in_collection and plain_texts.suits_a_collection(text):
        return "article"
    if format_ := _table_format(text, options):
        return format_
    if extension != "txt":
        raise _not_read("sql") if _SQL.search(opening) else _unknown_format(opening)
    if plain_texts.ENDS_WITH_NUMBER.search(opening):
        return "blocks"
    _refuse_if_many(source, text, "article")
    return "article"


def _refuse_if_many(source: Source, text: Text, format_of_one: str) -> None:
    if sign := plain_texts.sign_of_many(text, source.is_one_of_many):
        raise UnreadableFileError(
            f"it may hold many articles: {sign[0]}. Give --format {sign[1]} if it does, "
            f"or --format {format_of_one} if it is one"
        )


def _json_format(extension: str, opening: str) -> str | None:
    """Either reader copes with the other's files, but only JSON Lines is cut and resumed."""
    if "{" not in opening[:2000] and not opening.startswith("[]"):
        return "jsonl" if extension in (*LINES_OF_JSON, "json") else None
    if extension == "json":
        opening = opening[_PREAMBLE.match(opening).end() :]  # type: ignore[union-attr]
    first, _, rest = opening.partition("\n")
    if _JSON_ARRAY.match(opening) or _INDENTED_JSON.match(opening) or first.rstrip().endswith("["):
        is_odd_line = extension in LINES_OF_JSON and len(first) > 1 and _JSON_LINE.match(rest)
        return "jsonl" if is_odd_line else "json"
    lines = len(_JSON_LINE.findall(opening))
    if extension in LINES_OF_JSON or lines > max(1, opening.count("\n") / 4):
        return "jsonl"
    if extension == "json" or _JSON_LINE.match(opening):
        return "json" if first.startswith("{") and not _JSON_LINE.match(rest) else "jsonl"
    return None


def _markup_format(extension: str, opening: str) -> str | None:
    start = opening[_FIRST_ELEMENT.match(opening).end() :]  # type: ignore[union-attr]
    is_html = _HTML.match(start if extension == "xml" else start[:20].lower())
    if extension in WORKBOOKS or "office:spreadsheet" in start[:500]:
        raise UnreadableFileError(
            "it is a table in HTML or XML, not a workbook; open it in Excel and save it as xlsx"
        )
    if extension in PAGES or is_html:
        return "html"
    if xml_records.DOC_START.search(start) and "<field name=" not in start:
        return "doc"
    is_xml = extension != "txt" or opening.startswith(("<?xml", "<rss", "<feed"))
    return "xml" if is_xml else None


def _table_format(text: Text, options: ReadOptions) -> str | None:
    """For a file whose name does not say: a table has a header, or as many marks in every line."""
    marks = [mark for mark in DELIMITERS if mark in text.opening]
    lines = top_lines(text) if marks else []
    for mark in marks:
        table = "tsv" if mark == "\t" else "csv"
        headed = [
            mark in line and len(roles_in(line.split(mark), options)) > 1 for line in lines[:5]
        ]
        counts = [line.strip().count(mark) for line in lines[:-1] or lines]
        is_regular = len(set(counts)) == 1 and len(counts) > 1
        if any(headed):
            return table
        if min(counts, default=0) and (mark == "\t" or is_regular):
            if options.named_columns or (mark == "\t" and is_regular and len(counts) > 3):
                return table
            is_list = all(chinese_in(line) < _LONGEST_LABEL for line in lines)
            raise (NotNewsError if is_list else UnreadableFileError)(
                f"it may be a table or one article; say which with --format {table} "
                "(and --body-column, by position from 1) or --format article"
            )
    return None


def _not_read(format_: str) -> NotNewsError:
    return NotNewsError(f"it is {NOT_READ[format_]}")


def _unknown_format(opening: str) -> UnreadableFileError:
    return (UnreadableFileError if is_prose(opening) else NotNewsError)(
        f"it is not in a format that mainloc reads, which are {FORMATS_IN_WORDS}. "
        "If it is one of those, name it with --format"
    )
