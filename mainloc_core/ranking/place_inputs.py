"""What the place network sees of a batch: its articles, mentions, readings and candidates."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mainloc_core.arrays import Ints, offsets_of, ranges
from mainloc_core.gazetteer.places import Level, load_places
from mainloc_core.ranking import features
from mainloc_core.ranking.features import Facts, columns
from mainloc_core.ranking.mentions import HEADING
from mainloc_core.ranking.shape import RankerShape
from mainloc_core.text.articles import ArticleText
from mainloc_core.text.folding import pair_numbers

LEAD_CHARACTERS = 300
# Places whose news behaves unlike that of others at their level.
SPECIAL_PLACES = (
    *("北京市", "上海市", "天津市", "重庆市"),
    *("香港特别行政区", "澳门特别行政区", "台湾省"),
)
PLACE_TYPES = len(Level) + 2 * len(SPECIAL_PLACES)
_PROVINCE_CODES, _LETTERS = 100, 26
REGIONS = _PROVINCE_CODES + _LETTERS**2


class Groups(NamedTuple):
    """Rows to pool, group after group, as `embedding_bag` takes them."""

    rows: Tensor
    offsets: Tensor

    @classmethod
    def of(cls, rows: Ints, counts: Ints) -> "Groups":
        offsets = offsets_of(counts)[:-1].astype(rows.dtype, copy=False)
        return cls(torch.from_numpy(rows), torch.from_numpy(offsets))


class PlaceInputs(NamedTuple):
    pairs: Groups  # of characters, hashed: each article's heading, then its lead
    article_numbers: Tensor  # [article, feature]
    mention_numbers: Tensor  # [mention, feature]
    mention_readings: Groups
    reading_numbers: Tensor  # [reading, feature]
    reading_mentions: Tensor
    reading_kinds: Tensor
    reading_types: Tensor
    reading_counts: Tensor  # [reading, 1]: how many mentions it stands for
    candidate_numbers: Tensor  # [candidate, feature]
    candidate_types: Tensor
    candidate_regions: Tensor
    candidate_articles: Tensor
    candidate_readings: Groups  # a row for each link
    link_is_direct: Tensor
    parents: Tensor  # [candidate]: nowhere is the root of each article's tree, and its own parent
    children: Groups
    roots: Tensor  # [article]


def place_inputs(facts: Facts, shape: RankerShape) -> PlaceInputs:
    readings, candidates, names = facts.readings, facts.candidates, shape.features
    below, parents, tensor = facts.below_root, facts.parents, torch.from_numpy
    children = np.sort(parents[below] * len(candidates) + below) % len(candidates)
    return PlaceInputs(
        pairs=_pairs(facts.mentions.text, shape.pair_buckets),
        article_numbers=tensor(columns(features.ARTICLE, names.article, facts)),
        mention_numbers=tensor(columns(features.MENTION, names.mention, facts)),
        mention_readings=Groups.of(np.arange(len(readings.places)), readings.counts),
        reading_numbers=tensor(columns(features.READING, names.reading, facts)),
        reading_mentions=tensor(readings.owners),
        reading_kinds=tensor(readings.lexicon.kinds[readings.entries]),
        reading_types=tensor(_place_types()[readings.places]),
        reading_counts=tensor(facts.mentions.counts[readings.owners, None]).float(),
        candidate_numbers=tensor(columns(features.CANDIDATE, names.candidate, facts)),
        candidate_types=tensor(_place_types()[candidates.places]),
        candidate_regions=tensor(_regions()[candidates.places]),
        candidate_articles=tensor(candidates.articles),
        candidate_readings=Groups.of(readings.link_readings, facts.link_counts),
        link_is_direct=tensor(candidates.links.steps == 0).float(),
        parents=tensor(parents),
        children=Groups.of(children, facts.child_counts),
        roots=tensor(np.flatnonzero(parents == np.arange(len(parents)))),
    )


@cache
def _place_types() -> Ints:
    gazetteer = load_places()
    types = gazetteer.level.copy()
    for index, path in enumerate(SPECIAL_PLACES):
        inside = gazetteer.top == gazetteer.number[path]
        types[inside] = len(Level) + 2 * index + gazetteer.depth[inside]
    return types


@cache
def _regions() -> Ints:
    """A number for each place's province or country that no change of the gazetteer can shift."""
    return np.array(
        [
            _PROVINCE_CODES + _LETTERS * (ord(p.label[2]) - ord("A")) + ord(p.label[3]) - ord("A")
            if p.level == Level.COUNTRY
            else int(p.code[:2] or p.level)
            for p in load_places().all
        ]
    )


def _pairs(text: ArticleText, buckets: int) -> Groups:
    """A text's last pair ends with its boundary."""
    counts = np.minimum(text.ends - text.starts, LEAD_CHARACTERS if buckets > 1 else 0)
    if text.glues_titles:
        counts[::2] = np.minimum(counts[1::2], HEADING)
    positions = ranges(text.starts, counts)
    firsts, seconds = text.codes.take(positions), text.codes[1:].take(positions)
    return Groups.of(pair_numbers(firsts, seconds, buckets), counts)
