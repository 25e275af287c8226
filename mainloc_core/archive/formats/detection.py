"""Tell a file's format from its first bytes and its name, and start the reader for it."""

import re
import zipfile
from collections.abc import Callable, Iterator
from typing import NamedTuple

from mainloc_core.archive.chinese import is_prose
from mainloc_core.archive.decoding import Text
from mainloc_core.archive.file_names import (
    LINES_OF_JSON,
    MARKDOWN,
    NEEDS_WEB,
    NOT_READ,
    PAGES,
    UNKNOWN_FORMAT,
    WORKBOOKS,
    has_web_extra,
)
from mainloc_core.archive.formats import databases, pages, plain_texts, workbooks, xml_records
from mainloc_core.archive.formats.delimited import delimited_rows, delimiter_of, table_delimiter
from mainloc_core.archive.formats.json_records import document_records
from mainloc_core.archive.formats.labelled import DOCUMENT_NUMBER, is_labelled, labelled_records
from mainloc_core.archive.formats.tables import Table
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import NotNewsError, Record
from mainloc_core.archive.sources import Source
from mainloc_core.errors import UnreadableFileError

# What each format starts with. Those that are not read are named as in NOT_READ.
_SIGNATURE = re.compile(
    rb"(?P<parquet>PAR1)|(?P<sqlite>SQLite format 3\0)|(?P<warc>WARC/[01])|(?P<zip>PK[\3\5][\4\6])"
    rb"|(?P<xlsx>\xd0\xcf\x11\xe0)|(?P<pdf>%PDF)|(?P<rar>Rar!\x1a)|(?P<_7z>7z\xbc\xaf)"
    rb"|(?P<rtf>\{\\rtf)|(?P<dta><stata_dta>)|(?P<tar>.{257}ustar[\0 ])",
    re.S,
)
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin"}
# Below a few lines of anything: an array of objects, or an object that goes on over its line.
_JSON_DOCUMENT = re.compile(r'(?:[^{\n]*\n){0,3}(?:\[\s*[{\]]|\{\s*\n\s*"|\{.*+(?<=[\[{])\n)')
_JSON_LINE = re.compile(r'^\ufeff?\{ *"', re.M)
_HTML = re.compile(
    r"(?:<\?.*?\?>|<!--.*?-->|\s)*+<(!doctype html|html|head|body|meta|table)\b", re.S
)
_ENDS_WITH_NUMBER = re.compile(f"\n{DOCUMENT_NUMBER}$", re.M)

_BINARY_READERS: dict[str, Callable[[Source, ReadOptions], Iterator[Record]]] = {
    "parquet": databases.parquet_records,
    "sqlite": databases.sqlite_records,
    "xlsx": workbooks.workbook_records,
    "warc": pages.warc_records,
}
_TEXT_READERS: dict[str, Callable[[Text, ReadOptions], Iterator[Record]]] = {
    "jsonl": lambda text, _: enumerate(text.utf8_lines(), 1),
    "json": document_records,
    "xml": xml_records.xml_records,
    "doc": xml_records.doc_records,
    "html": pages.page_records,
    "article": plain_texts.article_records,
    "labelled": labelled_records,
    "lines": plain_texts.line_records,
    "blocks": plain_texts.block_records,
    "markdown": plain_texts.markdown_records,
}


class Layout(NamedTuple):
    """`text` is None for a binary format, and for an archive of other files: `zip` or `tar`."""

    format: str
    text: Text | None = None
    delimiter: str = ""

    @property
    def is_cuttable(self) -> bool:
        return self.format in ("jsonl", "csv", "tsv") and bool(self.text and self.text.is_cuttable)

    def __str__(self) -> str:
        if self.text:
            return f"{self.format} {self.text.encoding or 'ascii'}"
        return "workbook" if self.format == "xlsx" else self.format


def layout_of(source: Source, options: ReadOptions) -> Layout:
    """A binary format is known by its content, whatever the name or --format says."""
    text, format_ = None, options.format
    # An old Word file starts as an old workbook does.
    if source.extension != "doc" and (signature := _SIGNATURE.match(source.start)):
        kind = str(signature.lastgroup).lstrip("_")
        format_ = _zipped_format(source) if kind == "zip" else kind
    elif not format_ and source.extension in (*NOT_READ, "parquet"):
        format_ = source.extension
    elif format_ not in _BINARY_READERS:
        text = Text(source.chunks, options.encoding)
        text.check(is_guessed=not options.encoding)
        format_ = format_ or _text_format(source.extension, text, options)
    if not text and format_ in NOT_READ:
        raise NotNewsError(f"it is {NOT_READ[format_]}")
    if format_ in ("html", "warc") and not has_web_extra():
        raise UnreadableFileError(NEEDS_WEB)
    if text and format_ in ("csv", "tsv"):
        return Layout(format_, text, delimiter_of(text, options, "\t" if format_ == "tsv" else ","))
    return Layout(str(format_), text)


def read_records(source: Source, layout: Layout, options: ReadOptions) -> Iterator[Record]:
    if not layout.text:
        return _BINARY_READERS[layout.format](source, options)
    if layout.delimiter:
        rows = delimited_rows(layout.text, layout.delimiter)
        return Table(options, layout.delimiter).records(rows)
    return _TEXT_READERS[layout.format](layout.text, options)


def _zipped_format(source: Source) -> str:
    with zipfile.ZipFile(source.on_disk()) as archive:
        sizes = {info.filename: info.file_size for info in archive.infolist()}
    if sizes.keys() & _WORKBOOK_PARTS or b"opendocument.spreadsheet" in source.start[:200]:
        source.allowance.spend(sum(sizes.values()))
        return "xlsx"
    return "docx" if "word/document.xml" in sizes else "zip"


def _text_format(extension: str, text: Text, options: ReadOptions) -> str:
    opening = text.opening.lstrip()
    if extension in ("csv", "tsv"):
        return extension
    if format_ := _json_format(extension, opening) or _markup_format(extension, opening):
        return format_
    if is_labelled(opening):
        return "labelled"
    if extension in MARKDOWN and (opening.count("#") > 1 or opening.startswith("---")):
        return "markdown"
    if extension not in MARKDOWN and (delimiter := table_delimiter(text, options)):
        return "tsv" if delimiter == "\t" else "csv"
    if extension not in ("txt", *MARKDOWN):
        kind = UnreadableFileError if is_prose(opening) else NotNewsError
        raise kind(f"it is {UNKNOWN_FORMAT}")
    if _ENDS_WITH_NUMBER.search(opening):
        return "blocks"
    plain_texts.check_is_one_article(opening)
    return "article" if extension == "txt" else "markdown"


def _json_format(extension: str, opening: str) -> str | None:
    """Either reader copes with the other's files, but only JSON Lines is cut and resumed."""
    if opening and extension not in (*LINES_OF_JSON, "json") and "{" not in opening[:2000]:
        return None
    if _JSON_DOCUMENT.match(opening):
        return "json"
    lines = len(_JSON_LINE.findall(opening))
    if extension in LINES_OF_JSON or not opening or lines > max(1, opening.count("\n") / 4):
        return "jsonl"
    if extension == "json" or _JSON_LINE.match(opening):
        return "json" if opening[0] == "{" and not _JSON_LINE.search(opening, 1) else "jsonl"
    return None


def _markup_format(extension: str, opening: str) -> str | None:
    if extension in PAGES or not opening.startswith("<"):
        return "html" if extension in PAGES else None
    if extension in WORKBOOKS or "office:spreadsheet" in opening[:600]:
        raise UnreadableFileError("it is a table in HTML or XML; in Excel, save it as xlsx")
    if _HTML.match(opening if extension == "xml" else opening.lower()):
        return "html"
    if xml_records.DOC_START.search(opening) and "<field name=" not in opening:
        return "doc"
    return "xml" if extension != "txt" or opening.startswith(("<?xml", "<rss", "<feed")) else None
