"""Train a model's ranker over a tagger that stays as it is.

Cross-validation gives the calibration and an honest score; the final network learns from all.
"""

import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import numpy as np
import torch
from torch import nn

from mainloc_core.arrays import Flags, Floats
from mainloc_core.errors import UsageError
from mainloc_core.evaluation.labels import Labelled
from mainloc_core.markup import plain_text
from mainloc_core.model import Model, new_ranker
from mainloc_core.ranking.fitting import (
    Lesson,
    accepted,
    fit_calibration,
    fit_network,
    nearest_accepted,
    probabilities,
)
from mainloc_core.ranking.place_method import PlaceMethod
from mainloc_core.text import JoinedText

log = logging.getLogger(__name__)
EPOCHS = 6
_BATCH_ARTICLES, _FOLDS, _FEWEST_STEPS = 32, 4, 200
_RATES = {"places": 0.005, "names": 0.1}


@dataclass(frozen=True)
class RankerData:
    """`labelled` should be like the news to come. `extra` is only learned from, so it need not be."""

    labelled: Sequence[Labelled]
    extra: Sequence[Labelled] = ()
    unlabelled: Sequence[Labelled] = ()


class _Batch(NamedTuple):
    lesson: Lesson
    right: Flags


def train_ranker(model: Model, data: RankerData, epochs: int, seed: int) -> Model:
    """The model with a new ranker, of the kind that its meta names."""
    if len(data.labelled) < _FOLDS:
        raise UsageError(f"a ranker needs at least {_FOLDS} labelled articles, and thousands to do well")
    torch.manual_seed(seed)
    shuffler = random.Random(seed)
    if model.meta.method == "places" and data.unlabelled:
        everything = list(chain(data.labelled, data.extra, data.unlabelled))
        texts = (_text(everything[start : start + 500]) for start in range(0, len(everything), 500))
        model = replace(model, name_counts=PlaceMethod(model.tagger, {}, {}).count_names(texts))
    method = model.method({})
    labelled, extra = (_batches(method, some, shuffler) for some in (data.labelled, data.extra))

    def fit(batches: list[_Batch]) -> nn.Module:
        lessons = [batch.lesson for batch in batches]
        network = new_ranker(model.meta.method, model.tagger.network)
        passes = max(epochs, _FEWEST_STEPS // len(lessons))
        return fit_network(network, lessons, passes, _RATES[model.meta.method])

    judged = []
    for fold in range(_FOLDS):
        network = fit([b for number, b in enumerate(labelled) if number % _FOLDS != fold] + extra)
        judged += [_judge(network, batch) for batch in labelled[fold::_FOLDS]]
        log.info("Fold %d of %d done", fold + 1, _FOLDS)
    best, right = (np.concatenate(column) for column in zip(*judged, strict=True))
    notes = {
        "articles": {name: len(some) for name, some in vars(data).items()},
        "seed": seed,
        "cross_validated_exact": round(100 * float(right.mean()), 1),
    }
    calibration = fit_calibration(best, right)
    training = {**model.meta.training, "ranker": notes}
    meta = msgspec.structs.replace(model.meta, calibration=tuple(calibration), training=training)
    return replace(model, meta=meta, ranker=fit(labelled + extra))


def _text(articles: Sequence[Labelled]) -> JoinedText:
    return JoinedText.of([plain_text(part) for a in articles for part in (a.title, a.body)])


def _batches(method: Any, articles: Sequence[Labelled], shuffler: random.Random) -> list[_Batch]:
    shuffled = shuffler.sample(articles, len(articles))
    size, batches = max(1, min(_BATCH_ARTICLES, len(shuffled) // _FOLDS)), []
    for start in range(0, len(shuffled), size):
        some = shuffled[start : start + size]
        candidates, inputs = method.prepare(method.tag(_text(some)))
        answers = [article.answers for article in some]
        targets = torch.from_numpy(nearest_accepted(candidates, answers))
        batches.append(_Batch(Lesson(inputs, torch.from_numpy(candidates.articles), targets), accepted(candidates, answers)))
    return batches


def _judge(network: nn.Module, batch: _Batch) -> tuple[Floats, Flags]:
    """Each article's highest probability, and whether that answer is right."""
    chances, articles = probabilities(network, batch.lesson), batch.lesson.articles.numpy()
    winners = np.lexsort((-chances, articles))[np.diff(articles, prepend=-1) > 0]
    return chances[winners], batch.right[winners]
