"""From scores to each article's answers in order, with calibrated probabilities."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mainloc_core.arrays import Floats, Ints, owners, ranges, rank_within
from mainloc_core.gazetteer.places import load_places
from mainloc_core.ranking.candidates import Candidates, Scores

_SUREST = 1 - 1e-5


class Calibration(NamedTuple):
    """Platt scaling of the winner's softmax probability: for all articles, or for each."""

    slope: float | Floats = 1.0
    shift: float | Floats = 0.0

    def __call__(self, probabilities: Floats) -> Floats:
        return 1 / (1 + np.exp(-self.slope * log_odds(probabilities) - self.shift))


def log_odds(probabilities: Floats) -> Floats:
    clipped = np.clip(probabilities, 1 - _SUREST, _SUREST)
    return np.log(clipped / (1 - clipped))


def softmax_by_article(scores: Floats, articles: Ints) -> Floats:
    starts = np.flatnonzero(np.diff(articles, prepend=-1))
    odds = np.exp(scores - np.maximum.reduceat(scores, starts)[articles], dtype=np.float64)
    return odds / np.bincount(articles, odds)[articles]


def _best_first(scores: Floats, articles: Ints) -> Ints:
    """The order by article and then by falling score. One sort of whole numbers is quickest."""
    bits = scores.astype(np.float32).view(np.int32).astype(np.int64)
    as_integers = np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)  # in the order of the floats
    return np.argsort((articles << 32) - as_integers, kind="stable")


def _namesakes_share(candidates: Candidates, probabilities: Floats, winners: Ints) -> Floats:
    """For each article, the probability on other places that have its winning place's name."""
    groups, rivals = load_places().namesake_group, winners[candidates.articles]
    is_namesake = (groups[candidates.places] == groups[rivals]) & (candidates.places != rivals)
    return np.bincount(candidates.articles, probabilities * is_namesake).astype(float)


@dataclass(frozen=True)
class Ranked:
    """`order` lists candidates by article, best first, one for each place. `ranks` count from 0."""

    candidates: Candidates
    order: Ints
    ranks: Ints
    probabilities: Floats
    scores: Scores

    @classmethod
    def of(cls, candidates: Candidates, scores: Scores, calibration: Calibration) -> "Ranked":
        raw = softmax_by_article(scores.main, candidates.articles)
        order = _best_first(scores.main, candidates.articles)
        answers = (candidates.articles * (candidates.places.max() + 1) + candidates.places)[order]
        order = order[np.sort(np.unique(answers, return_index=True)[1])]
        articles = candidates.articles[order]
        ranks = rank_within(articles)
        best = np.minimum(raw[order[ranks == 0]], _SUREST)
        # Calibration lifts a close call, because both answers are often right. Namesakes never are.
        open_to_it = 1 - _namesakes_share(candidates, raw, candidates.places[order[ranks == 0]])
        confidence = calibration(best / open_to_it) * open_to_it
        # The others share what calibration leaves, in their own proportions.
        rest = raw[order] * ((1 - confidence) / (1 - best))[articles]
        probabilities = np.where(
            ranks == 0, confidence[articles], np.minimum(rest, confidence[articles])
        )
        return cls(candidates, order, ranks, probabilities, scores)

    @cached_property
    def winners(self) -> Ints:
        return self.order[self.ranks == 0]

    @cached_property
    def confidence(self) -> Floats:
        return self.probabilities[self.ranks == 0]

    def links_of(self, chosen: Ints) -> tuple[Ints, Ints]:
        """The links of some candidates, and which of those candidates each belongs to."""
        starts, ends = np.searchsorted(self.candidates.links.candidates, [chosen, chosen + 1])
        return ranges(starts, ends - starts), owners(ends - starts)
