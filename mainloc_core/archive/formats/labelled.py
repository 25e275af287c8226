"""Articles whose parts are labelled 标题：, 时间：, 内容： and the like."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from mainloc_core.archive.chinese import is_prose
from mainloc_core.archive.column_names import role_of
from mainloc_core.archive.formats.tables import TEXT_ROLES
from mainloc_core.archive.records import LONGEST_RECORD, Fields, Skip
from mainloc_core.errors import UnreadableFileError

# A rule, a page break, a count, or the words with which Factiva and Nexis end an article.
DOCUMENT_NUMBER = r"(?:文件|文档|Document) [A-Za-z0-9]{20,30}"
DIVIDER = (
    r"[ \t]*(?:[-=*#_~—]{3,}|\f|[-=*#—【\[ ]*第 ?\d+ ?[篇条條则則][-=*#—】\] ]*|End of Document|"
    rf"{DOCUMENT_NUMBER})[ \t]*$"
)
is_divider = re.compile(DIVIDER).match
# It starts a line, perhaps after a number or in bold. The newline before it is part of it.
_LABEL = re.compile(
    r"(\n[ \u3000*]*+(?:\d{1,5}[、.．] ?)?+"
    r"(?:[【\[][\w \u3000-]{1,30}+[】\]][:：]?|[\w/ \u3000-]{1,30}+\**+[:：](?!//))\**+)"
)
_NAME = re.compile(r"[^\W\d](?:[\w/ \u3000-]*\w)?")


class Label(NamedTuple):
    name: str
    role: str | None
    written: str


Part = tuple[Label, str]  # with the text as far as the next label


def is_labelled(opening: str) -> bool:
    """Whether it has the labels of a title and a text, or of several titles.

    Below other words they must be repeated. After a label that we do not know, indented ones are
    only the paragraphs of an article.
    """
    above, *rest = _LABEL.split("\n" + opening)
    labels = list(map(_label, rest[::2]))
    if not labels:
        return False
    is_known = not above.strip() and labels[0].role is not None
    roles = Counter(each.role for each in labels if is_known or each.written[1] != "\u3000")
    if above.strip():
        return roles["title"] > 1 and roles["body"] + roles["summary"] > 1 and not is_prose(above)
    has_text = roles["body"] or (roles["summary"] and roles["title"])
    return bool((has_text and (is_known or roles["title"])) or roles["title"] > 1)


def labelled_article(text: str) -> Fields:
    return _fields_of([part for part in _parts([text]) if part[0].written])


def labelled_articles(blocks: Iterable[str], opening: str) -> Iterator[Fields | Skip]:
    """One starts where its first label comes again, with a title or text among the labels.

    A body may have a line such as 时间：8月1日 too, but no 标题： or 内容： follows that.
    """
    parts, first = _parts(blocks), _first_label(opening)
    above = next(parts)[1]
    if not all(map(_is_filler, above.split("\n"))):
        yield Skip("the text before record 1", "it has no label")
    article: list[Part] = []
    seen, restart = set[str](), 0
    for part in parts:
        name, role, _ = part[0]
        if name == first and seen:
            restart = len(article)
        if role in TEXT_ROLES:
            if name in seen and (restart or role == "title"):
                cut = restart or len(article)
                yield _fields_of(article[:cut])
                article, seen, restart = article[cut:], set(), 0
            seen.add(name)
        elif restart and is_prose(part[1].partition("\n")[2]):
            restart = 0
        article.append(part)
    if article:
        yield _fields_of(article)


@lru_cache(maxsize=4096)
def _label(written: str) -> Label:
    found = _NAME.search(written)
    name = found[0] if found else written.strip()
    return Label(name, role_of(name), written)


def _first_label(opening: str) -> str:
    """One that comes only once, such as 导出时间：, is about the file and starts no article."""
    counts = Counter(_label(each).name for each in _LABEL.findall("\n" + opening))
    return next((name for name in counts if counts[name] > 1), next(iter(counts), ""))


def _parts(blocks: Iterable[str]) -> Iterator[Part]:
    """The first is the text before any label."""
    label, rest = Label("", None, ""), "\n"
    for block in blocks:
        pieces = _LABEL.split(rest + block)
        rest = pieces.pop()
        if pieces and "\n" not in rest:  # the block may end within the last label
            rest = pieces.pop() + rest
            rest = pieces.pop() + rest
        labels = [label, *map(_label, pieces[1::2])]
        label = labels.pop()
        yield from zip(labels, pieces[::2], strict=True)
        if len(rest) > LONGEST_RECORD:
            raise UnreadableFileError(f"it has over {LONGEST_RECORD:,} characters with no label")
    pieces = _LABEL.split(rest)
    yield from zip([label, *map(_label, pieces[1::2])], pieces[::2], strict=True)


def _fields_of(parts: Sequence[Part]) -> Fields:
    """Labels come before the text, or after its last sentence. Those within it are part of it."""
    fields: Fields = {}
    roles = [label.role for label, _ in parts]
    has_body = "body" in roles
    if has_body and roles.index("body") < len(parts) - 1:
        parts = _with_whole_body(parts, roles.index("body"))
    for (name, role, written), value in parts:
        value = _without_filler(value)
        if role in ("body", "summary"):
            fields[name] = value
            continue
        own, _, unlabelled = value.strip().partition("\n")
        if role or not is_prose(own):
            fields.setdefault(name, own.strip())
        else:
            unlabelled = written + value
        if unlabelled and not has_body:
            fields["body"] = f"{fields.get('body', '')}\n{unlabelled.lstrip()}"
    return fields


def _with_whole_body(parts: Sequence[Part], body: int) -> list[Part]:
    """Only one-line parts at the end, with roles that have not come before, stand apart from it."""
    above = {label.role for label, _ in parts[: body + 1]} | {None}
    end = len(parts)
    while end - 1 > body and "\n" not in _without_filler(parts[end - 1][1]):
        end -= 1
    end = next((n for n in range(end, len(parts)) if parts[n][0].role not in above), len(parts))
    within = "".join(label.written + value for label, value in parts[body + 1 : end])
    return [*parts[:body], (parts[body][0], parts[body][1] + within), *parts[end:]]


def _without_filler(value: str) -> str:
    value = value.rstrip()
    while (last := value.rfind("\n") + 1) and is_divider(value, last):
        value = value[:last].rstrip()
    return value


def _is_filler(line: str) -> bool:
    return not line.strip() or bool(is_divider(line))
