"""The other places that an article reports on, beside its main one."""

import numpy as np

from mainloc_core.arrays import Ints
from mainloc_core.gazetteer.places import Level, load_places
from mainloc_core.ranking.ranked import Ranked

_LEAST_LOG_ODDS = -1.2  # a chance of 0.23, near the best F1 on held-out labels


def other_subjects(ranked: Ranked) -> Ints:
    """Candidates by article, the likeliest first. None holds the answer or another of them.

    One may lie inside the answer, as the cities of a provincial round-up do.
    """
    places, candidates = load_places(), ranked.candidates
    answers = candidates.places[ranked.winners]
    likely = np.flatnonzero(ranked.scores.subject > _LEAST_LOG_ODDS)
    own = candidates.places[likely]
    holds_answer = (places.lineage[answers[candidates.articles[likely]]] == own[:, None]).any(
        axis=1
    )
    likely = likely[(places.level[own] >= Level.COUNTRY) & ~holds_answer]
    likely = likely[np.lexsort((-ranked.scores.subject[likely], candidates.articles[likely]))]
    taken: dict[int, list[int]] = {}
    chosen = []
    for candidate in likely.tolist():
        article, place = int(candidates.articles[candidate]), int(candidates.places[candidate])
        earlier = taken.setdefault(article, [])
        if not any(places.holds(place, other) or places.holds(other, place) for other in earlier):
            earlier.append(place)
            chosen.append(candidate)
    return np.array(chosen, dtype=np.int64)
