"""Saved web pages and WARC files, read by the libraries of the extra `web`."""

import logging
import re
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from mainloc_core.archive.content import stream_of
from mainloc_core.archive.decoding import Text
from mainloc_core.archive.file_names import NEEDS_WEB, has_web_extra
from mainloc_core.archive.formats.plain_texts import titled
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import (
    LONGEST_RECORD,
    Entry,
    Fault,
    Page,
    Record,
    Skip,
    TruncatedError,
)
from mainloc_core.archive.sources import Source
from mainloc_core.errors import UnreadableFileError
from mainloc_core.text.folding import printable

_WITH_CONTENT = ("response", "resource", "conversion")  # the rest is the crawler's bookkeeping
# A wider search for a date takes any in the page, such as the year of its copyright.
_DATE_SEARCH = {"original_date": True, "extensive_search": False}
_TIME = re.compile(r"\d{4}[-/年]\d\d?[-/月]\d\d?(?:日 ?| )\d\d?:\d\d")
_BELOW_HEADING = 1500  # characters


def page_records(text: Text, options: ReadOptions) -> Iterator[Record]:
    _check_extra()
    yield 1, _page(None, text.whole())


def warc_records(source: Source, options: ReadOptions) -> Iterator[Record]:
    """A row is a record's number in the file, counting those that are not pages."""
    _check_extra()
    from warcio.archiveiterator import WARCIterator

    passed_over = Counter[str]()
    for row, record in enumerate(WARCIterator(stream_of(source.chunks)), 1):
        if record.rec_type not in _WITH_CONTENT:
            continue
        url, http = record.rec_headers.get_header("WARC-Target-URI"), record.http_headers
        kind = (http.get_header("Content-Type") if http else record.content_type) or "html"
        is_page = "html" in kind.lower() or record.rec_type == "conversion"
        is_success = not http or http.get_statuscode() == "200"
        content = (
            record.content_stream().read(LONGEST_RECORD + 1) if is_page and is_success else b""
        )
        while record.raw_stream.read(1 << 16):
            pass
        if getattr(record.raw_stream, "limit", 0):
            raise TruncatedError(f"it is truncated in record {row}")
        if not content:
            passed_over["not pages" if is_success else "redirects or errors"] += 1
            continue
        text = Text(iter([content]), options.encoding).whole()
        yield (
            row,
            {"url": url, **titled(text)} if record.rec_type == "conversion" else _page(url, text),
        )
    for what, count in passed_over.items():
        yield 0, Skip(f"{count:,} of its records ({what})", "no article")


def article_in_page(entry: Entry) -> Entry:
    """A page's main text, with the title, day and site that it states."""
    from trafilatura import bare_extraction

    logging.getLogger("trafilatura").setLevel(logging.CRITICAL)  # a reject says it for each page
    try:
        found = bare_extraction(
            entry.body,
            url=entry.id,
            with_metadata=True,
            include_comments=False,
            date_extraction_params=dict(_DATE_SEARCH),
        )
    except Exception as error:  # one page of millions must not stop a run
        return replace(entry, body=None, is_page=False, fault=printable(f"broken page: {error!r}"))
    if found is None or isinstance(found, dict):
        return replace(entry, body=None, is_page=False)
    return replace(
        entry,
        id=entry.id or found.url,
        url=entry.id or found.url,
        title=found.title,
        body=found.text,
        date=found.date or _time_below_heading(entry.body) or entry.date,
        outlet=found.sitename or found.hostname or entry.outlet,
        is_page=False,
    )


def _time_below_heading(html: str) -> str | None:
    """Chinese pages often state it only there, in no markup that the library knows."""
    heading = html.find("</h1>")
    found = _TIME.search(html, heading, heading + _BELOW_HEADING) if heading >= 0 else None
    return found[0] if found else None


def _page(url: str | None, html: str) -> Page | Fault:
    if len(html) > LONGEST_RECORD:
        return Fault.of(f"too long: the page has over {LONGEST_RECORD:,} characters", url or "")
    # Pages are often pasted together from parts in two encodings, and the article is one part.
    return Page(url, html.encode("utf-8", "ignore").decode())


def _check_extra() -> None:
    if not has_web_extra():
        raise UnreadableFileError(NEEDS_WEB)
