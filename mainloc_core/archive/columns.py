"""Which columns hold an article, judged by their values as well as their names.

For each role: the flag, else a usual name, else the only column that fits. A file is refused if
two fit, or if another column holds far more of the text.
"""

import re
from collections.abc import Callable, Sequence
from itertools import islice
from statistics import fmean
from typing import Any

import msgspec

from mainloc_core.archive.cells import any_text, article_text, cell_text, unwrapped
from mainloc_core.archive.chinese import are_alike, chinese_in, is_prose, only_chinese
from mainloc_core.archive.column_names import (
    Columns,
    choose_columns,
    is_beside_the_article,
    is_usual_name,
    keys_for,
    named_column,
    parent_of,
    role_of,
    simplified,
)
from mainloc_core.archive.dates import day_of, read_date
from mainloc_core.archive.options import NO_COLUMN, ReadOptions
from mainloc_core.archive.records import BadArticleError, Fields, NotNewsError
from mainloc_core.errors import UnreadableFileError

__all__ = ["SAMPLE_RECORDS", "ColumnChoice", "keys_in", "named_column"]

SAMPLE_RECORDS = 200
_LABEL = 5  # Chinese characters: a category is shorter, and a headline longer
_FAR_MORE = 4
_FLAG = "name the text with --body-column, by name or by position from 1"
_DATE_PARTS = [re.compile(end, re.I) for end in ("year$|年份?$", "month$|月份?$", "da(y|te)$|日")]
_WRITTEN_DATE = re.compile(r"(?!.*://|.{40}|[\d.]+$).*\d{4}")
_WHOLE_PAGE = re.compile(r"\s*<(!doctype|html)", re.I)
_NAMES_TIME = re.compile("date|time|^day$|^ts$|日期|时间|時間", re.I)
_MAY_BE_ANOTHER_TIME = ("timestamp", "updated", "更新时间")
_ANOTHER_TIME = re.compile("crawl|scrap|fetch|download|update|modif|edit|采集|抓取|爬取|入库", re.I)
_ARTICLE_LINK = re.compile(r"https?://[^/\s]+/(?!.*\.(jpe?g|png|gif|webp|mp[34]))\S*\d\S*$", re.I)
_OUTLET = re.compile(r".{1,20}(报|報|网|網|通讯社|新华社|电视台|发布)$")
# What else `source` holds: a number, a data file, or the device that a post was sent from.
_NOT_AN_OUTLET = re.compile(
    r"^[\d.\s-]+$|^<|\.(jpe?g|png|gif|mp4|csv|jsonl?|txt|xlsx?)$|^微博\s*(weibo|网页|视频)"
    r"|iphone|ipad|android|harmony|huawei|oppo|vivo|redmi|荣耀|小米|浏览器|。",
    re.I,
)


class ColumnChoice(msgspec.Struct, frozen=True, array_like=True):
    """What a file's first records have shown, beyond the names of its columns.

    `found` pairs roles with keys. `others` stood beside the text, so they are something else.
    `date_parts` are joined to make the date. `fuller` is nested, and the body is its preview.
    """

    found: tuple[tuple[str, str | None], ...] = ()
    others: tuple[str, ...] = ()
    date_parts: tuple[str, ...] = ()
    fuller: str = ""

    @classmethod
    def of(cls, sample: Sequence[Fields], options: ReadOptions) -> "ColumnChoice":
        """Raises UnreadableFileError, with the flags that settle it, if the choice is in doubt."""
        return _Sample(sample, options).choice()

    def columns(self, keys: tuple[str, ...], options: ReadOptions) -> Columns:
        return choose_columns(keys, options, self.found)

    def date_of(self, fields: Fields, columns: Columns) -> Any:
        return _joined(fields, self.date_parts) or fields.get(columns.date or "")

    def body_of(self, fields: Fields, columns: Columns, options: ReadOptions) -> Any:
        """A record with no Chinese in its body may have its text under another key."""
        if len(options.body_columns) > 1:
            keys = filter(None, (named_column(tuple(fields), n) for n in options.body_columns))
            return "\n".join(filter(None, (article_text(fields[key]) for key in keys)))
        body = (self.fuller and fields.get(self.fuller)) or fields.get(columns.body or "")
        if not any_text(body).isascii() or (options.body_column and columns.body):
            return body
        taken = {*columns[:-1], *map(parent_of, fields)}
        free = [key for key in fields if key not in taken and not is_beside_the_article(key)]
        usual = keys_for("body", free) + keys_for("summary", free)
        new = [key for key in free if key not in self.others and not role_of(key)]
        texts = [key for key in usual + new if chinese_in(any_text(fields[key])) > _LABEL]
        if not texts or options.body_column == NO_COLUMN:
            return body
        if options.body_column or (len(texts) > 1 and texts[0] not in usual):
            raise BadArticleError(f"text in another column: {' or '.join(texts)}; {_FLAG}")
        return fields[texts[0]]


def keys_in(sample: Sequence[Fields]) -> tuple[str, ...]:
    return tuple({key: None for fields in sample for key in fields})


def _joined(fields: Fields, keys: Sequence[str]) -> str:
    parts = filter(None, (cell_text(unwrapped(fields.get(key))) for key in keys))
    return "-".join(part.rstrip("年月") for part in parts)


class _Column:
    """What a sample holds under one key. `chinese` counts characters, in the average record."""

    def __init__(self, key: str, records: Sequence[Fields]) -> None:
        self.key = key
        self.texts = [any_text(fields.get(key)) for fields in records]
        self.filled = list(filter(None, self.texts))
        self.chinese = sum(map(chinese_in, self.filled)) / sum(key in each for each in records)
        self.is_varied = len(set(self.filled)) > len(self.filled) / 2

    def mostly(self, test: Callable[[str], object]) -> bool:
        return sum(1 for text in self.filled if test(text)) > len(self.filled) / 2

    def differs_from(self, other: "_Column") -> bool:
        """Whether some record has both, and not as the same words with and without markup."""
        return not all(map(are_alike, self.texts, other.texts))

    def continues(self, body: "_Column") -> bool:
        """Whether each of its texts starts as the body does, and has more to say."""
        pairs = [(own, text) for own, text in zip(self.texts, body.texts, strict=True) if own]
        words = (map(only_chinese, pair) for pair in pairs)
        return bool(pairs) and all(a[:20] == b[:20] and len(a) > len(b) for a, b in words)

    def is_title_of(self, body: "_Column") -> bool:
        """A line of its own for each record, many of whose words come again in the body."""
        if self.chinese <= _LABEL or not self.is_varied or self.mostly(is_prose):
            return False
        pairs = zip(self.texts, body.texts, strict=True)
        echoes = (line[at : at + 2] in text for line, text in pairs for at in range(len(line)))
        return fmean(echoes) > 0.25

    def __str__(self) -> str:
        """Shows only sentences: a message is kept, and other columns may hold private details."""
        text = self.texts[0]
        shown = repr(text[:12] + "…") if is_prose(text) else f"{len(text)} characters"
        return f"{self.key} ({shown})"


def _distinct(columns: list[_Column]) -> list[_Column]:
    return columns[:1] + [each for each in columns[1:] if each.differs_from(columns[0])]


class _Sample:
    def __init__(self, records: Sequence[Fields], options: ReadOptions) -> None:
        self._records, self._options, self._keys = records, options, keys_in(records)
        self._by_name = choose_columns(self._keys, options)
        holders = set(map(parent_of, self._keys)) - set(self._by_name)
        self._all = {key: _Column(key, records) for key in self._keys if key not in holders}
        free = (key for key in self._all if key not in self._by_name)
        self._spare = [self._all[key] for key in free if not is_beside_the_article(key)]
        self._doubts: list[str] = []

    def choice(self) -> ColumnChoice:
        flags, by_name = self._options.named_columns, self._by_name
        for role, name in [*flags.items(), *(("body", n) for n in self._options.body_columns)]:
            if role != "outlet" and name != NO_COLUMN and not named_column(self._keys, name):
                self._doubts = [f"there is no column {name} for --{role}-column"]
        body = self._body()
        unnamed = [each for each in self._spare if each is not body and not role_of(each.key)]
        dates = () if "date" in flags else self._date(unnamed)
        found: dict[str, str | None] = {}
        if body and not self._stands_in(body):
            found["body"] = body.key
        if body and not (by_name.title or "title" in flags):
            lines = sorted((c for c in unnamed if c.is_title_of(body)), key=lambda c: -c.chinese)
            if titles := self._only("title", _distinct(lines)):
                found["title"] = titles[0].key
        if self._doubts:
            raise UnreadableFileError(self._with_columns("; ".join(self._doubts)))
        links = [c.key for c in unnamed if c.is_varied and c.mostly(_ARTICLE_LINK.match)]
        if len(links) == 1 and not by_name.url:  # no file is refused over its links or outlets
            found["url"] = links[0]
        if not by_name.outlet or self._all[by_name.outlet].mostly(_NOT_AN_OUTLET.search):
            usual = keys_for("outlet", [c.key for c in self._spare]) if by_name.outlet else []
            sound = [key for key in usual if not self._all[key].mostly(_NOT_AN_OUTLET.search)]
            outlets = sound[:1] or [c.key for c in unnamed if c.mostly(_OUTLET.match)]
            if len(outlets) == 1 or by_name.outlet:
                found["outlet"] = outlets[0] if len(outlets) == 1 else None
        if dates:
            found["date"] = dates[-1]
        text = body.key if body else by_name.title or ""
        others = keys_in([fields for fields in self._records if fields.get(text)]) or self._keys
        nested = [each for each in self._spare if parent_of(each.key) and "body" not in flags]
        fuller = (each.key for each in nested if body and each.continues(body))
        parts = dates if len(dates) > 1 else ()
        return ColumnChoice(tuple(found.items()), others, parts, next(fuller, ""))

    def _body(self) -> _Column | None:
        title, body = (self._all.get(key or "") for key in self._by_name[1:3])
        held = [each for each in (body, *self._spare) if each and each.chinese >= _LABEL]
        if len(self._records) > 2 and any(each and each.is_varied for each in (*held, title)):
            held = [each for each in held if len(set(each.texts)) > 1]  # the others are notices
        if body in held:  # a crawler may keep the whole page as well
            held = [each for each in held if each is body or not each.mostly(_WHOLE_PAGE.match)]
        held.sort(key=lambda each: -each.chinese)
        if not self._options.body_column:
            body = next(iter(self._only("body", self._bodies(held))), body)
        elif not body or body.chinese >= _LABEL or self._options.body_columns[1:]:
            return body
        if not (body or title or self._doubts):
            problem = self._with_columns(f"no column has a usual name for the text; {_FLAG}")
            raise UnreadableFileError(problem) if held else NotNewsError(problem)
        if not (body or held):  # with no other text, even comments may be it
            held = [c for c in self._all.values() if c is not title and c.mostly(is_prose)]
        if held and held[0].chinese > _FAR_MORE * sum(c.chinese for c in (title, body) if c):
            self._doubts.append(f"most of the Chinese is in the column {held[0].key}; {_FLAG}")
        return body

    def _stands_in(self, body: _Column) -> bool:
        """A summary, where the sample has no other text, yields to any that later records have."""
        named = self._all.get(self._by_name.body or "")
        return role_of(body.key) == "summary" and bool(
            named and (named is body or not named.filled)
        )

    def _bodies(self, held: list[_Column]) -> list[_Column]:
        """Those that fit, of the columns that hold Chinese. A summary yields to any fuller text."""
        level = parent_of(self._by_name.body or "")
        keys = [each.key for each in held if parent_of(each.key) == level]
        usual, summaries = ([self._all[k] for k in keys_for(r, keys)] for r in ("body", "summary"))
        summary = max((each.chinese for each in summaries), default=0)
        usual = usual[:1] + [each for each in usual[1:] if is_usual_name(each.key)]
        texts = [each for each in usual if _FAR_MORE * each.chinese > summary]
        texts = texts or [each for each in held if each in summaries or each.mostly(is_prose)]
        if not texts and all(key.startswith("#") for key in self._keys):
            texts = held  # headlines, with no name above them
        if not texts or texts[0] in summaries:
            return texts[:1]
        return _distinct([each for each in texts if each not in summaries])

    def _date(self, unnamed: list[_Column]) -> tuple[str, ...]:
        """The first usual column, or set of parts, that mostly parses; or else the best."""
        usual = [k for k in keys_for("date", self._all) if not is_beside_the_article(k)]
        vague = [self._all[key] for key in usual if simplified(key) in _MAY_BE_ANOTHER_TIME]
        usual = [key for key in usual if self._all[key] not in vague]
        named = (filter(part.search, self._keys) for part in _DATE_PARTS)
        parts = tuple(filter(None, (min(keys, key=len, default="") for keys in named)))
        for keys in [*zip(usual), parts] if parts[1:] else zip(usual):
            if self._dated(keys) > len(self._records) / 2:
                return keys
        # A count or an id may parse as a date, and so may a link or a text.
        others = [c for c in unnamed if _NAMES_TIME.search(c.key) or c.mostly(_WRITTEN_DATE.match)]
        others = [each for each in others if not _ANOTHER_TIME.search(each.key)] + vague
        counts = {each: self._dated([each.key]) for each in others}
        most = max([*counts.values(), *(self._dated([key]) + 1 for key in usual), 1])
        best = [each for each in counts if counts[each] == most]
        rivals = [each for each in best[1:] if self._days([each.key]) != self._days([best[0].key])]
        return tuple(each.key for each in self._only("date", best[:1] + rivals))

    def _dated(self, keys: Sequence[str]) -> int:
        return sum(day is not None for day in self._days(keys))

    def _days(self, keys: Sequence[str]) -> list[int | None]:
        return [day_of(read_date(_joined(fields, keys))) for fields in self._records]

    def _only(self, role: str, fitting: list[_Column]) -> list[_Column]:
        if len(fitting) > 1:
            keys = " or ".join(each.key for each in fitting)
            how = "several are read in order" if role == "body" else f"{NO_COLUMN} for none"
            self._doubts.append(f"either {keys} may be the {role}: give --{role}-column ({how})")
        return fitting

    def _with_columns(self, problem: str) -> str:
        return f"{problem}. The columns are: {', '.join(map(str, islice(self._all.values(), 40)))}"
