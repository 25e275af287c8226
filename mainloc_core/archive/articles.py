"""From entries to batches of articles, and of the records that were rejected."""

from collections import defaultdict
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import msgspec
import pyarrow as pa
from xxhash import xxh3_64_intdigest

from mainloc_core import schema
from mainloc_core.archive.cells import article_text, as_json, cell_text, unwrapped
from mainloc_core.archive.chinese import is_garbled
from mainloc_core.archive.dates import read_date, year_of
from mainloc_core.archive.options import ROLES, ReadOptions
from mainloc_core.archive.records import LONGEST_ARTICLE, BadArticleError, Entry
from mainloc_core.archive.tally import FileTally
from mainloc_core.text.folding import printable
from mainloc_core.text.markup import plain_text

# Large enough to spread numpy's overhead, and small enough to keep a worker under 600 MB.
BATCH_CHARACTERS, BATCH_ARTICLES = 750_000, 1_500
_BATCH_REJECTS, _BATCH_CARRIED = 100, 4 << 20  # the second in characters of ids and kept columns
_LONGEST_RAW, _LONGEST_OUTLET = 100_000, 500
_INVALID_TEXT = "invalid text: a lone surrogate, or bytes of another encoding (see --encoding)"
_GARBLED = "garbled text: it was decoded wrongly before it was saved; get it again from its source"


@dataclass(slots=True)
class Texts:
    """Each title and then its body, as they were given and as the model reads them.

    The other lists have one item for each article. An unknown year of publication is 0. A link
    stands in for an outlet that says no place.
    """

    given: list[str] = field(default_factory=list)
    plain: list[str] = field(default_factory=list)
    outlets: list[str | None] = field(default_factory=list)
    years: list[int] = field(default_factory=list)
    links: list[str | None] = field(default_factory=list)
    characters: int = 0
    is_full: bool = False

    def __len__(self) -> int:
        return len(self.outlets)

    def add(
        self,
        title: Any,
        body: Any,
        outlet: Any = None,
        year: int = 0,
        link: str | None = None,
        may_be_empty: bool = False,
    ) -> int:
        """Add an article, and give a digest of its text."""
        title, body = article_text(title), article_text(body)
        size = len(title) + len(body)
        if size > LONGEST_ARTICLE:
            raise BadArticleError(f"too long: {size:,} characters, over {LONGEST_ARTICLE:,}")
        plain_title, plain_body = title and plain_text(title), plain_text(body)
        if not (plain_title or plain_body or may_be_empty):
            raise BadArticleError("no text")
        try:
            if title is not plain_title:
                title.encode("utf-16")
            title_digest = xxh3_64_intdigest(plain_title.encode("utf-16"))
            digest = xxh3_64_intdigest(plain_body.encode("utf-16"), title_digest)
        except UnicodeEncodeError as error:
            raise BadArticleError(_INVALID_TEXT) from error
        if is_garbled(plain_body or plain_title):
            raise BadArticleError(_GARBLED)
        self.given += title, body
        self.plain += plain_title, plain_body
        self.outlets.append(_outlet_text(outlet) if outlet is not None else None)
        self.years.append(year)
        self.links.append(link)
        self.characters += size
        self.is_full = self.characters >= BATCH_CHARACTERS or len(self.outlets) >= BATCH_ARTICLES
        return digest


class Article(msgspec.Struct, gc=False):
    """Two records have the same `key` when their id and their text are the same.

    `file` is the input file, and `source_file` is that or a member of it.
    """

    id: str
    title: str | None
    published: int | None
    outlet: str | None
    url: str | None
    source_file: str
    source_row: int
    key: int
    kept: list[str | None]
    file: str
    has_id: bool


class Reject(msgspec.Struct, gc=False):
    source_file: str
    source_row: int
    reason: str
    raw: str
    file: str


@dataclass(slots=True)
class ArticleBatch:
    """`tallies` says, by input file, what has gone into this batch."""

    options: ReadOptions
    texts: Texts = field(default_factory=Texts)
    rows: list[Article] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    tallies: dict[str, FileTally] = field(default_factory=lambda: defaultdict(FileTally))
    is_full: bool = False
    is_last: bool = False
    _carried: int = 0

    def add(self, path: str, entry: Entry) -> None:
        if entry.fault:
            self._reject(path, entry, entry.fault)
            return
        id_, url, written = entry.id, entry.url, entry.date
        if type(id_) is not str:
            id_ = cell_text(unwrapped(id_)) or ""
        id_ = "" if id_.isspace() else id_
        if url is not None and not (type(url) is str and url.isascii()):
            url = printable(cell_text(unwrapped(url)) or "")
        if written and type(written) is not str:
            written = unwrapped(written)
        published = read_date(written) if written else None
        kept = list(map(cell_text, entry.kept)) if entry.kept else []
        try:
            id_bytes = id_.strip().encode("utf-16")
            self._carried += len(id_) + (len("".join(filter(None, kept)).encode()) if kept else 0)
            link = None if self.options.outlet_column else url
            digest = self.texts.add(entry.title, entry.body, entry.outlet, year_of(published), link)
        except (BadArticleError, UnicodeEncodeError) as error:
            reason = str(error) if isinstance(error, BadArticleError) else _INVALID_TEXT
            self._reject(path, entry, reason)
            return
        texts, tally = self.texts, self.tallies[path]
        if written and published is None and str(written).strip():
            tally.unreadable_dates += 1
        tally.rows += 1
        self.rows.append(
            Article(
                id_ or article_id(None, digest),
                texts.given[-2] or None,
                published,
                texts.outlets[-1],
                url or None,
                path + entry.member,
                entry.row,
                xxh3_64_intdigest(id_bytes, digest),
                kept,
                path,
                bool(id_),
            )
        )
        self.is_full = texts.is_full or self._carried > _BATCH_CARRIED

    def table(self) -> pa.Table:
        own = [*schema.ARTICLE, schema.URL, schema.SOURCE_FILE, schema.SOURCE_ROW, schema.KEY]
        columns = [list(map(attrgetter(each.name.lstrip("_")), self.rows)) for each in own]
        names = self.options.kept_names
        columns += ([row.kept[number] for row in self.rows] for number in range(len(names)))
        return pa.table(columns, schema=pa.schema([*own, *((name, pa.string()) for name in names)]))

    def rejected_table(self) -> pa.Table:
        columns = [list(map(attrgetter(name), self.rejects)) for name in schema.REJECTED.names]
        return pa.table(columns, schema=schema.REJECTED)

    def _reject(self, path: str, entry: Entry, reason: str) -> None:
        """`raw` has the columns that were asked for, or the beginning of what was not parsed."""
        if entry.fault and entry.body is not None:
            raw = entry.body
        else:
            asked = {role: getattr(entry, role) for role in ROLES}
            asked |= zip(self.options.kept_names, entry.kept, strict=True)
            texts = {name: cell_text(value) for name, value in asked.items()}
            raw = as_json({name: text for name, text in texts.items() if text})
        raw = printable(raw[:_LONGEST_RAW])
        self.rejects.append(Reject(path + entry.member, entry.row, reason, raw, path))
        self.tallies[path].add(FileTally(rejects={reason.partition(":")[0]: 1}))
        self.is_full = len(self.rejects) >= _BATCH_REJECTS


def article_id(written: str | None, text_digest: int) -> str:
    return written or f"{text_digest:016x}"


def _outlet_text(value: Any) -> str | None:
    """What cannot be an outlet is left out: no article is refused over its outlet."""
    text = value if type(value) is str else cell_text(unwrapped(value)) or ""
    text = text.strip()
    is_sound = len(text) <= _LONGEST_OUTLET and (text.isprintable() or printable(text) == text)
    return text if text and is_sound and text[0] not in "[{" else None
