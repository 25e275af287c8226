"""XML: RSS and Atom, any other list of records, and Sogou-style <doc> dumps."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from html.entities import entitydefs
from itertools import chain
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from mainloc_core.archive.chinese import chinese_in
from mainloc_core.archive.decoding import Text
from mainloc_core.archive.formats.tables import TEXT_ROLES, roles_in
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import (
    LONGEST_RECORD,
    Fault,
    Fields,
    NotNewsError,
    Record,
    Skip,
    TruncatedError,
)
from mainloc_core.errors import UnreadableFileError

DOC_START = re.compile(r"<doc(?:\s[^<>]*)?>", re.I)
_DOC_END = re.compile(r"</doc>", re.I)
_FIELD_START = re.compile(r"<(\w+)(?:\s[^<>]*)?(?<!/)>")
# Dumps are not well-formed XML: a bare & or < is text.
_ESCAPE = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
_FEED_ITEMS = {"rss": "item", "RDF": "item", "feed": "entry"}  # by the root
_FEED_NAMES = {"encoded": "content"}  # RSS's content:encoded
_ABOUT_THE_RECORD = ("head", "header", "meta", "metadata", "info")
_MEDIA_RSS = "{http://search.yahoo.com/mrss"  # its `content` and `title` are a picture's
_OPENING = re.compile(rb"\A(?:\xef\xbb\xbf)?\s*(?:<\?xml\s[^>]*>)?")
# Feeds use HTML's &nbsp; and the like, which the parser takes only with a DTD. None is fetched.
_ALLOWS_ENTITIES = b'<!DOCTYPE any SYSTEM "">'
_FED_AT_ONCE, _SEEN_FOR_THE_TAG = 1 << 16, 1 << 19
_LONGEST_NOTE = 200  # Chinese characters, such as a feed has about itself
_GOES_ON_AFTER_ROOT = 9
_ENDS_EARLY = (3, 5, 6, 20)  # expat's codes for an open element, tag, character or CDATA


def xml_records(text: Text, options: ReadOptions) -> Iterator[Record]:
    """Each element of the kind that holds the text, which is let go once it has been read."""
    chunks = text.utf8_chunks()
    first = _OPENING.sub(b"", next(chunks), 1)
    if b"<!DOCTYPE" not in first[:_FED_AT_ONCE].partition(b"<![CDATA[")[0]:
        first = _ALLOWS_ENTITIES + first
    tag = _record_tag(first, options)
    row, unread = 0, 0
    try:
        for is_record, element in _finished_elements(chain([first], chunks), tag):
            if is_record:
                row += 1
                yield row, _fields_of(element)
            else:
                unread += chinese_in(element.text or "")
        if unread > _LONGEST_NOTE:
            yield row, Skip(f"about {unread:,} characters", f"not in a <{tag}>")
    except ParseError as error:
        if error.code in _ENDS_EARLY:
            raise TruncatedError(f"it is truncated after record {row}") from error
        if error.code == _GOES_ON_AFTER_ROOT:
            raise UnreadableFileError(
                f"it is several XML documents in one ({error}); give each a file of its own, "
                "or put one element round them all"
            ) from error
        raise UnreadableFileError(
            f"it is not well-formed XML ({error}); `xmllint --recover` may mend it, "
            "or it may be in another --encoding"
        ) from error


def _finished_elements(chunks: Iterable[bytes], tag: str) -> Iterator[tuple[bool, Element]]:
    """The records, and the elements outside them, without the cost of the parser's events."""

    def taken_from(parent: Element, is_open: bool) -> Iterator[tuple[bool, Element]]:
        finished = parent[:-1] if is_open else parent[:]
        del parent[: len(finished)]
        for element in finished:
            is_record = _kind_of(element.tag) == tag
            yield is_record, element
            if not is_record:
                yield from taken_from(element, is_open=False)
        if len(parent) and _kind_of(parent[0].tag) != tag:
            yield from taken_from(parent[0], is_open=True)

    parser, document = _new_parser()
    for chunk in chunks:
        for at in range(0, len(chunk), _FED_AT_ONCE):
            parser.feed(chunk[at : at + _FED_AT_ONCE])
            yield from taken_from(document, is_open=True)
    parser.close()
    yield from taken_from(document, is_open=False)


def _new_parser() -> tuple[XMLParser, Element]:
    """With an element in which the document grows as it is fed."""
    builder = TreeBuilder()
    parser = XMLParser(target=builder, encoding="utf-8")
    parser.entity.update(entitydefs)
    return parser, builder.start("", {})


def _record_tag(start: bytes, options: ReadOptions) -> str:
    """Of the elements whose children are named like a title or body, those with most Chinese."""
    parser, document = _new_parser()
    with suppress(ParseError):  # it is met again, and reported, when the records are read
        for at in range(0, _SEEN_FOR_THE_TAG, _FED_AT_ONCE):
            parser.feed(start[at : at + _FED_AT_ONCE])
            if len(document) and _name_of(document[0].tag) in _FEED_ITEMS:
                return _FEED_ITEMS[_name_of(document[0].tag)]

    @cache
    def names_a_text(key: str) -> bool:
        return not roles_in([key], options).isdisjoint(TEXT_ROLES)

    amounts = Counter[str]()
    for element in document.iterfind(".//*"):
        # An element that holds a title as well as a text is the record, and not its parent.
        parts = {
            _key_of(child): _text_in(child)
            for child in element
            if names_a_text(_key_of(child))
            and "title" not in roles_in(list(map(_key_of, child)), options)
        }
        parts |= {key: value for key, value in element.items() if names_a_text(key)}
        if parts:
            amounts[_kind_of(element.tag)] += 1 + chinese_in("".join(parts.values()))
    if not amounts:
        raise NotNewsError("it is XML, but no element is named like a title or a text")
    return amounts.most_common(1)[0][0]


def _fields_of(element: Element) -> Fields:
    """Children with one name are paragraphs."""
    fields: Fields = {_name_of(name): value for name, value in element.attrib.items()}
    if element.text and not element.text.isascii() and element.text.strip():
        fields["text"] = _text_in(element)
    for child in element:
        if child.tag.startswith(_MEDIA_RSS):
            continue
        key, value = _key_of(child), _text_in(child)
        if key == "link":  # Atom has several, and the first that is no enclosure is the page
            if child.get("rel", "alternate") == "alternate":
                fields.setdefault(key, value or child.get("href"))
        elif key == "source" and len(child):
            fields[key] = child.findtext("{*}title") or value
        elif key in _ABOUT_THE_RECORD:
            fields = _fields_of(child) | fields
        else:
            fields[key] = f"{fields[key]}\n{value}" if fields.get(key) else value
    return fields


def _text_in(element: Element) -> str:
    """Without the indentation of any elements inside it."""
    if not len(element):
        return element.text or ""
    return "".join(map(str.strip, element.itertext()))


def _key_of(element: Element) -> str:
    """MySQL and Solr write <field name="title">."""
    name = _name_of(element.tag)
    return element.get("name", name) if name in ("field", "column", "str") else name


@lru_cache(maxsize=1024)
def _name_of(tag: str) -> str:
    name = tag.rpartition("}")[2]
    return _FEED_NAMES.get(name, name)


@lru_cache(maxsize=1024)
def _kind_of(tag: str) -> str:
    """Some writers number their records: <news1>, <news2>."""
    return _name_of(tag).rstrip("0123456789_")


def doc_records(text: Text, options: ReadOptions) -> Iterator[Record]:
    rest, row = "", 0
    for block in text.blocks():
        *closed, rest = _DOC_END.split(rest + block)
        for each in closed:
            before, *docs = DOC_START.split(each)
            # A doc that lacks its opening or closing tag is still a record.
            for doc in docs or [before]:
                row += 1
                yield row, _doc_fields(doc)
        if len(rest) > LONGEST_RECORD:
            raise UnreadableFileError(f"record {row + 1} has over {LONGEST_RECORD:,} characters")
    if DOC_START.search(rest):
        if not row:
            raise TruncatedError("it is truncated: record 1 has no </doc>")
        yield row + 1, Skip.unfinished(row + 1, "record")


def _doc_fields(doc: str) -> Fields | Fault:
    if not doc.lstrip()[:1].isascii():  # text, perhaps with links in it
        return {"text": doc}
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
    return fields or {"text": doc}
