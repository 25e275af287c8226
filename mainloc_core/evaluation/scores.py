"""Compare answers with labels. Figures are per cent, with a sample's weights undone."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mainloc_core.arrays import Flags
from mainloc_core.evaluation.estimates import Sample, Stratum
from mainloc_core.evaluation.labels import Answer, Labelled
from mainloc_core.gazetteer.places import TAIWAN, Area, Level, load_places

MISSING = -1
_SUREST_SHARE = 0.8
_CALIBRATION_BINS = 10
_THRESHOLDS = (0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
_JUDGED_AS_A_WHOLE = "三沙市"  # news never tells its two districts apart
_NO_AREA = Area("missing")

# None stands for what the rows of a sheet said when they were exported.
GivenAnswers = Sequence[Answer] | None


class _Judged(NamedTuple):
    """An article's labels and its answer, with nothing below the level that is judged."""

    article: Labelled
    labels: list[Area]
    answer: Area
    confidence: float

    @property
    def is_exact(self) -> bool:
        return self.answer.path in (label.path for label in self.labels)

    @property
    def stratum(self) -> Stratum | None:
        return self.article.check and self.article.check.stratum


def evaluation_of(
    articles: Sequence[Labelled], answers: GivenAnswers, level: Level | None = None
) -> dict[str, Any]:
    """Everything that `evaluate` reports. Without a level, places are scored by province."""
    return {
        "level": (level or Level.COUNTY).name.lower(),
        **score_answers(articles, answers, level or Level.COUNTY),
        "estimates": None if answers else estimates_of(articles, level),
        "by_place": _score_places(_judged(articles, answers, level or Level.PROVINCE)),
        "also": answers and score_also(articles, answers),
        "errors": _wrong_answers(_judged(articles, answers, level or Level.COUNTY)),
    }


def score_answers(
    articles: Sequence[Labelled], answers: GivenAnswers, level: Level = Level.COUNTY
) -> dict[str, Any]:
    """Accuracies, with 95% intervals. A missing answer is wrong."""
    judged = _judged(articles, answers, level)
    sample = Sample([each.stratum for each in judged])
    exact = np.array([each.is_exact for each in judged])
    partition = np.array([each.is_exact for each in _judged(articles, answers, Level.PROVINCE)])
    levels = np.array([each.labels[0].level for each in judged])
    confidence = np.array([each.confidence for each in judged])
    everything, domestic = np.ones(len(judged), bool), levels >= Level.PROVINCE
    order = np.argsort(-confidence, kind="stable")
    surest = np.empty(len(judged), bool)
    surest[order] = sample.weights[order].cumsum() <= _SUREST_SHARE * sample.weights.sum()
    measures = {
        "partition": (partition, everything),
        "exact": (exact, everything),
        "domestic_partition": (partition, domestic),
        "domestic_exact": (exact, domestic),
        "surest_80_exact": (exact, surest),
    }
    # The gap between confidence and accuracy in ten equal bins, weighted by their articles.
    bins = np.minimum((confidence * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    gaps = np.abs(np.bincount(bins, sample.weights * (confidence - exact)))
    return {
        "articles": len(judged),
        "missing": sum(each.answer == _NO_AREA for each in judged),
        **{name: _percent(sample.share(*measure)) for name, measure in measures.items()},
        "calibration_error": _percent(gaps.sum() / sample.weights.sum()),
        "intervals": {
            name: tuple(map(_percent, sample.interval(right, among)))
            for name, (right, among) in measures.items()
            if among.any()
        },
        "by_level": {
            Level(each).name.lower(): {
                "articles": int((levels == each).sum()),
                "partition": _percent(sample.share(partition, levels == each)),
                "exact": _percent(sample.share(exact, levels == each)),
            }
            for each in np.unique(levels)
        },
        "by_confidence": [
            {
                "at_least": least,
                "articles": int((confidence >= least).sum()),
                "coverage": _percent(sample.share(confidence >= least, everything)),
                "exact": _percent(sample.share(exact, confidence >= least)),
            }
            for least in _THRESHOLDS
        ],
    }


def score_also(articles: Sequence[Labelled], answers: Sequence[Answer]) -> dict[str, Any] | None:
    """`also` against `subjects`, as cities other than the answer's. None if no label says."""
    if all(article.subjects is None for article in articles):
        return None
    counts = np.zeros(3)
    for article, answer in zip(articles, answers, strict=True):
        if article.subjects is not None:
            own, subjects, also = (
                {_cut(_area(place), Level.CITY).path for place in places}
                for places in ([answer.place], article.subjects, answer.also)
            )
            counts += len(subjects - own), len(also - own), len(subjects & also - own)
    return _precision_and_recall(*counts)


def estimates_of(articles: Sequence[Labelled], level: Level | None = None) -> dict[str, Any] | None:
    """How well a panel counts the rows from which a sample was drawn. None if it is no sample."""
    judged = _judged(articles, None, level or Level.COUNTY)
    if not all(each.stratum for each in judged):
        return None
    is_chosen = np.array([each.check.was_rightly_chosen for each in articles if each.check])
    counted = np.array([_is_counted(each.answer, level) for each in judged])
    belongs = np.array([_is_counted(each.labels[0], level) for each in judged]) & is_chosen
    right = np.array([each.is_exact for each in judged]) & belongs
    placed = np.array([each.answer.is_domestic for each in judged])
    sample = Sample([each.stratum for each in judged])
    # No row of the other stratum can be counted, so it would only blur the interval of precision.
    of_placed = Sample([each.stratum for each in judged if each.answer.is_domestic])
    rows = round(sample.weights.sum())

    def estimate(sample: Sample, hits: Flags, among: Flags, scale: int, digits: int | None) -> Any:
        if (share := sample.share(hits, among)) is None:
            return None
        figures = (round(scale * each, digits) for each in (share, *sample.interval(hits, among)))
        return dict(zip(("estimate", "low", "high"), figures, strict=True))

    return {
        "rows": rows,
        "level": (level or Level.PROVINCE).name.lower(),
        "precision": estimate(of_placed, right[placed], counted[placed], 100, 1),
        "recall": estimate(sample, right, belongs, 100, 1),
        "corrected_total": estimate(sample, belongs, np.ones_like(belongs), rows, None),
    }


def _score_places(judged: list[_Judged]) -> dict[str, Any]:
    """The most labelled first. Of several labels, the answered one counts, or else the first."""
    labelled, answered, right = (defaultdict[str, float](float) for _ in range(3))
    for each, weight in zip(judged, Sample([each.stratum for each in judged]).weights, strict=True):
        labelled[(each.answer if each.is_exact else each.labels[0]).path] += weight
        answered[each.answer.path] += weight
        right[each.answer.path] += weight * each.is_exact
    paths = {*labelled, *answered} - {_NO_AREA.path}
    return {
        path: _precision_and_recall(labelled[path], answered[path], right[path])
        for path in sorted(paths, key=lambda path: (-labelled[path], -answered[path], path))
    }


def _wrong_answers(judged: list[_Judged]) -> list[dict[str, Any]]:
    """The surest first, because those teach the most."""
    return [
        {
            "id": each.article.id,
            "answer": each.answer.path,
            "confidence": each.confidence,
            "labels": [label.path for label in each.labels],
            "title": each.article.title or each.article.body[:40],
        }
        for each in sorted(judged, key=lambda each: -each.confidence)
        if not each.is_exact
    ]


def _judged(articles: Sequence[Labelled], answers: GivenAnswers, level: Level) -> list[_Judged]:
    judged = []
    for n, article in enumerate(articles):
        check = article.check
        if answers is not None:
            answer, confidence = _area(answers[n].place), answers[n].confidence
        else:
            answer, confidence = (check.exported, check.confidence) if check else (_NO_AREA, 0.0)
        places = [check.place] if check else map(_area, article.answers)
        labels = [_cut(place, level) for place in places]
        judged.append(_Judged(article, labels, _cut(answer, level), confidence))
    return judged


def _area(place: int) -> Area:
    return _NO_AREA if place == MISSING else load_places().areas[place]


def _cut(area: Area, level: Level) -> Area:
    """A municipality and a county under a province are cities."""
    if level == Level.PROVINCE:
        return Area(area.province)
    if area.city and (level == Level.CITY or area.city == _JUDGED_AS_A_WHOLE):
        return Area(area.province, area.city)
    return area


def _is_counted(area: Area, level: Level | None) -> bool:
    """Whether a panel at that level has a row for it."""
    if level == Level.CITY:  # Taiwan's cities have no codes
        return bool(area.city or area.county) and area.province != TAIWAN
    return bool(area.county) if level == Level.COUNTY else area.is_domestic


def _precision_and_recall(labelled: float, answered: float, right: float) -> dict[str, Any]:
    return {
        "labelled": round(labelled),
        "answered": round(answered),
        "precision": _percent(right / answered if answered else None),
        "recall": _percent(right / labelled if labelled else None),
    }


def _percent(share: float | None) -> float | None:
    return None if share is None else round(100 * float(share), 1)
