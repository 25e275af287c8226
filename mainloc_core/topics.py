"""A user's topics: regular expressions that are looked for in each article's title and body.

RE2 finds them all in one pass, in a time that grows only with the length of the text.
"""

import csv
import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from os import fspath

import numpy as np
import pyarrow as pa
import re2

from mainloc_core.archive.content import content_chunks
from mainloc_core.archive.decoding import Text
from mainloc_core.archive.discovery import look_at
from mainloc_core.archive.records import cause_of
from mainloc_core.archive.user_tables import read_table
from mainloc_core.errors import UnreadableFileError, UsageError
from mainloc_core.output.settings import Topics
from mainloc_core.storage import Location, canonical
from mainloc_core.text.folding import CODE_COUNT, FULL_WIDTH_SHIFT, fold_codes, printable

_PATTERN_HEADERS = ("regex", "pattern", "keywords", "关键词", "表达式", "正则", "正则表达式")
_NAME_AND_REST = re.compile(r"((?:\{[\d,]*\}|[^=＝,;\t])*)(.?)(.*)", re.DOTALL)
_MEMORY, _MOST_REPEATS = 16 << 20, 200  # the time for each character grows with a counted repeat
_COUNT = re.compile(r"(?<!\\x)\{(?:\d+,)?(\d+),?\}")
_ESCAPE = r"\\[pPx]\{[^}]*\}|\\[pP].|\\x..|\\u....|\\."
_TOKEN = re.compile(rf"{_ESCAPE}|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\{{[\d,]+\}}|\(\?[^:)>]*.|.")
_TOKEN_IN_CLASS = re.compile(rf"{_ESCAPE}|\[:\w+:\]|[^\\]-[^\\]|.")
# RE2's own take in nothing but ASCII.
_CLASSES = {"d": "0-9０-９", "s": r"\s\xa0\x{3000}", "w": "0-9０-９a-zａ-ｚ_㐀-鿿"}
_SYNTAX, _SYNTAX_IN_CLASS = ".^$|?*+()[]{}", "^-"
_QUOTED, _ASCII_RANGE = re.compile(r"\\\\|\\Q(.*?)(?:\\E|$)"), re.compile("[!-~]-[!-~]")
# Folding keeps these apart, as both scripts have both. A topic must still find 乾旱 by 干旱.
_ALSO_WRITTEN = ("干乾", "复覆", "了瞭", "划画", "着著", "借藉", "苏甦")


def read_topics(flags: Iterable[str], file: Location | None) -> Topics:
    """From `NAME=REGEX` flags, and from a file of such lines or of two columns."""
    written = [] if file is None else _rows_in(file)
    written += (
        (f"--topic {printable(flag)}", re.split("[=＝]", flag, maxsplit=1)) for flag in flags
    )
    topics: dict[str, str] = {}
    for origin, cells in written:
        name, pattern, *others = *map(str.strip, cells), ""
        if any(others):
            raise UsageError(f"{origin}: it has over two columns; join a topic's words with |")
        if fault := _fault_of(name, pattern):
            raise UsageError(f"{origin}: {fault}")
        if topics.setdefault(name, pattern) != pattern:
            raise UsageError(f"{origin}: {name} is given twice; join its patterns with |")
    _compiled(tuple(topics.items()))  # which fails now if they are too large together
    return tuple(topics.items())


def topics_in(topics: Topics, titles: Sequence[str], bodies: Sequence[str]) -> pa.Array:
    """For each article, the names of its topics joined by `;`, or null."""
    search, names = _compiled(topics).Match, []
    for title, body in zip(titles, bodies, strict=True):
        found = {*(search(title) or ()), *(search(body) or ())}
        names.append(";".join(topics[number][0] for number in sorted(found)) or None)
    return pa.array(names, pa.string())


@lru_cache(maxsize=1)
def _compiled(topics: Topics) -> re2.Set:
    patterns = re2.Set.SearchSet(_options())
    try:
        for _, pattern in topics:
            patterns.Add(_in_either_script(pattern))
        patterns.Compile()
    except re2.error as error:
        raise UsageError("the topics are too large to search for; shorten their repeats") from error
    return patterns


def _split(line: str) -> list[str]:
    """The cells of `NAME=REGEX`, or of a row of CSV or TSV. The comma in .{0,9} parts none."""
    name, sign, rest = _NAME_AND_REST.findall(line)[0]
    if sign not in (",", ";", "\t"):
        cells = [name, rest]
    elif '"' in line:
        cells = next(csv.reader([line], delimiter=sign))
    else:
        cells = re.split(rf"{sign}(?!\d*\}})", line)
    return [cell.strip() for cell in cells]


def _rows_in(file: Location) -> list[tuple[str, list[str]]]:
    """Lines are not left to the reader of tables, which might take | for their delimiter."""
    if fspath(file).lower().endswith((".xlsx", ".xls")):
        rows = read_table(file)
    else:
        try:
            text = Text(content_chunks(look_at(canonical(file)))).whole()
        except (OSError, UnreadableFileError) as error:
            raise UsageError(f"{fspath(file)} cannot be read: {cause_of(error)}") from error
        rows = list(enumerate(map(_split, text.lstrip("\ufeff").splitlines()), 1))
    rows = [(row, cells) for row, cells in rows if any(cells) and not cells[0].startswith("#")]
    if rows and rows[0][1][0] == "sep":  # Excel's note of the delimiter
        del rows[0]
    is_pattern = [cell.lower() in _PATTERN_HEADERS for _, cells in rows[:1] for cell in cells]
    if any(is_pattern):
        rows = [(row, cells[1::-1] if is_pattern[0] else cells) for row, cells in rows[1:]]
    if not rows:
        raise UsageError(f"{fspath(file)} has no topics; write a line such as 污染=污染|雾霾")
    return [(f"{fspath(file)}: row {row}", cells) for row, cells in rows]


def _fault_of(name: str, pattern: str) -> str:
    if not name or not pattern:
        return "write a name and a pattern, such as 污染=污染|雾霾"
    if "|" in name or ";" in name or printable(name + pattern) != name + pattern:
        return "a name has no ; or | in it, and both it and its pattern must be text"
    if "｜" in pattern.replace("\\｜", ""):
        return r'write the half-width | for "or", or \｜ for that sign itself'
    if re.search(r"[^\x00-\x7f] \||(?<!\\)\| [^\x00-\x7f]", pattern):
        return "a space beside | would be sought too; take it out"
    if any(int(count) > _MOST_REPEATS for count in _COUNT.findall(pattern)):
        return f"a repeat counts up to {_MOST_REPEATS}; for any number, write *"
    try:
        if re2.compile(_in_either_script(pattern), _options()).search(""):
            return "it would match every article; is there a | at one end, or || ?"
    except re2.error as error:
        cause = error.args[0].decode(errors="replace").partition(": ")[0]
        return f"{cause} in this regular expression, which has RE2's syntax, with no look-around"
    return ""


def _options() -> re2.Options:
    options = re2.Options()
    options.case_sensitive, options.log_errors, options.max_mem = False, False, _MEMORY
    return options


def _in_either_script(pattern: str) -> str:
    """With each character widened to all its forms, which is quicker than folding every text."""

    def widened(token: str) -> str:
        if token.startswith("[") and len(token) > 2:
            inside = _TOKEN_IN_CLASS.findall(token[1:-1])
            return f"[{''.join(t if t in _SYNTAX_IN_CLASS else _members(t) for t in inside)}]"
        if token in (r"\D", r"\S", r"\W"):
            return f"[^{_members(token.lower())}]"
        members = token if token in _SYNTAX else _members(token)
        return token if members == token else f"[{members}]"

    escaped = _QUOTED.sub(
        lambda found: found[0] if found[1] is None else re.escape(found[1]), pattern
    )
    tokens = _TOKEN.findall(escaped)
    return pattern if "[" in tokens else "".join(map(widened, tokens))  # left for RE2 to refuse


def _members(token: str) -> str:
    """What stands for a token inside a class of characters."""
    if token.startswith("\\u"):
        return rf"\x{{{token[2:]}}}"
    if token.startswith("\\") and token[1:] in _CLASSES:
        return _CLASSES[token[1:]]
    if _ASCII_RANGE.fullmatch(token):
        return token + "-".join(chr(ord(end) + FULL_WIDTH_SHIFT) for end in token[::2])
    character = token.removeprefix("\\")
    is_escape = character != token and character.isascii() and character.isalnum()
    if len(character) != 1 or is_escape or character == " " or ord(character) >= CODE_COUNT:
        return token
    forms = np.flatnonzero(_folded() == _folded()[ord(character)])
    return "".join(rf"\x{{{code:x}}}" for code in forms.tolist())


@cache
def _folded() -> np.ndarray:
    folded = fold_codes("".join(map(chr, range(CODE_COUNT))))
    for usual, other in map(fold_codes, _ALSO_WRITTEN):
        folded[folded == other] = usual
    return folded
