"""A batch of lessons as the networks and their loss take it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mainloc_core.gazetteer.places import NOWHERE, load_places
from mainloc_core.ranking.candidates import Candidates
from mainloc_core.training.lessons import Chances, Lesson

# The rest of a labelled article's loss is content with any accepted answer.
_WEIGHT_OF_BEST_ANSWER, _SUBJECT_WEIGHT = 0.2, 0.3


class Targets(NamedTuple):
    """For each candidate, but `exactness`, which is for each article."""

    articles: Tensor
    places: Tensor
    wanted: Tensor  # chances, or -1 for an answer that is not accepted
    subjects: Tensor  # chances, or -1 where they are not known
    exactness: Tensor  # the share of its loss that asks for just the wanted chances

    @classmethod
    def of(cls, candidates: Candidates, lessons: Sequence[Lesson]) -> "Targets":
        bounds = np.searchsorted(candidates.articles, np.arange(len(lessons) + 1)).tolist()
        places, wanted, subjects = candidates.places.tolist(), [], []
        for lesson, first, last in zip(lessons, bounds, bounds[1:], strict=False):
            offered = places[first:last]
            answers, known = _among({*offered}, lesson.answers), lesson.subjects
            wanted += [answers.get(place, -1) for place in offered]
            subjects += [-1 if known is None else known.get(place, 0) for place in offered]
        exactness = [_WEIGHT_OF_BEST_ANSWER if each.is_labelled else 1 for each in lessons]
        chances = (np.array(each, np.float32) for each in (wanted, subjects, exactness))
        return cls(*map(torch.from_numpy, (candidates.articles, candidates.places, *chances)))

    def log_chances(self, scores: Tensor) -> Tensor:
        """A softmax over each article's candidates."""
        zeros = torch.zeros_like(self.exactness)
        highest = zeros.scatter_reduce(0, self.articles, scores, "amax", include_self=False)
        shifted = scores - highest.detach()[self.articles]
        return shifted - self._summed(shifted.exp()).log()[self.articles]

    def loss(self, main: Tensor, subject: Tensor) -> Tensor:
        log_chances, accepted = self.log_chances(main), (self.wanted >= 0).float()
        has_answer = self._summed(accepted) > 0
        any_answer = -(self._summed(log_chances.exp() * accepted) + 1e-9).log() * has_answer
        exact = -self._summed(log_chances * self.wanted.clamp(min=0))
        subjects = functional.binary_cross_entropy_with_logits(
            subject, self.subjects.clamp(min=0), (self.subjects >= 0).float(), reduction="sum"
        )
        total = torch.lerp(any_answer, exact, self.exactness).sum() + _SUBJECT_WEIGHT * subjects
        return total / len(self.exactness)

    def _summed(self, values: Tensor) -> Tensor:
        return torch.zeros_like(self.exactness).index_add(0, self.articles, values)


class Example(NamedTuple):
    """`inputs` is for the ranker, and `text` for the tagger or the reader."""

    targets: Targets
    inputs: Any
    text: Any = None

    def as_arrays(self) -> "Example":
        """Arrays pass between processes far more quickly than many small tensors do."""
        return self._converted(Tensor.numpy)

    def on(self, device: torch.device) -> "Example":
        return self._converted(lambda values: torch.as_tensor(values, device=device))

    def _converted(self, convert: Callable[[Any], Any]) -> "Example":
        def each(value: Any) -> Any:
            return type(value)(*map(each, value)) if isinstance(value, tuple) else convert(value)

        return Example(each(self.targets), each(self.inputs), self.text)


def _among(offered: set[int], answers: Chances) -> Chances:
    """Where no answer is a candidate, the next best is its parent, and then its grandparent."""
    parents = load_places().parent
    while answers and offered.isdisjoint(answers):
        answers = {int(parents[p]): chance for p, chance in answers.items() if parents[p] > NOWHERE}
    return answers
