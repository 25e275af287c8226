"""XML: RSS and Atom, any other list of records, and Sogou-style <doc> dumps."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from html.entities import entitydefs
from itertools import chain
from xml.etree.ElementTree import Element, ParseError, XMLParser, iterparse

from mainloc_core.archive.chinese import chinese_in
from mainloc_core.archive.column_names import role_of
from mainloc_core.archive.content import CHUNK, stream_of
from mainloc_core.archive.decoding import Text, within_limit
from mainloc_core.archive.formats.tables import TEXT_ROLES, roles_in
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import (
    LONGEST_NOTE,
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
_FEED = re.compile(rb"<(rss|feed|\w+:RDF)[\s>]")
_ABOUT_THE_RECORD = ("head", "header", "meta", "metadata", "info")
_MEDIA_RSS = "{http://search.yahoo.com/mrss"  # its `content` and `title` are a picture's
_OPENING = re.compile(rb"\A(?:\xef\xbb\xbf)?\s*(?:<\?xml\s[^>]*>)?")
# Feeds use HTML's &nbsp; and the like, which the parser takes only with a DTD. None is fetched.
_ALLOWS_ENTITIES = b'<!DOCTYPE any SYSTEM "">'
_ENDS_EARLY = (3, 5, 6, 20)  # expat's codes for an open element, tag, character or CDATA


def xml_records(text: Text, options: ReadOptions) -> Iterator[Record]:
    """Each element of the kind that holds the text, which is emptied once it has been read."""
    chunks = text.utf8_chunks()
    first = _OPENING.sub(b"", next(chunks), 1)
    if "<!DOCTYPE" not in text.opening.partition("<![CDATA[")[0]:
        first = _ALLOWS_ENTITIES + first
    row = read = 0
    try:
        tag = _record_tag(first, options)
        for element in _elements(chain([first], chunks)):
            if _kind_of(element.tag) == tag:
                row, fields = row + 1, _fields_of(element)
                read += max(map(len, filter(None, fields.values())), default=0)
                yield row, fields
                element.clear()
    except ParseError as error:
        if error.code in _ENDS_EARLY:
            raise TruncatedError(f"it is truncated after record {row}") from error
        raise UnreadableFileError(
            f"it is not one well-formed XML document ({error}); `xmllint --recover` may mend it, "
            "or it may be in another --encoding"
        ) from error
    if (unread := sum(map(chinese_in, element.itertext()))) > LONGEST_NOTE:
        yield row, Skip.of_text(f"the text that is not in a <{tag}>", unread, read)


def _elements(chunks: Iterable[bytes]) -> Iterator[Element]:
    """Each as it ends, and so the root last."""
    parser = XMLParser(encoding="utf-8")
    parser.entity.update(entitydefs)
    return (element for _, element in iterparse(stream_of(chunks), ["end"], parser))


def _record_tag(start: bytes, options: ReadOptions) -> str:
    """Of the elements whose children are named like a title or body, those with most Chinese."""
    if feed := _FEED.search(start, 0, 2000):
        return "entry" if feed[1] == b"feed" else "item"
    amounts = Counter[str]()
    try:
        for element in _elements([start]):
            # An element that holds a title as well as a text is the record, and not its parent.
            parts = {_key_of(e): e for e in element if "title" not in map(role_of, map(_key_of, e))}
            texts = {key: _text_in(part) for key, part in parts.items()} | element.attrib
            own = [text for key, text in texts.items() if roles_in([key], options) & TEXT_ROLES]
            amounts[_kind_of(element.tag)] += len(own) + chinese_in("".join(own))
    except ParseError:
        if not +amounts:  # or else it is met again when the records are read
            raise
    if not +amounts:
        raise NotNewsError("it is XML, but no element is named like a title or a text")
    return amounts.most_common(1)[0][0]


def _fields_of(element: Element) -> Fields:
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
            _add(fields, key, value)
    return fields


def _add(fields: Fields, key: str, value: str) -> None:
    """Elements with one name are paragraphs."""
    fields[key] = f"{fields[key]}\n{value}" if fields.get(key) else value


def _text_in(element: Element) -> str:
    """Without the indentation of any elements inside it."""
    if not len(element):
        return element.text or ""
    return "".join(map(str.strip, element.itertext()))


def _key_of(element: Element) -> str:
    """MySQL and Solr write <field name="title">."""
    name = _name_of(element.tag)
    return element.get("name", name) if name in ("field", "column", "str") else name


def _name_of(tag: str) -> str:
    name = tag.rpartition("}")[2]
    return "content" if name == "encoded" else name  # RSS's content:encoded


def _kind_of(tag: str) -> str:
    """Some writers number their records: <news1>, <news2>."""
    return tag.rpartition("}")[2].rstrip("0123456789_")


def doc_records(text: Text, options: ReadOptions) -> Iterator[Record]:
    rest, row, stream = "", 0, text.stream()
    while block := stream.read(CHUNK):
        *closed, rest = _DOC_END.split(within_limit(rest) + block)
        for each in closed:
            before, *docs = DOC_START.split(each)
            # A doc that lacks its opening or closing tag is still a record.
            for doc in docs or [before]:
                row += 1
                yield row, _doc_fields(doc)
    if DOC_START.search(rest):
        yield row + 1, Skip.unfinished(row + 1, "record")


def _doc_fields(doc: str) -> Fields | Fault:
    if not doc.lstrip()[:1].isascii():  # text, perhaps with links in it
        return {"text": doc}
    fields, position = dict[str, str](), 0
    while opening := _FIELD_START.search(doc, position):
        position = doc.find(f"</{opening[1]}>", opening.end())
        if position < 0:
            return Fault.of(f"broken <doc>: <{opening[1]}> is never closed", doc.strip())
        value = doc[opening.end() : position].strip("\n")
        if value.lstrip().startswith("<![CDATA["):
            value = value.strip().removeprefix("<![CDATA[").removesuffix("]]>")
        else:
            value = _ESCAPE.sub(lambda escape: html.unescape(escape[0]), value)
        _add(fields, opening[1], value)
    return fields or {"text": doc}
