"""Candidate answers, the mentions behind each, and Tong et al.'s three features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mainloc_core.arrays import Flags, Floats, Ints, group_max
from mainloc_core.ranking.mentions import Mentions

FEATURES = ("frequency", "length", "position")
LONGEST_SHORT_TEXT = 140
_TITLE, _PROMINENT, _MIDDLE = 5.0, 3.0, 1.0


@dataclass(frozen=True)
class Candidates:
    """In order of article; every article has one at least.

    A link ties a candidate to a mention that supports it. Links are in order of candidate,
    then of mention.
    """

    mentions: Mentions
    articles: Ints
    places: Ints
    link_candidates: Ints
    link_mentions: Ints

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def distinct_links(self) -> Flags:
        """吉林 supports its province as the province and as the city, but counts once."""
        steps = np.diff(self.link_candidates, prepend=-1) | np.diff(self.link_mentions, prepend=-1)
        return steps != 0

    @cached_property
    def features(self) -> Floats:
        """[candidate, 3], in the order of FEATURES."""
        count = np.bincount(self.link_candidates, self.distinct_links, len(self))
        length = self._largest(self.mentions.lengths.astype(np.float64))
        importance = self._largest(zone_importance(self.mentions))
        position = ahp_weights(importance, self.articles)
        return np.stack([count / (count + 1), length / (length + 1), position], axis=1)

    def _largest(self, by_mention: Floats) -> Floats:
        return group_max(self.link_candidates, by_mention[self.link_mentions], len(self))


def zone_importance(mentions: Mentions) -> Floats:
    """A title counts most, then an opening or a close. A short post's opening is its title."""
    short = mentions.part_lengths <= LONGEST_SHORT_TEXT
    edge = np.where(short, 0.3, 0.15)
    opens, closes = mentions.progress < edge, mentions.progress >= 1 - edge
    top = mentions.in_title | (short & opens)
    return np.where(top, _TITLE, np.where(opens | closes, _PROMINENT, _MIDDLE))


def ahp_weights(importance: Floats, articles: Ints) -> Floats:
    """The principal eigenvector of each article's matrix O_i / O_j, which is O over its sum."""
    return importance / np.maximum(np.bincount(articles, importance), 1)[articles]
