"""Let fitted networks answer unlabelled articles, for another to learn from."""

from collections.abc import Sequence

import torch
from torch import Tensor

from mainloc_core.training.examples import Targets
from mainloc_core.training.fitting import Learner
from mainloc_core.training.lessons import Lesson, in_groups

_LEAST_CHANCE, _ANSWERED_TOGETHER = 0.005, 250


@torch.no_grad()
def taught_lessons(teachers: Sequence[Learner], articles: Sequence[Lesson]) -> list[Lesson]:
    """Each article with the teachers' mean chances. They must be of one kind."""
    groups = list(in_groups(articles, _ANSWERED_TOGETHER))
    taught: list[Lesson] = []
    examples = teachers[0].examples(teachers[0].prepare, groups)
    for some, example in zip(groups, examples, strict=True):
        scored = [teacher.eval()(example) for teacher in teachers]
        mains = [example.targets.log_chances(scores[0]).exp() for scores in scored]
        subjects = [scores[1].sigmoid() for scores in scored]
        chances = (_by_article(example.targets, values) for values in (mains, subjects))
        taught += (
            article._replace(answers=answers, subjects=others, is_labelled=False)
            for article, answers, others in zip(some, *chances, strict=True)
        )
    return taught


def with_headlines(articles: Sequence[Lesson]) -> list[Lesson]:
    """The articles, and each headline by itself."""
    alone = {each.title: each._replace(body="") for each in articles if each.title and each.body}
    return [*articles, *alone.values()]


def _by_article(targets: Targets, by_teacher: list[Tensor]) -> list[dict[int, float]]:
    chances = torch.stack(by_teacher).mean(dim=0)
    likely = chances >= _LEAST_CHANCE
    columns = (each[likely].tolist() for each in (targets.articles, targets.places, chances))
    found: list[dict[int, float]] = [{} for _ in range(len(targets.exactness))]
    for article, place, chance in zip(*columns, strict=True):
        found[article][place] = round(chance, 3)
    return found
