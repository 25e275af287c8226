"""Try a model on lessons that it has not learned: for its confidence, and against another."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from mainloc_core.archive.options import ReadOptions
from mainloc_core.arrays import Flags, Floats, Ints
from mainloc_core.evaluation.labels import read_labelled
from mainloc_core.model.cascade import articles_to_read
from mainloc_core.model.locator import rank_places
from mainloc_core.model.networks import Model
from mainloc_core.ranking.ranked import Calibration, log_odds
from mainloc_core.training.lessons import Lesson, given_articles, in_groups, lessons_of

BUNDLED_CASES = Path(__file__).with_name("cases")
_CHANCE = 2  # points by which two equally good models differ on those
_JUDGED_TOGETHER = 250


class Trial(NamedTuple):
    """For each lesson."""

    places: Ints
    confidence: Floats
    is_right: Flags
    is_short: Flags  # and so always read, by a model with a reader

    @classmethod
    @torch.inference_mode()
    def of(
        cls, model: Model, lessons: Sequence[Lesson], read_below: float | None = None
    ) -> "Trial":
        """A cascade reads as it would in use, unless `read_below` is given."""
        if read_below is None and model.meta.cascade:
            read_below = model.meta.cascade.read_below
        method, parts = model.method({}), []
        for some in in_groups(lessons, _JUDGED_TOGETHER):
            ranked, _ = rank_places(model, method, method.tag(given_articles(some)), read_below)
            places = ranked.candidates.places[ranked.winners]
            right = [place in each.answers for place, each in zip(places, some, strict=True)]
            parts.append((places, ranked.confidence, right, articles_to_read(ranked, 0)))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def exact(self) -> float:
        return round(100 * float(self.is_right.mean()), 1)


def losses(old: Model, new: Model, held_out: Sequence[Lesson]) -> list[str]:
    """Where the new model is the worse, in words."""
    cases = lessons_of(read_labelled([str(BUNDLED_CASES)], ReadOptions()))
    found = []
    for name, lessons, allowed in (
        ("held-out rows", held_out, 0),
        ("bundled cases", cases, _CHANCE),
    ):
        before, after = Trial.of(old, lessons).exact, Trial.of(new, lessons).exact
        if after < before - allowed:
            found.append(f"{after}% against {before}% on {len(lessons)} {name}")
    return found


def fit_calibration(best: Floats, right: Flags) -> tuple[float, float]:
    """Logistic regression by Newton's method, drawn slightly towards changing nothing."""
    inputs = np.stack([log_odds(best), np.ones(len(best))], axis=1)
    unchanged, weights = np.array(Calibration()), np.zeros(2)
    for _ in range(50):
        chances = Calibration(*weights)(best)
        slope = inputs.T @ (chances - right) + (weights - unchanged)
        weights -= np.linalg.solve((inputs.T * chances * (1 - chances)) @ inputs + np.eye(2), slope)
    slope, shift = weights.round(4).tolist()
    return slope, shift
