"""A record's values as text, whatever type the file gave them."""

import ast
import json
import warnings
from contextlib import suppress
from typing import Any

from mainloc_core.archive.chinese import are_alike, chinese_in, is_prose
from mainloc_core.archive.column_names import role_of
from mainloc_core.archive.records import LONGEST_ARTICLE, BadArticleError


def cell_text(value: Any) -> str | None:
    """Any cell as text. A whole number that a spreadsheet holds as 7.0 is 7."""
    if value is None or isinstance(value, str):
        return value or None
    if isinstance(value, float):
        return None if value != value else f"{value:.0f}" if value.is_integer() else str(value)
    if isinstance(value, bytes):
        return value.decode("utf-8", "surrogateescape")
    return as_json(value) if isinstance(value, list | dict | bool) else str(value)


def unwrapped(value: Any) -> Any:
    """The one value in a list, in MongoDB's {"$date": ...} or in a {"name": ..., "href": ...}."""
    if isinstance(value, list):
        filled = [each for each in value if not (isinstance(each, str) and each.isspace())]
        if len(filled) <= 1:
            return unwrapped(filled[0]) if filled else None
    if isinstance(value, dict):
        if len(value) <= 1:
            return unwrapped([*value.values()])
        return value.get("name") or value.get("title") or value
    return value


def article_text(value: Any) -> str:
    """A title or body: a string, or paragraphs, even in a list saved as a Python literal."""
    if isinstance(value, str):
        if value[-1:] != "]" or not value.startswith(("['", '["', "[]")):
            return value
        value = _literal_paragraphs(value)
    if not isinstance(value, list | tuple | dict):
        return cell_text(value) or ""
    try:
        paragraphs = _paragraphs(value)
    except RecursionError:
        paragraphs = []
    if not paragraphs and value and (isinstance(value, dict) or any(value)):
        raise BadArticleError("nested text: a title or body holds objects with no text in them")
    return "\n".join(paragraphs)


def any_text(value: Any) -> str:
    """What a value would give as a body, or nothing."""
    try:
        return article_text(value)
    except BadArticleError:
        return ""


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _paragraphs(value: Any) -> list[str]:
    """Of an object, such as {"index": 0, "sentence": ...}: the longest text, and other prose."""
    if isinstance(value, list | tuple):
        return [paragraph for part in value for paragraph in _paragraphs(part)]
    if isinstance(value, dict):
        texts = [(key, "\n".join(_paragraphs(part))) for key, part in value.items()]
        worded = [text for key, text in texts if chinese_in(text) or role_of(str(key)) == "body"]
        longest = max(worded, key=len, default="")
        return [
            text
            for text in dict.fromkeys(filter(None, worded))
            if text == longest or (is_prose(text) and not are_alike(text, longest))
        ]
    return [value] if value and isinstance(value, str) else []


def _literal_paragraphs(text: str) -> list[str]:
    """JSON first, because Python reads its escaped emoji as two lone surrogates."""
    for parse in (json.loads, ast.literal_eval) if len(text) <= LONGEST_ARTICLE else ():
        with (
            suppress(SyntaxError, ValueError, TypeError, MemoryError, RecursionError),
            warnings.catch_warnings(action="ignore"),
        ):
            parts = parse(text)
            if isinstance(parts, list) and all(isinstance(part, str) for part in parts):
                return parts
    return [text]
