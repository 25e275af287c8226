"""From records to entries: keep the columns that were asked for, and nothing else."""

import re
from collections.abc import Callable, Iterable, Iterator, KeysView
from typing import Any

import msgspec

from mainloc_core.archive.column_names import Columns, is_beside_the_article, role_of
from mainloc_core.archive.columns import ColumnChoice
from mainloc_core.archive.formats.json_records import STRICT_ERRORS, decode_strictly, line_records
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import (
    LONGEST_RECORD,
    BadArticleError,
    Entry,
    Fault,
    Fields,
    Page,
    Record,
    Skip,
)
from mainloc_core.text.folding import printable

_MOST_KEY_SETS = 1000
_decode_lazily = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_IS_CHINESE_STRING = re.compile(rb'"[^"\x80-\xff\\]{0,200}+(?:[\xe4-\xe9]|\\u[4-9])|"\xe3').match


def picked(
    records: Iterable[Record],
    choice: ColumnChoice,
    options: ReadOptions,
    member: str,
    skip: Callable[[str, str], None],
    is_lazy: bool,
) -> Iterator[Entry]:
    """This loop runs for every article, so the usual record takes a short way through it.

    That is one with Chinese in its text, and the keys of an earlier record that held no surprise.
    `is_lazy` leaves such a record's values as JSON.
    """
    decode = _decode_lazily if is_lazy else decode_strictly
    is_joined = len(options.body_columns) > 1 or choice.date_parts or choice.fuller
    usual: dict[tuple[str, ...], Any] = {}  # the columns, by the keys
    for row, content in records:
        fields: Any = content
        if type(content) is bytes:
            try:
                fields = decode(content) if len(content) <= LONGEST_RECORD else None
            except STRICT_ERRORS:
                fields = None
        if type(fields) is dict and (columns := usual.get(tuple(fields))):
            id_, title, body, date, outlet, url, kept = columns
            get = fields.get
            text = get(body or title)
            if (type(text) is str and not text.isascii()) or (
                type(text) is msgspec.Raw and _IS_CHINESE_STRING(text)
            ):
                kept = kept and tuple(map(get, kept))
                cells = get(id_), get(title), get(body), get(date), get(outlet), get(url), kept
                yield Entry(member, row, *cells)
                continue
        for _, each in parsed([(row, content)], options):
            if isinstance(each, Skip):
                skip(f"{member}, {each.part}", each.reason)
                continue
            if isinstance(each, dict) and type(fields) is dict and len(usual) < _MOST_KEY_SETS:
                columns = choice.columns(tuple(each), options)
                if row > 1 and not is_joined and _is_usual(fields.keys(), each, columns, choice):
                    usual[tuple(fields)] = columns
            yield _entry_of(member, row, each, choice, options)


def with_folder_fields(
    entries: Iterable[Entry], fields: Fields, options: ReadOptions
) -> Iterator[Entry]:
    """What a record lacks may be in the names of its folders."""
    columns = ColumnChoice().columns(tuple(fields), options)
    date, outlet = fields.get(columns.date or ""), fields.get(columns.outlet or "")
    kept = list(map(fields.get, options.keep_columns))
    for entry in entries:
        entry.date, entry.outlet = entry.date or date, entry.outlet or outlet
        entry.kept = [kept[n] if own is None else own for n, own in enumerate(entry.kept)]
        yield entry


def parsed(records: Iterable[Record], options: ReadOptions) -> Iterator[Record]:
    """With every line of JSON parsed into the records that it holds."""
    for row, content in records:
        if isinstance(content, bytes):
            yield from line_records(row, content, options)
        else:
            yield row, content


def _entry_of(
    member: str, row: int, content: Any, choice: ColumnChoice, options: ReadOptions
) -> Entry:
    if isinstance(content, Fault):
        return Entry(member, row, body=content.beginning, fault=content.reason)
    columns = choice.columns(tuple(content), options)
    entry = Entry(member, row, *map(content.get, columns[:-1]))
    entry.kept, entry.date = tuple(map(content.get, columns.kept)), choice.date_of(content, columns)
    entry.is_page = isinstance(entry.body, Page)
    try:
        entry.body = choice.body_of(content, columns, options)
    except BadArticleError as error:
        entry.body, entry.fault = None, printable(str(error))
    return entry


def _is_usual(keys: KeysView[str], record: Fields, columns: Columns, choice: ColumnChoice) -> bool:
    """Whether any record with these keys is one article, in columns that are not nested."""
    if not (keys <= record.keys() and {*columns[:-1], *columns.kept} - {None} <= keys):
        return False
    beside = (key for key in record if key != columns.body and not is_beside_the_article(key))
    nested = [record[key] for key in beside if isinstance(record[key], list | dict)]
    if role_of(columns.body or "") == "body":  # then only a list of objects can hold more articles
        return all(each and type(each[0]) is not dict for each in nested if type(each) is list)
    return not nested and bool(columns.body or keys <= set(choice.others))
