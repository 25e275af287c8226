"""What a ranker learns from, and the ways of taking a learner through it."""

import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mainloc_core.errors import UsageError
from mainloc_core.training.corpus import Sentence
from mainloc_core.training.examples import Example
from mainloc_core.training.fitting import Learner, fit
from mainloc_core.training.frames import Frame
from mainloc_core.training.lessons import Lesson, in_groups
from mainloc_core.training.retelling import Reteller

log = logging.getLogger(__name__)
_HELD_OUT_SHARE, _FEWEST_LABELS = 0.1, 3
_SMALL_BATCH, _FEWEST_BATCHES, _ENOUGH_BATCHES, _FEWEST_STEPS = 64, 4, 1000, 200
_LABELS_BESIDE_TAUGHT = 2  # times each; a teacher's answers are many, and would drown them
_FRAMES_PER_LESSON = 0.12


@dataclass(frozen=True)
class Course:
    """`held_out` fits the confidence, so it should be like the news to come. None learns it."""

    labelled: Sequence[Lesson]
    held_out: Sequence[Lesson]
    unlabelled: Sequence[Lesson] = ()
    taught: Sequence[Lesson] = ()  # with a teacher's answers
    frames: Sequence[Frame] = ()
    tagged: Sequence[Sentence] = ()

    @classmethod
    def holding_out_a_tenth(cls, labelled: Sequence[Lesson], seed: int) -> "Course":
        if len(labelled) < _FEWEST_LABELS:
            raise UsageError(
                f"a ranker needs at least {_FEWEST_LABELS} labelled articles, "
                "and thousands to do well"
            )
        shuffled = random.Random(seed).sample(labelled, len(labelled))
        count = max(1, int(_HELD_OUT_SHARE * len(shuffled)))
        return cls(shuffled[count:], shuffled[:count])

    @property
    def sizes(self) -> dict[str, int]:
        return {name: len(some) for name, some in vars(self).items()}

    def teach_retold(
        self,
        learner: Learner,
        reteller: Reteller,
        epochs: int,
        seed: int,
        largest_batch: int,
        checkpoint: tuple[Path, str] | None = None,
        pace: float = 1.0,
    ) -> None:
        """Each epoch retells the lessons anew. Each batch has a seed of its own for that."""
        repeats = _LABELS_BESIDE_TAUGHT if self.taught else 1
        lessons = repeats * list(self.labelled) + list(self.taught)
        size = min(_batch_size(len(lessons)), largest_batch)
        log.info("Fitting a network to %d articles", len(lessons))

        def batches(draw: random.Random) -> list[tuple[Sequence[Lesson], float]]:
            shuffled = draw.sample(lessons, len(lessons))
            return [(some, draw.random()) for some in in_groups(shuffled, size)]

        def prepare(batch: tuple[Sequence[Lesson], float]) -> Example:
            some, own_seed = batch
            count = round(_FRAMES_PER_LESSON * len(some)) if self.frames else 0
            frames = random.Random(own_seed).choices(self.frames, k=count)
            return learner.prepare(reteller.retold(some, frames, own_seed))

        epochs = max(epochs, _FEWEST_STEPS * size // len(lessons))
        fit(learner, batches, prepare, epochs, seed, checkpoint, pace)

    def teach_as_given(self, learner: Learner, epochs: int, seed: int, pace: float = 1.0) -> None:
        """For a learner whose preparing is slow, as it tags or reads. That is done only once."""
        log.info("Reading %d articles", len(self.labelled))
        groups = in_groups(self.labelled, _batch_size(len(self.labelled)))
        examples = [learner.prepare(some) for some in groups]
        epochs = max(epochs, _FEWEST_STEPS // len(examples))

        def batches(draw: random.Random) -> list[Example]:
            return draw.sample(examples, len(examples))

        fit(learner, batches, lambda example: example, epochs, seed, pace=pace)


def _batch_size(lessons: int) -> int:
    return max(1, min(_SMALL_BATCH, lessons // _FEWEST_BATCHES), lessons // _ENOUGH_BATCHES)
