"""Train a cascade: a BERT reader and its ranker, behind a quick model that is kept."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import msgspec
import torch

from mainloc_core.arrays import Flags, Floats
from mainloc_core.errors import UsageError
from mainloc_core.evaluation.labels import Labelled
from mainloc_core.model.cascade import blend
from mainloc_core.model.choice import digest_of
from mainloc_core.model.folder import QUICK, TAGGER, Cascade, ModelFolder
from mainloc_core.model.networks import Model, tagger_network
from mainloc_core.ranking.candidates import Scores
from mainloc_core.ranking.place_method import PlaceMethod
from mainloc_core.ranking.place_network import PlaceNetwork
from mainloc_core.ranking.ranked import Calibration
from mainloc_core.tagging.config import BaseModel
from mainloc_core.tagging.network import TaggerNetwork
from mainloc_core.tagging.tagger import Tagger
from mainloc_core.training.fitting import JUDGED_TOGETHER, fit, fit_calibration, judge
from mainloc_core.training.lessons import Lesson, fields_and_homes, in_groups, lessons_of
from mainloc_core.training.ranker import RankerData, School, batches_of
from mainloc_core.training.reader_learners import ReaderLearner, StoredReaderLearner
from mainloc_core.training.variations import Variations

EPOCHS, _START_EPOCHS = 4, 2
_WIDTH, _VOTES, _PAIR_BUCKETS = 96, 32, 1  # the reader's states do what character pairs would
_BATCH_ARTICLES = {"cpu": 8, "cuda": 16}  # gradients through BERT take much memory
_GENTLE_PACE = 0.3  # for a ranker that already has much to forget
_READ_BELOW, _WEIGHT = 0.95, 0.75
_FEWEST_UNSURE = 50


@dataclass(frozen=True)
class ReaderPlan:
    adapter: Literal["keep", "tune", "fresh"] = "keep"
    base: BaseModel | None = None  # for a fresh adapter, if not that of the starting model
    epochs: int = EPOCHS
    seed: int = 0


def train_reader(
    start: ModelFolder,
    quick_folder: ModelFolder,
    data: RankerData,
    plan: ReaderPlan,
    device: str,
    scratch: Path,
    unread: Sequence[Labelled] = (),
) -> Model:
    """The ranker of `start` learns further, if it fits and there is nothing `unread`.

    Else a new one first learns all the articles without BERT, which costs little.
    `scratch` keeps BERT's states and a checkpoint, so that the same call resumes.
    """
    _check(start, quick_folder, plan)
    torch.manual_seed(plan.seed)
    draw, quick = random.Random(plan.seed), Model.load(quick_folder)
    lessons, held_out = data.split(draw)
    reader = Tagger(_starting_network(start, plan), device)
    school = School(quick, (), draw)
    inherited = (
        None if unread or plan.adapter == "fresh" else _ranker_that_fits(start, quick_folder)
    )
    ranker = inherited or _new_ranker(school, reader, [*lessons, *lessons_of(unread)])
    models = digest_of(start.digest, quick_folder.digest)

    learner: ReaderLearner
    if plan.adapter == "keep":
        learner = StoredReaderLearner(school.method, reader, ranker, scratch / f"states-{models}")
        learner.store([*lessons, *held_out])
        batches = partial(_shuffled_batches, lessons, draw)
    else:
        learner = ReaderLearner(school.method, reader, ranker)
        size = _BATCH_ARTICLES[reader.device.type]
        batches = partial(_retold_batches, school.variations(lessons), size)
    checkpoint = (scratch / "checkpoint.safetensors", digest_of(models, data, plan, unread))
    fit(learner, batches, plan.epochs, checkpoint, _GENTLE_PACE if inherited else 1.0)

    best, right = _judged_in_cascade(quick, learner, held_out)
    notes = {
        "articles": data.sizes | {"unread": len(unread)},
        **{"adapter": plan.adapter, "epochs": plan.epochs, "seed": plan.seed},
        "held_out_read_exact": round(100 * float(right.mean()), 1),
    }
    meta = msgspec.structs.replace(
        quick.meta,
        tagger=reader.config,
        ranker=ranker.shape,
        cascade=Cascade(QUICK, _READ_BELOW, _WEIGHT),
        calibration=fit_calibration(best, right),
        training={"reader": notes},
    )
    return Model(meta, reader, ranker, quick=quick)


def _check(start: ModelFolder, quick: ModelFolder, plan: ReaderPlan) -> None:
    if start.meta.tagger.encoder != "bert":
        raise UsageError(
            f"{start.meta.name} has no BERT to start from; give accurate, or a model made from it"
        )
    if quick.meta.ranker is None:
        raise UsageError(f"{quick.meta.name} cannot be a quick model: it has the paper's ranker")
    if plan.base and plan.adapter != "fresh":
        raise UsageError("an adapter fits only its own base model; give --adapter fresh too")


def _starting_network(start: ModelFolder, plan: ReaderPlan) -> TaggerNetwork:
    if plan.adapter == "fresh":
        config = start.meta.tagger
        config = msgspec.structs.replace(config, base=plan.base or config.base)
        return TaggerNetwork(config, torch.zeros(0, dtype=torch.int32))
    network = tagger_network(start)
    network.fix(plan.adapter == "keep")
    return network


def _ranker_that_fits(start: ModelFolder, quick: ModelFolder) -> PlaceNetwork | None:
    """A cascade's ranker takes the quick tagger's states too, so it fits no other tagger."""
    if start.quick is None or start.quick.files[TAGGER] != quick.files[TAGGER]:
        return None
    ranker = Model.load(start).ranker
    assert isinstance(ranker, PlaceNetwork)
    return ranker


def _new_ranker(school: School, reader: Tagger, lessons: Sequence[Lesson]) -> PlaceNetwork:
    sizes = {"width": _WIDTH, "votes": _VOTES, "pair_buckets": _PAIR_BUCKETS}
    shape = msgspec.structs.replace(
        school.method.shape, reader_size=reader.network.encoder.size, **sizes
    )
    return school.fitted(shape, lessons, _START_EPOCHS).ranker


def _shuffled_batches(lessons: Sequence[Lesson], draw: random.Random) -> list[Sequence[Lesson]]:
    return batches_of(draw.sample(lessons, len(lessons)))


def _retold_batches(variations: Variations, size: int) -> list[Sequence[Lesson]]:
    return list(in_groups(variations.epoch(), size))


def _judged_in_cascade(
    quick: Model, learner: ReaderLearner, lessons: Sequence[Lesson]
) -> tuple[Floats, Flags]:
    """As `judge`, for the blend, on the lessons that the quick model would pass to the reader."""
    method = quick.method({})
    assert isinstance(method, PlaceMethod)
    with torch.no_grad():
        first = [
            method.score(method.tag(*fields_and_homes(some)))
            for some in in_groups(lessons, JUDGED_TOGETHER)
        ]
    blended = [
        (candidates, Scores(*(blend(*pair, _WEIGHT) for pair in zip(scores, second, strict=True))))
        for (candidates, scores), (_, second) in zip(first, learner.scored(lessons), strict=True)
    ]
    unsure = Calibration(*quick.meta.calibration)(judge(first, lessons)[0]) < _READ_BELOW
    best, right = judge(blended, lessons)
    return (best[unsure], right[unsure]) if unsure.sum() >= _FEWEST_UNSURE else (best, right)
