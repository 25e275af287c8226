"""Articles whose parts are labelled 标题：, 时间：, 内容： and the like."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse
from typing import NamedTuple

from mainloc_core.archive.chinese import chinese_in, is_prose
from mainloc_core.archive.column_names import role_of
from mainloc_core.archive.decoding import Text
from mainloc_core.archive.formats.tables import TEXT_ROLES
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import Fields, Record, Skip

# A rule, a page break, a count, or the words with which Factiva and Nexis end an article.
DOCUMENT_NUMBER = r"(?:文件|文档|Document) [A-Za-z0-9]{20,30}"
DIVIDER = (
    r"[ \t]*(?:[-=*#_~—]{3,}|\f|[-=*#—【\[ ]*第 ?\d+ ?[篇条條则則][-=*#—】\] ]*|End of Document|"
    rf"{DOCUMENT_NUMBER})[ \t]*$"
)
_is_divider = re.compile(DIVIDER).match
# It starts a line, perhaps after a number or in bold.
_LABEL = re.compile(
    r"[ \u3000*]*+(?:\d{1,5}[、.．] ?)?+"
    r"(?:[【\[{]([\w \u3000-]{1,30}+)[】\]}][:：]?|([\w/ \u3000-]{1,30}+)\**+[:：](?!//))\**+"
)
_TITLE = re.compile(r"(?:[题題]|itle)[*:：】\]}]")  # a quick test, since most texts have no labels


class LabelledPart(NamedTuple):
    """A label, as `written`, and the `lines` as far as the next one."""

    name: str
    written: str
    lines: list[str]

    @property
    def text(self) -> str:
        return "".join(self.lines).strip()


def is_labelled(opening: str) -> bool:
    """Whether it starts with a label and has one for its text, or has several titles and texts."""
    if not _LABEL.match(opening) and not _TITLE.search(opening, 0, 300):
        return False
    above, *parts = _parts(opening.splitlines(True))
    # After a label that we do not know, indented ones are only the paragraphs of an article.
    is_known = not above.text and any(role_of(part.name) for part in parts[:1])
    roles = Counter(role_of(p.name) for p in parts if is_known or p.written[0] != "\u3000")
    texts = roles["body"] + roles["summary"]
    if above.text:
        return roles["title"] > 1 and texts > 1 and not is_prose(above.text)
    return bool((texts and roles["title"]) or (roles["body"] and is_known)) or roles["title"] > 1


def labelled_records(text: Text, options: ReadOptions) -> Iterator[Record]:
    """An article starts where the first label comes again, if a title or text follows closely.

    A body may have a line such as 时间：8月1日 too, but no 标题： or 内容： follows that.
    """
    # A label that comes only once, such as 导出时间：, is about the file and starts no article.
    counts = Counter(part.name for part in _parts(text.opening.splitlines(True)))
    first = next((name for name in counts if counts[name] > 1), "")
    parts = _parts(text.lines())
    if above := next(parts).text:
        unread = chinese_in(above)
        yield 0, Skip.of_text("the text before record 1", unread, chinese_in(text.opening) - unread)
    article: list[LabelledPart] = []
    row, seen, restart = 1, set[str](), 0
    for part in parts:
        role = role_of(part.name)
        if part.name == first and seen:
            restart = len(article)
        if role in TEXT_ROLES:
            if part.name in seen and (restart or role == "title"):
                cut = restart or len(article)
                yield row, _fields_of(article[:cut])
                row, article, seen, restart = row + 1, article[cut:], set(), 0
            seen.add(part.name)
        elif is_prose("".join(part.lines[1:])):
            restart = 0
        article.append(part)
    if article:
        yield row, _fields_of(article)


def _parts(lines: Iterable[str]) -> Iterator[LabelledPart]:
    """The first is the text before any label."""
    part = LabelledPart("", "", [])
    for line in filterfalse(_is_divider, lines):
        if label := _LABEL.match(line):
            yield part
            part = LabelledPart((label[1] or label[2]).strip(), label[0], [line[label.end() :]])
        else:
            part.lines.append(line)
    yield part


def _amid_prose(parts: Sequence[LabelledPart]) -> range:
    """The positions of those with some of the article's text both above and below their labels."""
    roles = [role_of(part.name) for part in parts]
    over_prose = [n for n, part in enumerate(parts) if is_prose("".join(part.lines[1:]))]
    starts = [roles.index("body")] if "body" in roles else over_prose
    return range(starts[0] + 1, over_prose[-1] + 1) if over_prose else range(0)


def _fields_of(parts: Sequence[LabelledPart]) -> Fields:
    """Once the text has begun, only a part with a new role, after its end, stands apart from it."""
    fields: Fields = {}
    roles: set[str | None] = set()
    body, lines = "body", list[str]()
    amid = _amid_prose(parts)
    for number, part in enumerate(parts):
        role, (own, _, below) = role_of(part.name), part.text.partition("\n")
        is_amid_prose = number in amid and role not in TEXT_ROLES
        is_within_body = "body" in roles and (role in {*roles, None} or below)
        if role == "body" and role not in roles:
            body, lines = part.name, [*part.lines]
        elif is_amid_prose or is_within_body or (not role and is_prose(own)):
            lines += part.written, *part.lines
            continue
        elif role == "summary":
            fields[part.name] = part.text
        else:
            fields.setdefault(part.name, own.strip())
            lines += [below + "\n"] if below else []
        roles.add(role)
    return {**fields, body: "".join(lines)} if lines else fields
