"""The optional nested columns, `candidates` and `mentions`, which point into the text as given."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from mainloc_core import schema
from mainloc_core.arrays import Flags, Floats, Ints, owners, ranges
from mainloc_core.gazetteer.matching import Hits
from mainloc_core.gazetteer.names import CUE_KINDS
from mainloc_core.gazetteer.places import NOWHERE, load_places
from mainloc_core.ranking.answers import lists, rounded, spellings
from mainloc_core.ranking.ranked import Ranked
from mainloc_core.text.articles import ArticleText
from mainloc_core.text.markup import offset_map

_LEAST_CHANCE = 0.25  # a match is more often a place than the tagger, by itself, believes


def best_candidates(ranked: Ranked, given: Sequence[str], count: int) -> pa.Array:
    """`given` is each title and body before markup was removed."""
    candidates, found = ranked.candidates, ranked.candidates.mentions
    best = ranked.order[ranked.ranks < count]
    links, link_owners = ranked.links_of(best)
    distinct = candidates.distinct_links[links]
    linked, link_owners = candidates.links.mentions[links[distinct]], link_owners[distinct]

    hits, stand_ins = found.in_full()
    by_stand_in = np.argsort(stand_ins, kind="stable")
    counts = found.counts[linked]
    members = by_stand_in[ranges(np.searchsorted(stand_ins[by_stand_in], linked), counts)]
    member_owners = link_owners[owners(counts)]
    members = members[np.lexsort((members, member_owners))]
    spans = pa.StructArray.from_arrays(_span_columns(found.text, hits, given), type=schema.MENTION)
    columns = [
        _paths(candidates.places[best]),
        rounded(ranked.probabilities[ranked.ranks < count]),
        *rounded(candidates.features[best].T),
        lists(np.bincount(member_owners, minlength=len(best)), spans.take(members)),
    ]
    rows = pa.StructArray.from_arrays(columns, type=schema.CANDIDATE)
    return lists(np.bincount(candidates.articles[best]), rows)


def place_mentions(
    ranked: Ranked, given: Sequence[str], place_chances: Callable[[ArticleText, Hits], Floats]
) -> pa.Array:
    """Each name once, under its likeliest reading, unless it is unlikely to be a place."""
    found = ranked.candidates.mentions
    hits, stand_ins = found.in_full()
    places, kinds, shares, backing = (values[stand_ins] for values in _likeliest_readings(ranked))
    # A name that the article's own answer rests on is a place, whatever it looks like.
    is_place = 1 - (1 - place_chances(found.text, hits)) * (1 - backing)
    listed = (is_place >= _LEAST_CHANCE) & (places != NOWHERE) & ~np.isin(kinds, CUE_KINDS)
    kept = np.flatnonzero(listed)
    kept = kept[_without_overlaps(hits.take(kept), is_place[kept])]
    columns = [
        *_span_columns(found.text, hits.take(kept), given),
        _paths(places[kept].astype(np.int64)),
        rounded((is_place * shares)[kept].astype(float)),
    ]
    rows = pa.StructArray.from_arrays(columns, type=schema.MENTIONS.type.value_type)
    return lists(np.bincount(found.articles[stand_ins[kept]], minlength=found.article_count), rows)


def _likeliest_readings(ranked: Ranked) -> tuple[Ints, Ints, Floats, Floats]:
    """[mention]: its place, kind, that reading's share, and how far the answer backs it."""
    candidates, links = ranked.candidates, ranked.candidates.links
    direct = np.flatnonzero(links.steps == 0)
    places, mentions = candidates.places[links.candidates[direct]], links.mentions[direct]
    articles = candidates.mentions.articles[mentions]
    lineages = load_places().lineage[candidates.places[ranked.winners]][articles]
    backing = (lineages == places[:, None]).any(axis=1) * ranked.confidence[articles]
    shares = ranked.scores.shares[direct]
    shares = shares + (1 - shares) * backing
    order = np.lexsort((-ranked.scores.shares[direct], -shares, mentions))
    best = order[np.diff(mentions[order], prepend=-1) > 0]
    return places[best], links.kinds[direct[best]], shares[best], backing[best]


def _without_overlaps(hits: Hits, chances: Floats) -> Flags:
    """Of two that overlap, the likelier stays."""
    kept = np.ones(len(chances), dtype=bool)
    for first in np.flatnonzero(hits.starts[1:] < hits.ends[:-1]).tolist():
        if kept[first]:
            kept[first + (chances[first] >= chances[first + 1])] = False
    return kept


def _span_columns(text: ArticleText, hits: Hits, given: Sequence[str]) -> list[pa.Array | Ints]:
    """The text, field, start and end of some hits, which are in order."""
    starts, ends = text.to_spaced(hits.starts), text.to_spaced(hits.ends - 1) + 1
    fields = text.spaced.part_at(starts)
    spans = (np.stack([starts, ends], axis=1) - text.spaced.starts[fields, None]).astype(np.int32)
    shortened = np.fromiter(map(len, given), np.int64) != text.spaced.ends - text.spaced.starts
    for field in np.flatnonzero(shortened).tolist():
        original = offset_map(given[field])
        for hit in range(*np.searchsorted(fields, [field, field + 1])):
            spans[hit] = original(*spans[hit].tolist())
    names = pa.array(["title", "body"]).take(fields & 1)
    return [pa.array(spellings(text, hits), pa.string()), names, *spans.T]


def _paths(places: Ints) -> pa.Array:
    return load_places().table["path"].take(places).combine_chunks()
