"""JSON Lines, JSON documents of any size, and the records that are nested in either."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from mainloc_core.archive.cells import any_text
from mainloc_core.archive.chinese import chinese_in, is_prose
from mainloc_core.archive.column_names import choose_columns, is_beside_the_article, role_of
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import (
    LONGEST_RECORD,
    Fault,
    Fields,
    Record,
    Skip,
    TruncatedError,
)
from mainloc_core.errors import UnreadableFileError

# Numbers stay as they were written. NaN is what pandas leaves in an empty field.
decode_strictly = msgspec.json.Decoder(float_hook=str).decode
STRICT_ERRORS = (ValueError, RecursionError)
_LENIENT = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)
_NOT_AN_OBJECT = "not a JSON object"
_DEEPEST = 6
_FIRST_KEY, _CLOSES_ARRAY = re.compile(r'\{\s*("[^"]*")'), re.compile(r"\}\s*\]\s*\Z")
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
_OPENS_ARRAY, _ARRAY_OF_OBJECTS = re.compile(r'\[\s*[\[\]{"]'), re.compile(r"\[\s*\{")
_CALLBACK = re.compile(r"[\w$.]++\((.*)\);?\s*", re.S)  # JSONP
_NAMES_AND_ROWS = (
    ("columns", "data"),
    ("fields", "items"),
    ("columns", "rows"),
    ("header", "rows"),
)
_LOOKAHEAD = 4096


def decode_line(line: bytes) -> Any:
    """The fast decoder is strict, and files as people have them are not."""
    try:
        return decode_strictly(line)
    except STRICT_ERRORS:
        # Files that were joined end to end keep their byte-order marks.
        text = line.decode("utf-8", "surrogateescape").removeprefix("\ufeff")
        call = _CALLBACK.fullmatch(text)
        return _LENIENT.decode(call[1] if call else text.rstrip().removesuffix(","))


def line_records(row: int, line: bytes, options: ReadOptions) -> list[Record]:
    """What one line of JSON Lines holds. All the records of a reply have its row."""
    try:
        if len(line) > LONGEST_RECORD:
            reason = f"too long: the line has over {LONGEST_RECORD:,} bytes"
        elif found := records_in(decode_line(line), options):
            return [(row, fields) for fields in found]
        else:
            reason = _NOT_AN_OBJECT
    except RecursionError:
        reason = "broken JSON: it is nested too deeply"
    except json.JSONDecodeError as error:
        if not error.doc.strip(" \t\x1a"):
            return []
        if line.lstrip().startswith((b"{", b"\xef\xbb\xbf")) and not line.endswith(b"\n"):
            return [(row, Skip.unfinished(row))]
        reason = f"broken JSON: {error.msg} (character {error.pos + 1})"
    return [(row, Fault.of(reason, line[:400].decode("utf-8", "surrogateescape")))]


def document_records(blocks: Iterable[str], options: ReadOptions) -> Iterator[Record]:
    """The elements of arrays, or objects one after another however they are indented."""
    document = _Document(blocks)
    for value in document.values():
        if isinstance(value, Skip):
            yield document.row, value
            continue
        for content in [value] if isinstance(value, Fault) else records_in(value, options):
            yield document.row, content
            document.row += 1


def records_in(value: Any, options: ReadOptions) -> list[Fields]:
    """The object itself or, if it is a wrapper such as an API's reply, the articles in it."""
    if isinstance(value, list):
        is_objects = all(isinstance(part, dict) for part in value)
        return [each for part in value for each in records_in(part, options)] if is_objects else []
    if not isinstance(value, dict):
        return []
    if not any(_text_keys(value, options)):
        value = {key: _parsed_again(held) for key, held in value.items()}
    if {dict, list}.isdisjoint(map(type, value.values())):
        return [value]
    if inner := _table_in(value, options) or _articles_in(value, options):
        return records_in(inner, options)
    return [flattened(value)]


def flattened(fields: Fields, depth: int = _DEEPEST) -> Fields:
    """With the keys of nested objects too, as in `doc.title`."""
    nested = {
        f"{key}.{inner}": value
        for key, held in fields.items()
        if isinstance(held, dict) and depth
        for inner, value in flattened(held, depth - 1).items()
        if not inner.startswith("$")
    }
    return fields | nested if nested else fields


def _text_keys(fields: Fields, options: ReadOptions) -> tuple[str | None, str | None]:
    columns = choose_columns(tuple(fields), options)
    return columns.title, columns.body


def _parsed_again(value: Any) -> Any:
    """Queues and some APIs put JSON in a string."""
    if isinstance(value, str) and value.startswith(('{"', '[{"')):
        with suppress(ValueError):
            return _LENIENT.decode(value)
    return value


def _articles_in(holder: Fields, options: ReadOptions, depth: int = _DEEPEST) -> list[Fields]:
    """The articles listed anywhere in an object, unless it has more text of its own."""
    title, body = _text_keys(holder, options)
    has_body = options.body_column or role_of(body or "") == "body"
    if not depth or (has_body and _is_text(holder.get(body or ""))):
        return []
    found: list[Fields] = []
    singles: list[Fields] = []
    own = 0
    for key, held in holder.items():
        if (title or body) and is_beside_the_article(key):
            continue
        if isinstance(held, dict):
            inner = _table_in(held, options) or _articles_in(held, options, depth - 1)
            found += inner
            if not inner:
                singles.append(held)
        elif _lists_articles(held, bool(title) or key == body, options, depth):
            found += filter(None, held)
        else:
            own += chinese_in(any_text(held))
    if not found or (own and own > sum(chinese_in(any_text(each)) for each in found)):
        return []
    # A top story may stand beside the list.
    return found + [each for each in singles if each.keys() >= found[0].keys()]


def _is_text(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, str) and not any_text(value).isascii()


def _lists_articles(held: Any, may_be_paragraphs: bool, options: ReadOptions, depth: int) -> bool:
    """An article's paragraphs may be objects too, but they have no titles or dates."""
    objects = list(filter(None, held)) if isinstance(held, list) else []
    if not (objects and all(isinstance(each, dict) for each in objects)):
        return False
    for each in objects[:: len(objects) // 5 + 1]:
        fields = flattened(each)
        columns = choose_columns(tuple(fields), options)
        has_text = columns.body or is_prose(any_text(each))
        if columns.title or (has_text and (columns.date or not may_be_paragraphs)):
            return True
    return bool(_articles_in(objects[0], options, depth - 1))


def _table_in(holder: Fields, options: ReadOptions) -> list[Fields]:
    """The rows of a table that was saved as one object: by column, by id, or below their names."""
    values = list(holder.values())
    for top, below in _NAMES_AND_ROWS:
        names, rows = holder.get(top), holder.get(below)
        if isinstance(names, list) and isinstance(rows, list):
            cells = (row for row in rows if isinstance(row, list))
            return [dict(zip(map(str, names), row, strict=False)) for row in cells]
    if not values or not all(type(each) is type(values[0]) for each in values):
        return []
    if isinstance(values[0], dict):
        are_alike = all(each.keys() == values[0].keys() for each in values)
        if are_alike and all(map(str.isdecimal, values[0])):
            return [{key: held[row] for key, held in holder.items()} for row in values[0]]
        if len(values) < 2 or any(map(role_of, holder)):
            return []
        with_text = sum(any(_text_keys(each, options)) for each in values)
        are_articles = with_text > 2 and not any(map(is_beside_the_article, holder))
        return values if are_alike or are_articles else []
    # A crawler's one article has lists too, of the scraps of its title and of its text.
    titles = holder.get(_text_keys(holder, options)[0] or "")
    is_columns = isinstance(titles, list) and "body" in map(role_of, holder)
    if is_columns and len(set(map(len, values))) == 1 and _are_whole_titles(titles):
        return [dict(zip(holder, row, strict=True)) for row in zip(*values, strict=True)]
    return []


def _are_whole_titles(titles: Any) -> bool:
    return len(titles) > 2 and not any(str(title).isspace() for title in titles)


class _Document:
    """The objects of a JSON text, with no more than one record of it in memory."""

    def __init__(self, blocks: Iterable[str]) -> None:
        self.row = 1
        self._blocks, self._buffer, self._at = filter(None, blocks), "", 0
        self._open_arrays = 0
        self._is_in_wrapper = False  # an object too large to parse, whose arrays are read

    def values(self) -> Iterator[Fields | Fault | Skip]:
        while True:
            self._at = _BETWEEN_VALUES.match(self._buffer, self._at).end()  # type: ignore[union-attr]
            if len(self._buffer) - self._at < _LOOKAHEAD and self._read_more():
                continue
            first = self._buffer[self._at : self._at + 1]
            if not first:
                break
            if self._is_in_wrapper and not self._open_arrays:
                self._enter_next_array()
            elif first == "]" and self._open_arrays:
                self._at, self._open_arrays = self._at + 1, self._open_arrays - 1
            elif first == "[" and _OPENS_ARRAY.match(self._buffer, self._at):
                self._at, self._open_arrays = self._at + 1, self._open_arrays + 1
            elif first != "{" and not self._open_arrays:
                self._at = self._buffer.find("\n", self._at) + 1 or len(self._buffer)
                yield Skip(f"the text before record {self.row}", "not JSON")
            elif (value := self._next_value()) is not None:
                yield value
        if self._open_arrays:
            raise TruncatedError(f"it is truncated after record {self.row - 1}")

    def _next_value(self) -> Fields | Fault | Skip | None:
        buffer, start = self._buffer, self._at
        try:
            value, self._at = _LENIENT.raw_decode(buffer, start)
        except (json.JSONDecodeError, RecursionError) as error:
            return self._after_error(error)
        is_object = isinstance(value, dict)
        return value if is_object else Fault.of(_NOT_AN_OBJECT, buffer[start : self._at])

    def _after_error(self, error: Exception) -> Fault | Skip | None:
        """Pass over a broken element, or return None to try again with more in view."""
        buffer, start = self._buffer, self._at
        end = _next_element(buffer, start, getattr(error, "pos", start + 1))
        if not end and len(buffer) - start > LONGEST_RECORD:
            if self._open_arrays or not _ARRAY_OF_OBJECTS.search(buffer, start):
                raise UnreadableFileError(f"record {self.row} is too long, or broken JSON")
            self._is_in_wrapper = True
            return None
        if not end and self._read_more():
            return None
        if not end and self._open_arrays and _CLOSES_ARRAY.search(buffer[-100:]):
            end = buffer.rindex("]")
        if not end and (self._open_arrays or self.row == 1):
            raise TruncatedError(f"record {self.row} is truncated or broken JSON") from error
        self._at = end or len(buffer)
        if not end and not buffer.rstrip().endswith("}"):
            return Skip.unfinished(self.row, "record")
        cause = getattr(error, "msg", "it is nested too deeply")
        return Fault.of(f"broken JSON: {cause}", buffer[start : self._at])

    def _enter_next_array(self) -> None:
        if found := _ARRAY_OF_OBJECTS.search(self._buffer, self._at):
            self._at, self._open_arrays = found.start() + 1, 1
        else:
            self._at = max(self._at + 1, len(self._buffer) - _LOOKAHEAD // 2)

    def _read_more(self) -> bool:
        """At least double what is in view, so that a long record is parsed only a few times."""
        parts = [self._buffer[self._at :]]
        added = 0
        while added <= len(parts[0]) and (block := next(self._blocks, "")):
            parts.append(block)
            added += len(block)
        if added:
            self._buffer, self._at = "".join(parts), 0
        return added > 0


def _next_element(buffer: str, broken: int, after: int) -> int:
    """Where the next object with the broken one's first key starts, or 0 if none is in sight."""
    opening = _FIRST_KEY.match(buffer, broken)
    found = opening and re.compile(rf"(,\s*|\n)\{{\s*{re.escape(opening[1])}").search(buffer, after)
    return found.start() if found else 0
