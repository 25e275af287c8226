"""Sogou-style <doc> dumps, and text files that hold one article."""

import html
import re
from collections.abc import Iterator
from typing import IO

from mainloc_core.archive.content import CHUNK
from mainloc_core.archive.records import LONGEST_RECORD, Fault, Fields, Record
from mainloc_core.errors import UnreadableFileError

DOC_START = re.compile(r"<doc(?:\s[^<>]*)?>", re.I)
_DOC_END = re.compile(r"</doc>", re.I)
_FIELD_START = re.compile(r"<(\w+)(?:\s[^<>]*)?(?<!/)>")
# Dumps are not well-formed XML: a bare & or < is text.
_ESCAPE = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
_LABEL = re.compile(
    r"^[ \u3000]*(标题|標題|连接|链接|网址|时间|日期|发布时间|来源|作者)[:：]", re.M
)
_BODY_LABEL = re.compile(r"^[ \u3000]*(?:内容|內容|正文)[:：]", re.M)
_LONGEST_TITLE = 100


def doc_records(text: IO[str]) -> Iterator[Record]:
    rest, row = "", 0
    while chunk := text.read(CHUNK):
        *blocks, rest = _DOC_END.split(rest + chunk)
        for block in blocks:
            before, *docs = DOC_START.split(block)
            # A doc that lacks its opening or closing tag is still a record.
            for doc in docs or [before]:
                row += 1
                yield row, _doc_fields(doc)
        if len(rest) > LONGEST_RECORD:
            raise UnreadableFileError(f"record {row + 1} has over {LONGEST_RECORD:,} characters")
    if DOC_START.search(rest):
        raise UnreadableFileError(f"it is truncated: record {row + 1} has no </doc>")


def _doc_fields(doc: str) -> Fields | Fault:
    fields, position = {}, 0
    while opening := _FIELD_START.search(doc, position):
        position = doc.find(f"</{opening[1]}>", opening.end())
        if position < 0:
            return Fault.of(f"broken <doc>: <{opening[1]}> is never closed", doc.strip())
        value = doc[opening.end() : position].strip("\n")
        if value.lstrip().startswith("<![CDATA["):
            fields[opening[1]] = value.strip().removeprefix("<![CDATA[").removesuffix("]]>")
        else:
            fields[opening[1]] = _ESCAPE.sub(lambda escape: html.unescape(escape[0]), value)
    return fields


def is_labelled_article(text: str) -> bool:
    return bool(_LABEL.match(text.lstrip()) and _BODY_LABEL.search(text))


def article_records(text: IO[str]) -> Iterator[Record]:
    """The first line is the title, unless the parts are labelled 标题： and 内容：."""
    whole = text.read(LONGEST_RECORD).strip()
    if is_labelled_article(whole):
        heading, body = _BODY_LABEL.split(whole, maxsplit=1)
        _, *labelled = _LABEL.split(heading)
        yield (
            1,
            {**dict(zip(labelled[::2], map(str.strip, labelled[1::2]), strict=True)), "内容": body},
        )
    elif whole:
        title, _, body = whole.partition("\n")
        is_title = body and len(title) <= _LONGEST_TITLE
        yield (
            1,
            {"title": title.rstrip(), "body": body} if is_title else {"title": None, "body": whole},
        )
