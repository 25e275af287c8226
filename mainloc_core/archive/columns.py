"""Which columns hold an article, judged by their values as well as their names.

The rule behind it all: if the columns that are read hold little of the Chinese text, the choice
is wrong.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

import msgspec

from mainloc_core.archive.cells import any_text, article_text, cell_text, unwrapped
from mainloc_core.archive.chinese import chinese_in, is_prose
from mainloc_core.archive.column_names import (
    QUALIFIED_RANK,
    Columns,
    choose_columns,
    is_beside_the_article,
    is_position,
    keys_for,
    named_column,
    parent_of,
    role_and_rank,
    role_of,
)
from mainloc_core.archive.dates import read_date
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import BadArticleError, Fields, NotNewsError
from mainloc_core.errors import UnreadableFileError

__all__ = [
    "SAMPLE_RECORDS",
    "ColumnChoice",
    "check_columns",
    "choose_columns",
    "named_column",
    "text_of_record",
]

SAMPLE_RECORDS = 200
_LABEL, _SENTENCE = 5, 10  # Chinese characters: a category is shorter, and an article longer
_TEASER = 100  # Chinese characters at most
_LITTLE = 0.1  # of another column's Chinese
_CLEAR_LEAD = 3  # times the Chinese of the next column
_FLAG = "name the text with --body-column, by name or by position from 1"
# What else `source` holds: a number, a data file, or the device that a post was sent from.
_NOT_AN_OUTLET = re.compile(
    r"^[\d.\s-]+$|^[\[{<]|\.(jpe?g|png|gif|mp4|csv|jsonl?|txt|xlsx?)$|^微博\s*(weibo|网页|视频)"
    r"|iphone|ipad|android|harmony|huawei|oppo|vivo|redmi|荣耀|小米|浏览器",
    re.I,
)
_MOST_KEY_SETS = 1000


class ColumnChoice(msgspec.Struct, frozen=True, array_like=True):
    """What a file's first records have shown, beyond the names of its columns.

    `shunned` keys do not hold what their names say. `others` stood beside the text, so they are
    something else.
    """

    body: str | None = None
    shunned: tuple[str, ...] = ()
    others: tuple[str, ...] = ()

    @classmethod
    def of(cls, sample: Sequence[Fields], options: ReadOptions) -> "ColumnChoice":
        """Raises UnreadableFileError, with the flag that settles it, if the choice is in doubt."""
        return _Sample(sample, options).choice()

    def columns(self, keys: tuple[str, ...], options: ReadOptions) -> Columns:
        return choose_columns(keys, options, self.body, self.shunned)

    def body_of(self, fields: Fields, columns: Columns, options: ReadOptions) -> Any:
        """For a record whose body has no Chinese: its text may be under another key."""
        if len(options.body_columns) > 1:
            keys = filter(None, (named_column(tuple(fields), n) for n in options.body_columns))
            return "\n".join(filter(None, (article_text(fields[key]) for key in keys)))
        body = fields.get(columns.body or "")
        if chinese_in(any_text(body)) or (options.body_column and columns.body):
            return body
        possible = _possible_bodies(tuple(fields), columns, self.others)
        texts = {key: any_text(fields[key]) for key in possible}
        elsewhere = {key: text for key, text in texts.items() if is_prose(text)}
        if not elsewhere and self.body and not columns.body:  # a short post under a new key
            elsewhere = {key: text for key, text in texts.items() if chinese_in(text) > _LABEL}
        if not elsewhere:
            return body
        usual = keys_for("body", elsewhere) + keys_for("summary", elsewhere)
        if options.body_column or (len(elsewhere) > 1 and not usual):
            raise BadArticleError(f"text in another column: {' or '.join(elsewhere)}; {_FLAG}")
        return elsewhere[[*usual, *elsewhere][0]]


def check_columns(sample: Sequence[Fields], options: ReadOptions) -> Columns:
    """The columns of a table that starts with these records, unless they are in doubt."""
    return ColumnChoice.of(sample, options).columns(keys_in(sample), options)


def text_of_record(record: Mapping[Any, Any], options: ReadOptions) -> tuple[Any, Any, Any, Any]:
    """The title, body, outlet and date of a record that comes by itself."""
    fields = {str(key): value for key, value in record.items()}
    choice = ColumnChoice(shunned=_false_outlets([fields], tuple(fields)))
    columns = choice.columns(tuple(fields), options)
    if options.body_column and not columns.body:
        raise BadArticleError(
            f"there is no column {options.body_columns[0]}. The columns are: {', '.join(fields)}"
        )
    body = choice.body_of(fields, columns, options)
    title, outlet, date = (
        fields.get(k or "") for k in (columns.title, columns.outlet, columns.date)
    )
    return title, body, outlet, date


def keys_in(sample: Sequence[Fields]) -> tuple[str, ...]:
    return tuple({key: None for fields in sample for key in fields})


class _Sample:
    def __init__(self, records: Sequence[Fields], options: ReadOptions) -> None:
        self._records, self._options, self._keys = records, options, keys_in(records)
        self._shunned = _false_outlets(records, self._keys)
        self._by_name = choose_columns(self._keys, options, None, self._shunned)
        self._amounts: dict[str | None, float] = {None: 0}

    def choice(self) -> ColumnChoice:
        for role, name in self._options.named_columns.items():
            if role != "outlet" and not getattr(self._by_name, role):
                raise self._doubt(f"there is no column {name} for --{role}-column")
        for name in self._options.body_columns:
            if not named_column(self._keys, name):
                raise self._doubt(f"there is no column {name} for --body-column")
        body = self._named_body() if self._options.body_column else self._found_body()
        text = body or self._by_name.title or ""
        others = keys_in([fields for fields in self._records if fields.get(text)])
        notices = () if others else tuple(filter(self._is_constant, self._prose))
        return ColumnChoice(body, self._shunned, others or notices)

    def _named_body(self) -> str | None:
        body = self._by_name.body
        is_slight = (
            len(self._options.body_columns) == 1 and self._amount(body) < _LABEL and self._prose
        )
        if is_slight and self._amount(body) < _LITTLE * self._amount(self._prose[0]):
            raise self._doubt(
                f"the column {body} holds hardly any Chinese, and {self._prose[0]} does; {_FLAG}"
            )
        return body

    def _found_body(self) -> str | None:
        body = self._usual_body() or self._prose_body() or self._by_name.body
        held = self._amount(body) + self._amount(self._by_name.title)
        if held >= _SENTENCE:
            self._check_not_a_teaser(body, held)
            return body
        fullest = max(self._candidates, key=self._amount, default=None)
        if not (body or self._by_name.title):
            if len(self._keys) == 1 and self._amount(fullest) >= _SENTENCE:
                return fullest  # headlines, with no name above them
            problem = self._doubt(f"no column has a usual name for an article's text; {_FLAG}")
            raise problem if self._amount(fullest) >= _LABEL else NotNewsError(*problem.args)
        if self._amount(fullest) > max(_LABEL, held / _LITTLE):
            raise self._doubt(f"most of the Chinese is in the column {fullest}; {_FLAG}")
        return body

    def _check_not_a_teaser(self, body: str | None, held: float) -> None:
        """A few words, or the same words in every record, may stand where the text should."""
        if not body or held > _TEASER:
            return
        fullest = next((key for key in self._prose if key != body), None)
        if fullest and self._differ(body, fullest) and not self._is_constant(fullest):
            is_filler = self._is_constant(body) and self._amount(fullest) > self._amount(body)
            if is_filler or held < _LITTLE * self._amount(fullest):
                raise self._doubt(f"most of the Chinese is in the column {fullest}; {_FLAG}")

    def _is_constant(self, key: str) -> bool:
        texts = self._texts(key)
        return len(texts) > 2 and len(set(texts)) == 1

    def _usual_body(self) -> str | None:
        """The best of the columns that are named like a body and hold a fair part of the text."""
        first = self._by_name.body or ""
        usual = [
            key
            for key in keys_for("body", self._keys)
            if key == first or (parent_of(key) == parent_of(first) and key in self._candidates)
        ]
        if len(usual) == 1 and self._amount(usual[0]) >= _SENTENCE:
            return usual[0]
        most = max(map(self._amount, usual), default=0)
        if most < _SENTENCE and self._prose:
            most = max(most, self._amount(self._prose[0]))
        usual = [key for key in usual if self._amount(key) > _LITTLE * most]
        for rival in usual[1:]:
            is_as_usual = role_and_rank(rival)[1] < QUALIFIED_RANK
            if is_as_usual and self._differ(usual[0], rival):
                raise self._doubt(f"either {usual[0]} or {rival} may be the text; {_FLAG}")
        return next(iter(usual), None)

    def _prose_body(self) -> str | None:
        """The one column of sentences, whatever its name."""
        if not self._prose:
            return None
        best, *rest = self._prose
        title = self._by_name.title
        is_notice = title and self._is_constant(best) and not self._is_constant(title)
        if is_notice and self._by_name.body and not rest:
            return None
        rivals = [key for key in rest if self._amount(key) * _CLEAR_LEAD > self._amount(best)]
        summaries = keys_for("summary", [best, *rivals])
        rivals = [key for key in rivals if self._differ(best, key)]
        if rivals and not summaries:
            raise self._doubt(f"either {best} or {rivals[0]} may be the text; {_FLAG}")
        if all(map(is_position, self._keys)) and any(
            map(self._says_more, set(self._keys) - {best})
        ):
            raise self._doubt(
                f"it has no header; give --body-column {best.lstrip('#')} if that is the text, "
                "and --title-column and --date-column if it has those"
            )
        return summaries[0] if rivals else best

    @cached_property
    def _candidates(self) -> list[str]:
        """The keys that might be the body. Comments might, if the records hold nothing else."""
        by_name = self._by_name
        holders = {parent_of(key) for key in self._keys}
        keys = [key for key in self._keys if key not in (by_name.title, by_name.id, *holders)]
        has_text = by_name.title or by_name.body
        return [key for key in keys if not (has_text and is_beside_the_article(key))]

    @cached_property
    def _prose(self) -> list[str]:
        """The candidates that hold sentences, the fullest first."""

        def holds_prose(key: str) -> bool:
            texts = list(filter(None, self._texts(key)))
            return 2 * sum(map(is_prose, texts)) > len(texts) and self._amount(key) >= _LABEL

        return sorted(filter(holds_prose, self._candidates), key=self._amount, reverse=True)

    def _texts(self, key: str) -> list[str]:
        return [any_text(fields[key]) for fields in self._records if key in fields]

    def _amount(self, key: str | None) -> float:
        """Chinese characters in the average record that has the key."""
        if key and key not in self._amounts:
            texts = self._texts(key)
            self._amounts[key] = sum(map(chinese_in, texts)) / len(texts)
        return self._amounts[key or None]

    def _differ(self, one: str, other: str) -> bool:
        """Whether some record has both, and not as the same words with and without markup."""
        pairs = (
            [
                re.sub(r"<[^<>]*>|[^\u4e00-\u9fff]", "", any_text(fields.get(k)))
                for k in (one, other)
            ]
            for fields in self._records
        )
        return any(a and b and a[:_SENTENCE] not in b and b[:_SENTENCE] not in a for a, b in pairs)

    def _says_more(self, key: str) -> bool:
        """Whether a column without a name might be a title or a date."""
        first = self._texts(key)[0]
        return self._amount(key) >= _LABEL or (len(first) > 5 and read_date(first) is not None)

    def _doubt(self, problem: str) -> UnreadableFileError:
        listed = ", ".join(f"{key} ({self._glimpse(key)})" for key in self._keys[:40])
        return UnreadableFileError(f"{problem}. The columns are: {listed}")

    def _glimpse(self, key: str) -> str:
        """Only of Chinese: a message is kept, and other columns may hold private details."""
        text = " ".join(self._texts(key)[0].split())
        if is_prose(text) or role_of(key) in ("title", "body"):
            return repr(text[:12] + "…" * (len(text) > 12))
        return f"{len(text)} characters" if text else "empty"


@lru_cache(maxsize=_MOST_KEY_SETS)
def _possible_bodies(keys: tuple[str, ...], columns: Columns, others: tuple[str, ...]) -> list[str]:
    holders = {parent_of(key) for key in keys}
    return [
        key
        for key in keys
        if key not in (*columns[:-1], *holders)
        and (key not in others or role_of(key) in ("body", "summary"))
        and not is_beside_the_article(key)
    ]


def _false_outlets(sample: Sequence[Fields], keys: tuple[str, ...]) -> tuple[str, ...]:
    """The keys that are named like an outlet and mostly hold something else."""

    def is_false(key: str) -> bool:
        texts = [text for fields in sample if (text := cell_text(unwrapped(fields.get(key))))]
        wrong = sum(is_prose(text) or bool(_NOT_AN_OUTLET.search(text[:200])) for text in texts)
        return 2 * wrong > len(texts)

    return tuple(key for key in keys if role_of(key) == "outlet" and is_false(key))
