"""Fit a ranker's network to labelled articles."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from mainloc_core.arrays import Flags, Floats
from mainloc_core.gazetteer.places import load_places
from mainloc_core.ranking.candidates import Candidates
from mainloc_core.ranking.ranked import Calibration, log_odds, softmax_by_article



class Lesson(NamedTuple):
    """A batch, and which of its candidates are right."""

    inputs: Any
    articles: Tensor
    targets: Tensor


def accepted(candidates: Candidates, answers: Sequence[Sequence[int]]) -> Flags:
    pairs = zip(candidates.articles.tolist(), candidates.places.tolist(), strict=True)
    return np.array([place in answers[article] for article, place in pairs])


def nearest_accepted(candidates: Candidates, answers: Sequence[Sequence[int]]) -> Flags:
    """Where no answer is a candidate, the next best is its parent, and then its grandparent."""
    lineage, right = load_places().lineage, accepted(candidates, answers)
    for step in (1, 2):
        unanswered = np.bincount(candidates.articles, right) == 0
        wider = [lineage[list(places), step].tolist() for places in answers]
        right |= unanswered[candidates.articles] & accepted(candidates, wider)
    return right


def fit_network(network: nn.Module, lessons: Sequence[Lesson], epochs: int, rate: float) -> nn.Module:
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    steps = epochs * len(lessons)
    order = [index for _ in range(epochs) for index in torch.randperm(len(lessons)).tolist()]
    network.train()
    for step, index in enumerate(tqdm(order, leave=False, disable=None, unit="batch")):
        optimiser.param_groups[0]["lr"] = rate * min(20 * (step + 1) / steps, 1 - step / steps)
        optimiser.zero_grad()
        _loss(network(lessons[index].inputs)[0], lessons[index]).backward()
        optimiser.step()
    return network.eval()


def _loss(scores: Tensor, lesson: Lesson) -> Tensor:
    """Any accepted answer will do."""
    articles, targets = lesson.articles, lesson.targets
    zeros = torch.zeros(int(articles[-1]) + 1)
    highest = zeros.scatter_reduce(0, articles, scores.detach(), "amax", include_self=False)
    shifted = scores - highest[articles]
    log_chances = shifted - zeros.index_add(0, articles, shifted.exp()).log()[articles]
    right = zeros.index_add(0, articles, log_chances.exp() * targets)
    return -(right[articles[targets].unique()] + 1e-9).log().sum() / len(zeros)


def probabilities(network: nn.Module, lesson: Lesson) -> Floats:
    with torch.no_grad():
        return softmax_by_article(network(lesson.inputs)[0].numpy(), lesson.articles.numpy())


def fit_calibration(best: Floats, right: Flags) -> Calibration:
    """Logistic regression by Newton's method, drawn slightly towards changing nothing."""
    inputs = np.stack([log_odds(best), np.ones(len(best))], axis=1)
    unchanged, weights = np.array(Calibration()), np.zeros(2)
    for _ in range(50):
        chances = Calibration(*weights)(best)
        slope = inputs.T @ (chances - right) + (weights - unchanged)
        weights -= np.linalg.solve((inputs.T * chances * (1 - chances)) @ inputs + np.eye(2), slope)
    return Calibration(*weights.round(4).tolist())
