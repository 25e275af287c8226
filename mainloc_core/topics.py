"""A user's topics: regular expressions that are looked for in each article's title and body.

RE2 finds them all in one pass, in a time that grows only with the length of the text.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from os import fspath

import numpy as np
import pyarrow as pa
import re2

from mainloc_core.archive.user_tables import read_table
from mainloc_core.errors import UsageError
from mainloc_core.output.settings import Topics
from mainloc_core.storage import Location
from mainloc_core.text.folding import CODE_COUNT, fold_codes, printable

_HEADERS = ("name", "topic", "名称", "主题")
_NAME_AND_PATTERN = re.compile(r"([^=＝]*)[=＝]?(.*)", re.DOTALL)
_MEMORY = 16 << 20
_ESCAPE = r"\\[pPx]\{[^}]*\}|\\[pP].|\\x..|\\u....|\\."
_TOKEN = re.compile(rf"{_ESCAPE}|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\{{[\d,]+\}}|\(\?[^:)>]*.|.")
_TOKEN_IN_CLASS = re.compile(rf"{_ESCAPE}|\[:\w+:\]|[^\\]-[^\\]|.")
# RE2's own take in nothing but ASCII.
_CLASSES = {"d": "0-9０-９", "s": r"\s\xa0\x{3000}", "w": "0-9０-９a-zａ-ｚ_㐀-鿿"}


def read_topics(flags: Iterable[str], file: Location | None) -> Topics:
    """From `NAME=REGEX` flags, and from a file of such lines or of two columns."""
    written = [(f"--topic {printable(flag)}", *_split(flag)) for flag in flags]
    if file is not None:
        written += _in_file(file)
    topics: dict[str, str] = {}
    for origin, name, pattern in written:
        if fault := _fault_of(name, pattern):
            raise UsageError(f"{origin}: {fault}")
        if topics.setdefault(name, pattern) != pattern:
            raise UsageError(f"{origin}: {name} is given twice; join its patterns with |")
    return tuple(topics.items())


def topics_in(topics: Topics, titles: Sequence[str], bodies: Sequence[str]) -> pa.Array:
    """For each article, the names of its topics joined by `;`, or null."""
    search, names = compiled(topics).Match, []
    for title, body in zip(titles, bodies, strict=True):
        found = {*(search(title) or ()), *(search(body) or ())}
        names.append(";".join(topics[number][0] for number in sorted(found)) or None)
    return pa.array(names, pa.string())


@lru_cache(maxsize=1)
def compiled(topics: Topics) -> re2.Set:
    patterns = re2.Set.SearchSet(_options())
    try:
        for _, pattern in topics:
            patterns.Add(_in_either_script(pattern))
        patterns.Compile()
    except re2.error as error:
        raise UsageError("the topics are too large to search for; shorten their repeats") from error
    return patterns


def _split(text: str) -> tuple[str, str]:
    name, pattern = _NAME_AND_PATTERN.findall(text)[0]
    return name.strip(), pattern.strip()


def _in_file(file: Location) -> list[tuple[str, str, str]]:
    written: list[tuple[str, str, str]] = []
    for row, (first, *others) in read_table(file):
        if first.startswith("#") or (not written and first.lower() in _HEADERS and others):
            continue
        # The reader has cut a pattern such as .{0,9} at its comma.
        line = ",".join([first, *others]).rstrip(",")
        name, pattern = _split(line)
        if not pattern or len(name) > len(first):
            name, pattern = first, line[len(first) + 1 :]
        written.append((f"{fspath(file)}: row {row}", name, pattern))
    if not written:
        raise UsageError(f"{fspath(file)} has no topics; write a line such as 污染=污染|雾霾")
    return written


def _fault_of(name: str, pattern: str) -> str:
    if not name or not pattern:
        return "write a name and a pattern, such as 污染=污染|雾霾"
    if ";" in name or printable(name + pattern) != name + pattern:
        return "a name has no ; in it, and both it and its pattern must be text"
    if "｜" in pattern.replace("\\｜", ""):
        return r'write the half-width | for "or", or \｜ for that sign itself'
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
            return f"[{''.join(map(_members, _TOKEN_IN_CLASS.findall(token[1:-1])))}]"
        members = _members(token)
        return token if members == token else f"[{members}]"

    return "".join(map(widened, _TOKEN.findall(pattern)))


def _members(token: str) -> str:
    """What stands for a token inside a class of characters."""
    if token.startswith("\\u"):
        return rf"\x{{{token[2:]}}}"
    if token.startswith("\\") and token[1:] in _CLASSES:
        return _CLASSES[token[1:]]
    character = token.removeprefix("\\")
    is_literal = len(character) == 1 and (token.isalnum() or not token.isascii())
    if not is_literal or ord(character) >= CODE_COUNT:
        return token
    forms = np.flatnonzero(_folded() == _folded()[ord(character)])
    return "".join(rf"\x{{{code:x}}}" for code in forms.tolist())


@cache
def _folded() -> np.ndarray:
    return fold_codes("".join(map(chr, range(CODE_COUNT))))
