"""The optional column `excerpt`: the sentence that most supports each answer."""

import re

import numpy as np
import pyarrow as pa

from mainloc_core.ranking.ranked import Ranked

LONGEST_EXCERPT = 120
_SENTENCE = re.compile(r"[^。！？!?\n]+[。！？!?”’」]*")
_TITLE_WEIGHT = 0.2  # a row shows its title anyway


def excerpts(ranked: Ranked) -> pa.Array:
    """Null where no name supports the answer."""
    mentions = ranked.candidates.mentions
    text = mentions.text
    links, articles = ranked.links_of(ranked.winners)
    hits = mentions.hits.take(ranked.candidates.links.mentions[links])
    starts, ends = text.to_spaced(hits.starts), text.to_spaced(hits.ends - 1) + 1
    fields = text.spaced.part_at(starts)
    strengths = ranked.scores.strengths[links] * np.where(fields % 2, 1, _TITLE_WEIGHT)
    order = np.lexsort((-strengths, articles))
    strongest = order[np.diff(articles[order], prepend=-1) > 0]

    found: list[str | None] = [None] * len(ranked.winners)
    for n in strongest.tolist():
        found[articles[n]] = _sentence_round(text.original, starts[n], ends[n])
    return pa.array(found, pa.string())


def _sentence_round(text: str, start: int, end: int) -> str:
    """A long sentence is cut to the part round the name. A line break ends each field."""
    left, right = max(start - LONGEST_EXCERPT, 0), end + LONGEST_EXCERPT
    sentences = [each.span() for each in _SENTENCE.finditer(text, left, right)]
    first = max(opening for opening, _ in sentences if opening <= start)
    last = min(close for _, close in sentences if close >= end)
    first = max(first, min(start - LONGEST_EXCERPT // 3, last - LONGEST_EXCERPT))
    return text[first:last][:LONGEST_EXCERPT].strip()
