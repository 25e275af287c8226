"""Compare answers with labels."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mainloc_core.arrays import Flags, Floats
from mainloc_core.evaluation.labels import Labelled
from mainloc_core.gazetteer.places import Level, load_places

MISSING = -1
_Z = 1.96
_SUREST_SHARE = 0.8
_CALIBRATION_BINS = 10
_JUDGED_AS_A_WHOLE = "海南省/三沙市"  # news never tells its two districts apart


class Answer(NamedTuple):
    place: int
    confidence: float


def judged_as(place: int) -> int:
    places = load_places()
    parent = int(places.parent[place])
    return parent if place != MISSING and parent == places.number[_JUDGED_AS_A_WHOLE] else place


def is_exact(article: Labelled, answer: Answer) -> bool:
    return judged_as(answer.place) in map(judged_as, article.answers)


def score_answers(articles: Sequence[Labelled], answers: Sequence[Answer]) -> dict[str, Any]:
    """Accuracies in per cent, with 95% intervals. A missing answer is wrong."""
    places, pairs = load_places(), list(zip(articles, answers, strict=True))
    exact = np.array([is_exact(*pair) for pair in pairs])
    partition = np.array(
        [
            a.place != MISSING and places.top[a.place] in places.top[list(t.answers)]
            for t, a in pairs
        ]
    )
    levels = places.level[[article.answers[0] for article in articles]]
    domestic = levels >= Level.PROVINCE
    confidence = np.array([answer.confidence for answer in answers])
    surest = np.argsort(-confidence, kind="stable")[: int(_SUREST_SHARE * len(exact))]
    measures = {
        "partition": partition,
        "exact": exact,
        "domestic_partition": partition[domestic],
        "domestic_exact": exact[domestic],
        "surest_80_exact": exact[surest],
    }
    return {
        "articles": len(articles),
        "missing": sum(answer.place == MISSING for answer in answers),
        **{name: _percent(right) for name, right in measures.items()},
        "calibration_error": round(100 * calibration_error(confidence, exact), 1),
        "intervals": {
            name: wilson_interval(right) for name, right in measures.items() if len(right)
        },
        "by_level": {
            Level(level).name.lower(): {
                "articles": int((levels == level).sum()),
                "partition": _percent(partition[levels == level]),
                "exact": _percent(exact[levels == level]),
            }
            for level in np.unique(levels)
        },
    }


def wrong_answers(articles: Sequence[Labelled], answers: Sequence[Answer]) -> list[dict[str, Any]]:
    """The surest first, because those teach the most."""
    places = load_places()
    wrong = [pair for pair in zip(articles, answers, strict=True) if not is_exact(*pair)]
    return [
        {
            "id": article.id,
            "answer": "missing" if answer.place == MISSING else places[answer.place].path,
            "confidence": answer.confidence,
            "labels": [places[place].path for place in article.answers],
            "title": article.title or article.body[:40],
        }
        for article, answer in sorted(wrong, key=lambda pair: -pair[1].confidence)
    ]


def calibration_error(confidence: Floats, right: Flags) -> float:
    """The gap between confidence and accuracy in ten equal bins, weighted by their articles."""
    bins = np.minimum((confidence * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def wilson_interval(right: Flags) -> tuple[float, float]:
    count, hits = len(right), int(right.sum())
    centre, spread = hits + _Z**2 / 2, _Z * math.sqrt(hits * (count - hits) / count + _Z**2 / 4)
    low, high = (round(100 * (centre + sign * spread) / (count + _Z**2), 1) for sign in (-1, 1))
    return low, high


def _percent(right: Flags) -> float | None:
    return round(100 * float(right.mean()), 1) if len(right) else None
