"""Saved web pages and WARC files, read by the libraries of the extra `web`."""

import io
import logging
import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from mainloc_core.archive.content import stream_of
from mainloc_core.archive.dates import day_of, read_date
from mainloc_core.archive.decoding import Text, encoding_of
from mainloc_core.archive.formats.plain_texts import titled
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import (
    LONGEST_RECORD,
    Entry,
    Fault,
    Fields,
    Page,
    Record,
    Skip,
    TruncatedError,
)
from mainloc_core.archive.sources import Source
from mainloc_core.text.folding import printable

_WITH_CONTENT = ("response", "resource", "conversion")  # the rest is the crawler's bookkeeping
# A wider search for a date takes any in the page, such as the year of its copyright.
_DATE_SEARCH = {"original_date": True, "extensive_search": False}
# A browser reads on after an early </html>. The library would take <base> for the page's address.
_MISLEADING_TAG = re.compile(r"</(?:html|body)\s*>|<base\s[^<>]*>", re.I)
# The library falls back on the whole page when an article is short, as Chinese ones are.
_LINKS_WITH_NO_SENTENCE = """//*[self::div or self::ul or self::table or self::tr][count(.//a) > 2]
    [not(.//text()[not(ancestor::a)]
        [translate(., '。！？', '') != . or string-length(normalize-space()) > 80])]"""
# Names for <meta>. China's standard for government sites has ArticleTitle and PubDate.
_PUBLISHED = ("article:published_time", "datepublished", "pubdate", "publishdate")
_TITLE_PARTS = re.compile(r"\s*[_|｜]\s*|\s[-–—]+\s|-+(?=\D{2,12}$)")
_SITE_NAME = re.compile(r".{0,12}(网|網|网站|在线|政府|频道|日报|晚报|门户)")
_TIME = re.compile(
    r"\d{4}[-/年]\d\d?[-/月]\d\d?(?:日 ?| )\d\d?:\d\d(:\d\d)?( ?([AP]M|GMT|UTC)([-+][\d:]+)?)?"
)
_SOURCE = re.compile(
    r"(?<![片料据據])[来來]源\s*[:：]\s*(\w{2,20}?[报報网網社台])(?![报報网網社台])"
)
_BYLINE = 100  # characters below the title


def page_records(text: Text, options: ReadOptions) -> Iterator[Record]:
    yield 1, _page(None, stream_of(text.chunks()).read(LONGEST_RECORD + 1), "", options)


def warc_records(source: Source, options: ReadOptions) -> Iterator[Record]:
    """A row is a record's number in the file, counting those that are not pages."""
    for row, record in enumerate(_stored_records(source), 1):
        if record.rec_type not in _WITH_CONTENT:
            continue
        url, http = record.rec_headers.get_header("WARC-Target-URI"), record.http_headers
        kind = (http.get_header("Content-Type") if http else record.content_type) or "html"
        is_page = "html" in kind.lower() or record.rec_type == "conversion"
        is_success = not http or http.get_statuscode() == "200"
        content = _content_of(record) if is_page and is_success else b""
        while record.raw_stream.read(1 << 16):
            pass
        if getattr(record.raw_stream, "limit", 0):
            raise TruncatedError(f"it is truncated in record {row}")
        if not content:
            yield row, Skip(f"record {row}", "not a page" if is_success else "a redirect or error")
        elif record.rec_type == "conversion":
            yield row, {"url": url, **titled(content.decode("utf-8", "ignore"))}
        else:
            yield row, _page(url, content, kind, options)


def _stored_records(source: Source) -> Iterator[Any]:
    from warcio.archiveiterator import WARCIterator
    from warcio.exceptions import ArchiveLoadFailed

    records = WARCIterator(stream_of(source.chunks))
    try:
        yield from records
    except (ArchiveLoadFailed, AttributeError) as error:  # the second if it has no address yet
        if records.reader.read(1):
            raise
        raise TruncatedError("it is truncated in its last record's header") from error


def _content_of(record: Any) -> bytes:
    """warcio undoes chunks and gzip, and urllib3 the newer compressions."""
    from urllib3 import HTTPResponse
    from urllib3.exceptions import DecodeError

    packing = (record.http_headers or {}).get("Content-Encoding", "").lower()
    content: bytes = record.content_stream().read(LONGEST_RECORD + 1)
    if packing not in ("br", "zstd"):
        return content
    reply = HTTPResponse(io.BytesIO(content), {"Content-Encoding": packing}, preload_content=False)
    try:
        return reply.read(LONGEST_RECORD + 1)
    except DecodeError:  # some crawlers store a page unpacked, under its old header
        return content


def _page(url: str | None, content: bytes, kind: str, options: ReadOptions) -> Fields | Fault:
    from w3lib.encoding import html_body_declared_encoding, http_content_type_encoding

    if len(content) > LONGEST_RECORD:
        return Fault.of(f"too long: the page has over {LONGEST_RECORD:,} bytes", url or "")
    declared = http_content_type_encoding(kind) or html_body_declared_encoding(content)
    found = encoding_of(content).replace("cp950", "big5hkscs") or "ascii"
    # A page that was saved again as Unicode keeps its declaration, and servers default to Latin.
    is_trusted = declared in ("gb18030", "big5hkscs") and not found.startswith("utf")
    codec = options.encoding or (declared if declared and is_trusted else found)
    # Pages are often pasted together from parts in two encodings, and the article is one part.
    return {"url": url, "body": Page(content.decode(codec, "ignore"))}


def article_in_page(entry: Entry) -> Entry:
    """A page's main text, with the title, time and source that it states."""
    from trafilatura import bare_extraction, load_html

    logging.getLogger("trafilatura").setLevel(logging.CRITICAL)  # a reject says it for each page
    html, entry = _MISLEADING_TAG.sub("", entry.body), replace(entry, body=None, is_page=False)
    try:
        if (tree := load_html(html)) is None:
            return entry
        stated, text = (tree.findtext(".//title") or "").strip(), tree.xpath("string(//body)")
        headings = [each.text_content().strip() for each in tree.iter("h1")]
        meta = {_name_of(each): each.get("content") for each in tree.iter("meta")}
        found: Any = bare_extraction(
            tree,
            url=entry.id,
            with_metadata=True,
            include_comments=False,
            prune_xpath=_LINKS_WITH_NO_SENTENCE,
            date_extraction_params=dict(_DATE_SEARCH),
        )
    except Exception as error:  # one page of millions must not stop a run
        return replace(entry, fault=printable(f"broken page: {error!r}"))
    if found is None:
        return entry
    title = meta.get("articletitle") or _headline(found.title or stated, stated, headings)
    byline = " ".join(text.partition(title or "\n")[2][: 50 * _BYLINE].split())[:_BYLINE]
    # The library gives the day as it is written, which in UTC may not be China's.
    time = re.search(rf"{found.date}T[\d:.]+(Z|[+-]\d\d:?\d\d)", html) or _TIME.search(byline)
    published = next(filter(read_date, map(meta.get, _PUBLISHED)), None)
    source = _SOURCE.search(byline)
    site = found.hostname if re.search("版[权權]|©", found.sitename or "©") else found.sitename
    entry.id = entry.url = entry.id or found.url
    entry.date = _date(published, time[0] if time else found.date) or entry.date
    entry.outlet = source[1] if source else site or entry.outlet
    return replace(entry, title=title, body=found.text)


def _name_of(meta: Any) -> str:
    return str(meta.get("property") or meta.get("name") or meta.get("itemprop")).lower()


def _date(declared: str | None, seen: str | None) -> str | None:
    """What the page shows may give the time of the declared day, but not another day."""
    if not declared:
        return seen
    if ":" not in declared and day_of(read_date(declared)) == day_of(read_date(seen)):
        return seen
    return declared


def _headline(found: str, stated: str, headings: list[str]) -> str:
    """The library takes the only <h1>, even a logo, or else <title> with the site's name in it."""
    if stated in headings and not _SITE_NAME.fullmatch(stated):
        return stated
    parts = list(filter(None, _TITLE_PARTS.split(stated)))
    own = next((part for part in parts if not _SITE_NAME.fullmatch(part)), found)
    if [found] == parts[:1] and len(found) > len(own):
        return found  # a headline may end as a site's name does: 三名逃犯落网
    is_logo = own not in found and any(part in found and len(part) < len(own) for part in parts)
    return own if is_logo or _SITE_NAME.fullmatch(found) or found == stated else found
