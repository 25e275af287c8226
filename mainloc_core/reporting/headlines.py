"""The articles that a page shows, column by column."""

import re
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from mainloc_core.analysis.rows import ChosenRows
from mainloc_core.output.output import Output
from mainloc_core.text.markup import plain_text

KeptText = tuple[str, str | None]  # the name of a kept column, and how its value opens
_TEXTS = ("id", "title", "outlet", "evidence", "runner_up", "excerpt")
_OTHERS = ("url", "published", "confidence", "runner_up_confidence", "story", "corrected")
_SOURCE = ("source_file", "source_row")
_LONGEST_TEXT, _LONGEST_KEPT, _LEAST_CHINESE = 140, 2_000, 5
_CHINESE = re.compile("[\u3400-\u9fff]+")
_LINK = re.compile(r"https?://[^\s/].{,2000}", re.IGNORECASE)
# A folder of format 1 has no stories. There, articles with one title are taken as one.
STORY_SQL = "hash(coalesce(story, nullif(trim(title), ''), id))"


def stored_columns(output: Output) -> list[str]:
    """Those that a headline is made of. A folder has excerpts only if they were asked for."""
    return [name for name in (*_TEXTS, *_OTHERS, *_SOURCE) if name in output.schema.names]


def headline_columns(rows: pa.Table, chosen: ChosenRows) -> dict[str, list]:
    """Rows of `stored_columns`, `number` and `place`, as the page reads them."""
    # A page is passed on, so it names no more of a path than will tell one file from another.
    files = pc.replace_substring_regex(
        rows["source_file"], r"(?s)^.*[/\\]([^/\\]*[/\\][^/\\]*)$", r"\1"
    )
    distinct_files = pc.dictionary_encode(files.combine_chunks(), null_encoding="encode")
    titles = pc.if_else(_is_untitled(rows), rows["id"], rows["title"])
    columns = {
        "place": rows["place"],
        "source_row": rows["source_row"],
        "published": pc.strftime(pc.local_timestamp(rows["published"]), "%Y-%m-%d %H:%M"),
        "confidence": pc.round(rows["confidence"], 4),
        "runner_up_confidence": pc.round(rows["runner_up_confidence"], 2),
        "story": pc.rank(pc.coalesce(rows["story"], titles), tiebreaker="dense"),
        "corrected": rows["corrected"].cast(pa.int8()),
        "source_file": distinct_files.indices,
    }
    texts = [name for name in _TEXTS if name in rows.column_names]
    addresses = pc.coalesce(rows["url"], rows["id"])  # earlier releases kept one only as the id
    return {
        **{name: column.to_pylist() for name, column in columns.items()},
        **{name: list(map(_shortened, rows[name].to_pylist())) for name in texts},
        "url": list(map(_link, addresses.to_pylist())),
        "kept": _kept_texts(rows, chosen),
        "files": distinct_files.dictionary.to_pylist(),
    }


def _link(address: str | None) -> str | None:
    found = _LINK.fullmatch((address or "").strip())
    return found[0] if found else None


def _kept_texts(rows: pa.Table, chosen: ChosenRows) -> list[KeptText | None]:
    """Only for rows with no title. Kept columns may hold whole bodies, so they are read apart."""
    untitled = rows["number"].filter(_is_untitled(rows))
    found = {}
    if len(untitled) and chosen.output.kept:
        kept = chosen.rows_numbered(untitled, chosen.output.kept).to_pylist()
        found = dict(zip(untitled.to_pylist(), map(_likeliest_text, kept), strict=True))
    return [found.get(number) for number in rows["number"].to_pylist()]


def _likeliest_text(kept: Mapping[str, str | None]) -> KeptText | None:
    """The one with the most Chinese, which is seldom a link, a number or a person's name."""
    texts = {name: plain_text((text or "")[:_LONGEST_KEPT]) for name, text in kept.items()}
    chinese = {name: sum(map(len, _CHINESE.findall(text))) for name, text in texts.items()}
    name = max(chinese, key=chinese.__getitem__)
    return (name, _shortened(texts[name])) if chinese[name] >= _LEAST_CHINESE else None


def _is_untitled(rows: pa.Table) -> pa.ChunkedArray:
    titles = rows["title"]
    return pc.or_(pc.equal(titles, ""), pc.utf8_is_space(titles)).fill_null(True)


def _shortened(text: str | None) -> str | None:
    text = (text or "").strip()
    return text[:_LONGEST_TEXT] + "…" if len(text) > _LONGEST_TEXT else text or None
