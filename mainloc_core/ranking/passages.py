"""Choose what BERT reads of an article: its opening, and a snippet round the chief later names."""

import numpy as np

from mainloc_core.arrays import Flags, Ints, ranges, rank_within
from mainloc_core.ranking.features import Facts
from mainloc_core.tagging.reader import Passages
from mainloc_core.tagging.tagger import Tagger

_BEFORE, _AFTER = 12, 8  # a snippet's characters on each side of its name
_FADING = 500  # a name so far into the text counts half
_LONGEST_PASSAGE = 510


def passages_of(facts: Facts, reader: Tagger, wanted: Flags) -> Passages:
    """Of the wanted articles. A boundary follows the title, and stands for any text left out."""
    mentions, text, opening = facts.mentions, facts.mentions.text, reader.config.longest_piece
    (title_starts, body_starts), (title_ends, body_ends) = (
        bounds.reshape(-1, 2).T for bounds in text.field_bounds
    )
    title_lengths = np.minimum(title_ends - title_starts, opening - 1)
    opening_ends = np.minimum(body_starts + opening - 1 - title_lengths, body_ends)

    chosen = _chief_later_mentions(facts, opening_ends, reader.config.snippets)
    owners = mentions.articles[chosen]
    ends = np.minimum(mentions.hits.ends[chosen] + _AFTER, body_ends[owners])
    reached = np.maximum(opening_ends[owners], np.r_[0, ends][:-1])
    starts = np.maximum(mentions.hits.starts[chosen] - _BEFORE, reached)

    boundary, every = len(text.codes) - 1, np.arange(len(wanted))
    stretches: list[tuple] = [  # each one's article, place in the passage, start and length
        (every, 0, title_starts, title_lengths),
        (every, 1, boundary, 1),
        (every, 2, body_starts, opening_ends - body_starts),
        (owners, 3 + 2 * chosen, boundary, starts > reached),
        (owners, 4 + 2 * chosen, starts, ends - starts),
    ]
    table = np.hstack([np.broadcast_arrays(*each) for each in stretches])
    articles, _, starts, counts = table[:, np.lexsort(table[1::-1])]
    counts *= wanted[articles]
    positions, articles = ranges(starts, counts), np.repeat(articles, counts)
    columns = rank_within(articles)
    positions, articles, columns = (
        each[columns < _LONGEST_PASSAGE] for each in (positions, articles, columns)
    )

    column_at = np.full(len(text.codes), -1, dtype=np.int16)
    column_at[positions] = columns
    hits = mentions.hits.take(wanted[mentions.articles])
    edges = column_at[np.stack([hits.starts, hits.ends - 1], axis=1)]
    edges[edges.min(axis=1) < 0] = -1
    lengths, mention_counts = (
        np.bincount(each, minlength=len(wanted))[wanted] for each in (articles, mentions.articles)
    )
    return Passages(reader.ids_at(text, positions).astype(np.int32), lengths, edges, mention_counts)


def _chief_later_mentions(facts: Facts, opening_ends: Ints, count: int) -> Ints:
    """The first mentions of the names that come after the opening, and likely matter most."""
    mentions, readings = facts.mentions, facts.readings
    is_first = readings.name_groups[1] == np.arange(len(mentions))
    later = np.flatnonzero(is_first & (mentions.hits.ends > opening_ends[mentions.articles]))
    weights = readings.repeats * facts.usage.trust[mentions.hits.names]
    weights /= _FADING + mentions.offsets
    later = later[np.lexsort((-weights[later], mentions.articles[later]))]
    return np.sort(later[rank_within(mentions.articles[later]) < count])
