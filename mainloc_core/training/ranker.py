"""Train a model's ranker, and with it a window tagger if there is a tagged corpus."""

import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec
import torch

from mainloc_core.errors import UsageError
from mainloc_core.evaluation.labels import Labelled
from mainloc_core.model.folder import MethodName
from mainloc_core.model.networks import Model
from mainloc_core.ranking.features import todays_features
from mainloc_core.ranking.shape import RankerShape
from mainloc_core.ranking.usage import count_names
from mainloc_core.text.articles import ArticleText
from mainloc_core.training.corpus import Sentence
from mainloc_core.training.fitting import fit, fit_calibration, judge
from mainloc_core.training.learners import NameLearner, PlaceLearner, TaggedEdges
from mainloc_core.training.lessons import Lesson, fields_and_homes, in_groups, lessons_of
from mainloc_core.training.marked import marked_lessons
from mainloc_core.training.teaching import taught_lessons
from mainloc_core.training.variations import Variations

log = logging.getLogger(__name__)
EPOCHS = 4
_BATCH_ARTICLES, _FEWEST_BATCHES, _FEWEST_STEPS = 64, 4, 200
_LAST_PACE = 0.35
_HELD_OUT_SHARE, _FEWEST_LABELS = 0.1, 3


@dataclass(frozen=True)
class RankerData:
    """`held_out` fits the confidence, so it should be like the news to come. It is never learned.

    Without it, a tenth of `labelled` is held out. `extra` is only learned from.
    """

    labelled: Sequence[Labelled]
    extra: Sequence[Labelled] = ()
    held_out: Sequence[Labelled] = ()
    unlabelled: Sequence[Labelled] = ()
    tagged: Sequence[Sentence] = ()

    def split(self, draw: random.Random) -> tuple[list[Lesson], list[Lesson]]:
        """The lessons to learn, and those to hold out."""
        if len(self.labelled) < _FEWEST_LABELS:
            raise UsageError(
                f"a ranker needs at least {_FEWEST_LABELS} labelled articles, "
                "and thousands to do well"
            )
        shuffled = draw.sample(self.labelled, len(self.labelled))
        count = 0 if self.held_out else max(1, int(_HELD_OUT_SHARE * len(shuffled)))
        learned, held_out = [*shuffled[count:], *self.extra], [*shuffled[:count], *self.held_out]
        return lessons_of(learned), lessons_of(held_out)

    @property
    def sizes(self) -> dict[str, int]:
        return {name: len(some) for name, some in vars(self).items()}


def train_ranker(
    model: Model, method: MethodName, data: RankerData, epochs: int, seed: int, teachers: int = 0
) -> Model:
    """The model with a new ranker. It also learns any `teachers`' answers to unlabelled news."""
    if data.tagged and (model.tagger.config.encoder != "window" or method != "places"):
        raise UsageError("only a window tagger, such as default's, can learn with our ranker")
    torch.manual_seed(seed)
    draw = random.Random(seed)
    lessons, held_out = data.split(draw)
    learner: NameLearner | PlaceLearner
    if method == "names":
        learner, shape, batches = NameLearner(model), None, batches_of(lessons)
        fit(learner, lambda: draw.sample(batches, len(batches)), enough_epochs(epochs, lessons))
    else:
        unlabelled = lessons_of(data.unlabelled)
        if unlabelled:
            groups = in_groups([*lessons, *unlabelled], 500)
            texts = (ArticleText.tidied(fields_and_homes(some)[0]) for some in groups)
            model = replace(model, name_counts=count_names(texts))
        shape = RankerShape(todays_features())
        school = School(model, data.tagged, draw)
        if teachers and unlabelled:
            fitted = [school.fitted(shape, lessons, epochs) for _ in range(teachers)]
            taught = taught_lessons(fitted, with_headlines(unlabelled))
            learner = school.fitted(shape, [*lessons, *taught], epochs)
            # The teachers' answers are many, and drown the harder labels unless those come last.
            school.teach(learner, lessons, max(1, epochs // 2), _LAST_PACE)
        else:
            learner = school.fitted(shape, lessons, epochs)
    best, right = judge(learner.scored(held_out), held_out)
    notes = {
        "articles": data.sizes,
        **{"epochs": epochs, "teachers": teachers, "seed": seed},
        "held_out_exact": round(100 * float(right.mean()), 1),
    }
    meta = msgspec.structs.replace(
        model.meta,
        method=method,
        ranker=shape,
        cascade=None,
        calibration=fit_calibration(best, right),
        training={**model.meta.training, "ranker": notes},
    )
    return Model(meta, learner.tagger, learner.ranker, model.name_counts)


class School:
    """Fits place networks that all start from one model's tagger and name counts."""

    def __init__(self, model: Model, tagged: Sequence[Sentence], draw: random.Random) -> None:
        self._model, self._draw = model, draw
        self.method = PlaceLearner(model, RankerShape(todays_features()), None).method
        self._edges = TaggedEdges.of(tagged, self.method) if tagged else None

    def fitted(self, shape: RankerShape, lessons: Sequence[Lesson], epochs: int) -> PlaceLearner:
        learner = PlaceLearner(self._model, shape, self._edges)
        self.teach(learner, lessons, epochs)
        return learner

    def teach(
        self, learner: PlaceLearner, lessons: Sequence[Lesson], epochs: int, pace: float = 1.0
    ) -> None:
        log.info("Fitting a network to %d articles", len(lessons))
        variations, epochs = self.variations(lessons), enough_epochs(epochs, lessons)
        fit(learner, lambda: batches_of(variations.epoch()), epochs, pace=pace)

    def variations(self, lessons: Sequence[Lesson]) -> Variations:
        marked = list(marked_lessons(self.method, lessons))
        return Variations(marked, self._model.name_counts, self._draw)


def with_headlines(articles: Sequence[Lesson]) -> list[Lesson]:
    """The articles, and each headline by itself."""
    homes = {each.title: each.home for each in articles if each.title and each.body}
    return [*articles, *(Lesson(title, "", home, {}) for title, home in homes.items())]


def batches_of(lessons: Sequence[Lesson]) -> list[Sequence[Lesson]]:
    return list(in_groups(lessons, max(1, min(_BATCH_ARTICLES, len(lessons) // _FEWEST_BATCHES))))


def enough_epochs(epochs: int, lessons: Sequence[Lesson]) -> int:
    return max(epochs, _FEWEST_STEPS // len(batches_of(lessons)))
