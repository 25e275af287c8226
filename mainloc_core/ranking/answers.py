"""Spell ranked candidates as the output's answer columns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mainloc_core import schema
from mainloc_core.arrays import Flags, Floats, Ints, group_max, offsets_of, rank_within
from mainloc_core.gazetteer.matching import Hits
from mainloc_core.gazetteer.names import FORMER, OFFICIAL
from mainloc_core.gazetteer.places import Level, load_places
from mainloc_core.gazetteer.points import SPOT_KINDS, Spot, spot_named
from mainloc_core.ranking.candidates import FEATURES
from mainloc_core.ranking.ranked import Ranked
from mainloc_core.ranking.subjects import other_subjects
from mainloc_core.text.articles import ArticleText
from mainloc_core.text.folding import spell

_EVIDENCE_NAMES = 3
_LONGEST_EVIDENCE_NAME = 30
# Against the strongest name: one that gave less is no evidence, or only a spot named in passing.
_WEAKEST_EVIDENCE, _WEAKEST_LOCALITY = 0.02, 0.2


class _Names(NamedTuple):
    """The distinct names that support each winner, by article and the strongest first."""

    articles: Ints
    hits: Hits  # the first of each
    kinds: Ints
    steps: Ints
    shares: Floats  # its strength over that of the article's strongest

    def folded(self, text: ArticleText, wanted: Flags) -> Iterator[tuple[int, str]]:
        """The article and the folded spelling of each wanted name."""
        columns = (self.articles[wanted], self.hits.starts[wanted], self.hits.ends[wanted])
        for article, start, end in zip(*(column.tolist() for column in columns), strict=True):
            yield article, spell(text.codes[start:end])


def answer_table(
    ranked: Ranked, outlets: Sequence[str | None], aliases: Mapping[str, Spot]
) -> pa.Table:
    """One row for each article."""
    candidates, winners, table = ranked.candidates, ranked.winners, load_places().table
    second = ranked.ranks == 1
    runner_up, chance = np.full(len(winners), -1), np.zeros(len(winners))
    contested = candidates.articles[ranked.order[second]]
    runner_up[contested] = candidates.places[ranked.order[second]]
    chance[contested] = ranked.probabilities[second]
    answers, text, names = candidates.places[winners], candidates.mentions.text, _names(ranked)
    places, others = table.take(answers), other_subjects(ranked)
    columns = {
        **dict(zip(places.column_names, places.columns, strict=True)),
        **_locality(_spots(names, text, answers, aliases), places),
        "confidence": rounded(ranked.confidence),
        **dict(zip(FEATURES, rounded(candidates.features[winners].T), strict=True)),
        "evidence": _evidence(names, text, answers, outlets),
        "runner_up": table["path"].take(pa.array(runner_up, mask=runner_up < 0)),
        "runner_up_confidence": pa.array(rounded(chance), mask=runner_up < 0),
        "also": _also(candidates.articles[others], candidates.places[others], len(winners)),
        "former_name": _former_names(names, text, len(winners)),
    }
    return pa.Table.from_pydict(columns, schema=schema.ANSWER)


def _names(ranked: Ranked) -> _Names:
    links, hits = ranked.candidates.links, ranked.candidates.mentions.hits
    chosen, articles = ranked.links_of(ranked.winners)
    keys = articles * (hits.names.max(initial=0) + 1) + hits.names[links.mentions[chosen]]
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    strengths = np.bincount(groups, ranked.scores.strengths[chosen]).astype(float)
    order = np.lexsort((firsts, -strengths, articles[firsts]))
    articles, chosen, strengths = articles[firsts[order]], chosen[firsts[order]], strengths[order]
    shares = (strengths + 1e-9) / (
        group_max(articles, strengths, len(ranked.winners))[articles] + 1e-9
    )
    found = hits.take(links.mentions[chosen])
    return _Names(articles, found, links.kinds[chosen], links.steps[chosen], shares)


def _evidence(
    names: _Names, text: ArticleText, answers: Ints, outlets: Sequence[str | None]
) -> pa.Array:
    """The names that gave each winner most, as first written. With none, the outlet gave it."""
    shown = (rank_within(names.articles) < _EVIDENCE_NAMES) & (names.shares >= _WEAKEST_EVIDENCE)
    written = pa.array(
        ["".join(name.split()) for name in spellings(text, names.hits.take(shown))], pa.string()
    )
    counts = np.bincount(names.articles[shown], minlength=len(answers))
    joined = pc.binary_join(
        lists(counts, pc.utf8_slice_codeunits(written, 0, _LONGEST_EVIDENCE_NAME)), "、"
    )
    unnamed = (counts == 0) & (load_places().level[answers] >= Level.PROVINCE)
    if not unnamed.any():
        return joined
    by_outlet = [
        (outlets[n] or "")[:_LONGEST_EVIDENCE_NAME] for n in np.flatnonzero(unnamed).tolist()
    ]
    return pc.replace_with_mask(joined, pa.array(unnamed), pa.array(by_outlet, pa.string()))


def _spots(
    names: _Names, text: ArticleText, answers: Ints, aliases: Mapping[str, Spot]
) -> dict[int, Spot]:
    """By article, the user's alias that gave most, or else the spot that did."""
    # A story of a whole province has no spot in any one of its cities. A municipality is a city.
    is_local = load_places().table["city"].is_valid().to_numpy()[answers]
    near = (names.steps == 0) | is_local[names.articles]
    spots: dict[int, Spot] = {}
    if aliases:
        for article, name in names.folded(text, near & (names.kinds == OFFICIAL)):
            if name in aliases and load_places().holds(answers[article], aliases[name].place):
                spots.setdefault(article, aliases[name])
    strong = np.isin(names.kinds, list(SPOT_KINDS)) & (names.shares >= _WEAKEST_LOCALITY)
    for article, name in names.folded(text, near & strong):
        if article not in spots and (spot := spot_named(name, int(answers[article]))):
            spots[article] = spot
    return spots


def _locality(spots: dict[int, Spot], places: pa.Table) -> dict[str, pa.Array]:
    points = np.stack([places[name].to_numpy() for name in ("latitude", "longitude")], axis=1)
    localities: list[str | None] = [None] * len(places)
    levels = places["point_level"].to_pylist()
    for article, spot in spots.items():
        localities[article] = spot.name
        if spot.point:
            points[article], levels[article] = spot.point, "locality"
    latitudes, longitudes = (pa.array(column, from_pandas=True) for column in points.T)
    return {
        "locality": pa.array(localities, pa.string()),
        "latitude": latitudes,
        "longitude": longitudes,
        "point_level": pa.array(levels, pa.string()),
    }


def _former_names(names: _Names, text: ArticleText, count: int) -> pa.Array:
    former: list[str | None] = [None] * count
    wanted = (names.kinds == FORMER) & (names.steps == 0) & (names.shares >= _WEAKEST_LOCALITY)
    for article, name in names.folded(text, wanted):
        former[article] = former[article] or name
    return pa.array(former, pa.string())


def _also(articles: Ints, places: Ints, count: int) -> pa.Array:
    counts = np.bincount(articles, minlength=count)
    paths = load_places().table["path"].take(places).combine_chunks()
    return pc.if_else(counts > 0, pc.binary_join(lists(counts, paths), ";"), None)


def spellings(text: ArticleText, hits: Hits) -> list[str]:
    """As the article has them."""
    starts, lasts = (text.to_spaced(at).tolist() for at in (hits.starts, hits.ends - 1))
    return [text.original[start : last + 1] for start, last in zip(starts, lasts, strict=True)]


def lists(counts: Ints, values: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(offsets_of(counts).astype(np.int32), values)


def rounded(values: Floats) -> Floats:
    return values.round(4)
