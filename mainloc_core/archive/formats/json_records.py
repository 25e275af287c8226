"""JSON Lines, JSON documents of any size, and the records that are nested in either."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from mainloc_core.archive.cells import any_text
from mainloc_core.archive.chinese import chinese_in, is_prose
from mainloc_core.archive.column_names import choose_columns, is_beside_the_article, role_of
from mainloc_core.archive.decoding import Text
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import LONGEST_RECORD, Fault, Fields, Record, Skip, TruncatedError
from mainloc_core.errors import UnreadableFileError

# Numbers stay as they were written. NaN is what pandas leaves in an empty field.
decode_strictly = msgspec.json.Decoder(float_hook=str).decode
STRICT_ERRORS = (ValueError, RecursionError)
_LENIENT = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)
_NOT_AN_OBJECT = "not a JSON object"
_DEEPEST = 6
_FIRST_KEY, _ARRAY_OF_OBJECTS = re.compile(r'\{\s*("[^"]*")'), re.compile(r"\[\s*\{")
# The day of an issue or a message is its articles' too. The `time` of a reply is not.
_SHARED_DATE = re.compile(r"(?<!up)date|publish|日期|发布时间", re.I)
_LINK_OR_DATE = re.compile(r"https?://|\d{4}[-/年]\d")
_CALLBACK = re.compile(r"[\w$.]++\((.*)\);?\s*", re.S)  # JSONP
_READ_AT_ONCE = 1 << 16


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


def document_records(text: Text, options: ReadOptions) -> Iterator[Record]:
    """The elements of arrays, or objects one after another, with little more than one in memory."""
    stream, buffer, at, row = text.stream(), "", 0, 1
    open_arrays, is_in_wrapper = 0, False  # an object too large to parse, whose arrays are read
    while True:
        start = found if (found := buffer.find("{", at)) >= 0 else len(buffer)
        between = buffer[at:start]
        open_arrays += between.count("[") - between.count("]")
        if between.strip(" \t\n,[]\ufeff") and not is_in_wrapper:
            yield row, Skip(f"the text before record {row}", _NOT_AN_OBJECT)
        if start == len(buffer):
            if not (buffer := stream.read(_READ_AT_ONCE)):
                break
            at = 0
            continue
        try:
            value, at = _LENIENT.raw_decode(buffer, start)
            is_record = open_arrays or not is_in_wrapper
            contents: list[Any] = records_in(value, options) if is_record else []
        except (json.JSONDecodeError, RecursionError) as error:
            cause = getattr(error, "msg", "it is nested too deeply")
            contents = [Fault.of(f"broken JSON: {cause}", buffer[start : start + 100])]
            if end := _next_element(buffer, start, getattr(error, "pos", start + 1)):
                at = end
            elif len(buffer) - start > LONGEST_RECORD:
                if open_arrays or not _ARRAY_OF_OBJECTS.search(buffer, start):
                    raise UnreadableFileError(f"record {row} is too long or broken") from error
                contents, at, is_in_wrapper = [], start + 1, True
            elif more := stream.read(len(buffer) - start + _READ_AT_ONCE):
                contents, buffer, at = [], buffer[start:] + more, 0
            elif row > 1 and buffer[start:].rstrip().endswith("]" if open_arrays else "}"):
                at, open_arrays = len(buffer), 0
            else:
                raise TruncatedError(f"record {row} is truncated or bad: {cause}") from error
        yield from enumerate(contents, row)
        row += len(contents)
    if open_arrays > 0:
        raise TruncatedError(f"it is truncated after record {row - 1}")


def _next_element(buffer: str, broken: int, after: int) -> int:
    """Where the next object with the broken one's first key starts, or 0 if none is in sight."""
    opening = _FIRST_KEY.match(buffer, broken)
    found = opening and re.compile(rf"(,\s*|\n)\{{\s*{re.escape(opening[1])}").search(buffer, after)
    return found.start() if found else 0


def records_in(value: Any, options: ReadOptions) -> list[Fields]:
    """The object itself or, if it is a wrapper such as an API's reply, the articles in it."""
    if isinstance(value, list):
        is_objects = all(isinstance(part, dict | None) for part in value)
        return [each for part in value for each in records_in(part, options)] if is_objects else []
    if not isinstance(value, dict):
        return []
    columns = choose_columns(tuple(value), options)
    if not (columns.title or columns.body):
        value = {key: _parsed_again(held) for key, held in value.items()}
    if {dict, list}.isdisjoint(map(type, value.values())):
        return [value]
    return _articles_in(value, options) or [flattened(value)]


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


def _parsed_again(value: Any) -> Any:
    """Queues and some APIs put JSON in a string."""
    if isinstance(value, str) and value.startswith(('{"', '[{"')):
        with suppress(ValueError):
            return _LENIENT.decode(value)
    return value


def _articles_in(holder: Fields, options: ReadOptions) -> list[Fields]:
    """Those listed anywhere in an object, and any above or beside them that has their keys."""
    if rows := _table_in(holder):
        return records_in(rows, options)
    _, title, body, *_ = choose_columns(tuple(holder), options)
    has_body = options.body_column or role_of(body or "") == "body"
    has_text = has_body and isinstance(text := holder.get(body or ""), str) and not text.isascii()
    listed: list[Fields] = []
    rest: Fields = {}
    is_lead = has_text
    for key, held in holder.items():
        if (title or body) and is_beside_the_article(key):
            continue
        inner = (_articles_in if isinstance(held, dict) else records_in)(held, options)
        are_articles = any(_is_article(each, bool(title) or key == body, options) for each in inner)
        are_articles = are_articles or (bool(inner) and all(map(_stands_alone, inner)))
        if (
            inner
            and key != body
            and {title, body} <= {None, *inner[0]}
            and _is_like(inner[0], holder)
        ):
            listed, is_lead = listed + inner, True
        # An article's own list holds articles only if they have a title and a text as it has.
        elif are_articles and (not has_text or {title, body} <= inner[0].keys()):
            listed += inner
        else:
            rest[key] = held
    if not listed:
        return []
    keys = {key for key in listed[0] if role_of(key) and "." not in key}
    # A feed has a title, a link and a description as its items do, and is no article.
    if is_lead or (len(keys) > 2 and keys <= rest.keys() and body != "description"):
        found, unread = [flattened(rest), *listed], 0
    else:
        beside = [v for v in rest.values() if isinstance(v, dict) and keys and keys <= v.keys()]
        found = [*listed, *map(flattened, beside)]
        unread = chinese_in(str([held for held in rest.values() if held not in beside]))
    if unread:
        if unread > (read := chinese_in(str(found))):
            return []  # it is an article itself, or its columns will show that it is in doubt
        Skip.of_text("the text beside its list of articles", unread, read)
    dates = {key: value for key, value in flattened(rest).items() if _SHARED_DATE.search(key)}
    return [dates | each for each in found] if dates else found


def _is_article(fields: Fields, may_be_paragraph: bool, options: ReadOptions) -> bool:
    """An article's paragraphs may be objects too, but they have no titles or dates."""
    columns = choose_columns(tuple(fields), options)
    has_text = columns.body or is_prose(any_text(fields))
    return bool(columns.title or (has_text and (columns.date or not may_be_paragraph)))


def _stands_alone(fields: Fields) -> bool:
    """Whatever its keys, it has a text, a headline, and a link or a date. A section has not."""
    own = (v for key, v in fields.items() if isinstance(v, str) and not is_beside_the_article(key))
    return any(map(_LINK_OR_DATE.match, own)) and bool(_text_keys(fields))


def _is_like(item: Fields, holder: Fields) -> bool:
    """Whether both have a text and a headline, under the same keys. A feed has a description."""
    keys = _text_keys(item)
    return bool(keys) and "description" not in keys and keys <= _text_keys(holder)


def _text_keys(fields: Fields) -> set[str]:
    """Those that hold Chinese, if there is both prose and something else."""
    texts = {key: v for key, v in fields.items() if isinstance(v, str) and chinese_in(v) > 3}
    return set(texts) if len(set(map(is_prose, texts.values()))) == 2 else set()


def _table_in(holder: Fields) -> list[Fields]:
    """The rows of a table that was saved as one object: below their names, by column or by id."""
    names = holder.get("columns") or holder.get("fields") or holder.get("header")
    rows = holder.get("data") or holder.get("items") or holder.get("rows")
    if isinstance(names, list) and isinstance(rows, list) and isinstance(rows[0], list):
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    values, roles = list(holder.values()), set(map(role_of, holder))
    if values and all(isinstance(each, dict) and each for each in values):
        rows = values[0].keys()
        if all(each.keys() == rows for each in values) and all(map(str.isdecimal, rows)):
            return [{key: held[row] for key, held in holder.items()} for row in rows]
        shared = set.intersection(*map(set, values))
        is_by_id = roles == {None} and not any(map(is_beside_the_article, holder))
        return values if is_by_id and len(values) > 1 and len(shared) > len(values[0]) / 2 else []
    # A crawler's one article has lists too, of the scraps of its title and of its text.
    lengths = {len(each) if isinstance(each, list) else 0 for each in values}
    if {"title", "body"} <= roles and len(lengths) == 1 and max(lengths) > 2:
        return [dict(zip(holder, row, strict=True)) for row in zip(*values, strict=True)]
    return []
