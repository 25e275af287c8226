"""Train a model's ranker, and with it a window tagger if there is a tagged corpus."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from mainloc_core.errors import UsageError
from mainloc_core.model.folder import MethodName
from mainloc_core.model.networks import Model
from mainloc_core.ranking.features import todays_features
from mainloc_core.ranking.ranked import Calibration
from mainloc_core.ranking.shape import RankerShape
from mainloc_core.ranking.usage import NameCounts, count_names
from mainloc_core.training.clauses import clauses_round_names
from mainloc_core.training.course import Course
from mainloc_core.training.judging import Trial, fit_calibration
from mainloc_core.training.learners import JointLearner, NameLearner, PlaceLearner
from mainloc_core.training.lessons import Lesson, given_articles, in_groups
from mainloc_core.training.retelling import Reteller
from mainloc_core.training.teaching import taught_lessons, with_headlines

EPOCHS = 4
_LARGEST_BATCH, _MOST_TAUGHT = 512, 80_000


def train_ranker(
    model: Model, method: MethodName, course: Course, epochs: int, seed: int, teachers: int = 0
) -> Model:
    """The model with a new ranker. It also learns any `teachers`' answers to unlabelled news."""
    if course.tagged and (model.tagger.config.encoder != "window" or method != "places"):
        raise UsageError("only a window tagger, such as default's, can learn with our ranker")
    torch.manual_seed(seed)
    learner: NameLearner | PlaceLearner
    if method == "names":
        learner, shape = NameLearner(model), None
        course.teach_as_given(learner, epochs, seed)
    else:
        shape = RankerShape(todays_features())
        if course.unlabelled:
            model = replace(model, name_counts=_name_counts([*course.labelled, *course.unlabelled]))
        if teachers:
            fitted = [_fitted(model, shape, course, epochs, seed + 1 + n) for n in range(teachers)]
            course = replace(course, taught=_taught_by(fitted, course.unlabelled))
        learner = _fitted(model, shape, course, epochs, seed)
    learner.cpu()
    trained = replace(model, tagger=learner.tagger, ranker=learner.ranker).with_meta(
        method=method, ranker=shape, cascade=None, calibration=Calibration()
    )
    trial = Trial.of(trained, course.held_out)
    notes = {
        "articles": course.sizes,
        **{"epochs": epochs, "teachers": teachers, "seed": seed},
        "held_out_exact": trial.exact,
    }
    return trained.with_meta(
        calibration=fit_calibration(trial.confidence, trial.is_right),
        training={**model.meta.training, "ranker": notes},
    )


def _taught_by(teachers: Sequence[PlaceLearner], articles: Sequence[Lesson]) -> list[Lesson]:
    clauses = list(clauses_round_names(teachers[0].method, articles))
    answered = taught_lessons(teachers, [clause.for_teachers for clause in clauses])
    return [
        *taught_lessons(teachers, with_headlines(articles[:_MOST_TAUGHT])),
        *(
            each._replace(body=clause.lesson.body)
            for each, clause in zip(answered, clauses, strict=True)
        ),
    ]


def _name_counts(lessons: Sequence[Lesson]) -> NameCounts:
    batches = map(given_articles, in_groups(lessons, 500))
    return count_names(batches, RankerShape(todays_features(), reads_per_name=1))


def _fitted(
    model: Model, shape: RankerShape, course: Course, epochs: int, seed: int
) -> PlaceLearner:
    learner = (
        JointLearner(model, shape, course.tagged) if course.tagged else PlaceLearner(model, shape)
    )
    reteller = Reteller(learner.method.finder, model.name_counts)
    course.teach_retold(learner.to(model.tagger.device), reteller, epochs, seed, _LARGEST_BATCH)
    return learner
