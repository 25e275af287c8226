"""Train a cascade: a BERT reader and its ranker, behind a quick model that is kept."""

from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
import torch

from mainloc_core.model.choice import digest_of
from mainloc_core.model.folder import QUICK, Cascade
from mainloc_core.model.networks import Model
from mainloc_core.ranking.features import todays_features
from mainloc_core.ranking.place_network import PlaceNetwork
from mainloc_core.ranking.ranked import Calibration
from mainloc_core.ranking.shape import RankerShape
from mainloc_core.ranking.usage import NameCounts
from mainloc_core.tagging.config import TaggerConfig
from mainloc_core.tagging.network import TaggerNetwork
from mainloc_core.tagging.tagger import Tagger
from mainloc_core.training.course import Course
from mainloc_core.training.judging import Trial, fit_calibration
from mainloc_core.training.learners import ReaderLearner
from mainloc_core.training.retelling import Reteller

EPOCHS, GENTLE_PACE = 4, 0.3  # the pace is for a ranker that already has much to forget
_VOTES, _PAIR_BUCKETS = 32, 1  # the reader's vectors do what character pairs would
_LARGEST_BATCH = {"cpu": 16, "cuda": 256}  # gradients through BERT take much memory
_WEIGHT = 0.75
_CHANGES_TO_CATCH, _FEWEST_CHANGES, _USUAL_THRESHOLD = 0.9, 30, 0.9
_GATE_ARTICLES, _FEWEST_READ = 8000, 50

Adapter = Literal["keep", "tune", "fresh"]


def new_reader(config: TaggerConfig, counts: NameCounts, device: str) -> ReaderLearner:
    network = TaggerNetwork(config, torch.zeros(0, dtype=torch.int32))
    shape = RankerShape(todays_features(), config.projection_size, _VOTES, _PAIR_BUCKETS)
    shape = msgspec.structs.replace(shape, sees_tagger=False, has_reader=True)
    return ReaderLearner(Tagger(network, device), PlaceNetwork(shape, 0), counts)


def continued_reader(start: Model, adapter: Adapter, counts: NameCounts) -> ReaderLearner:
    assert start.meta.ranker is not None
    ranker = PlaceNetwork(msgspec.structs.replace(start.meta.ranker, sees_tagger=False), 0)
    ranker.load_state_dict(start.ranker.state_dict(), strict=False)
    start.tagger.network.fix(adapter == "keep")
    return ReaderLearner(start.tagger, ranker, counts)


def teach_reader(
    learner: ReaderLearner,
    counts: NameCounts,
    course: Course,
    epochs: int,
    seed: int,
    checkpoint: Path,
    pace: float = 1.0,
) -> None:
    """A reader that learns too resumes from the checkpoint."""
    torch.manual_seed(seed)
    if learner.network.is_fixed:
        course.teach_as_given(learner, epochs, seed, pace)
        return
    job = digest_of(learner.reader.config, course.labelled, course.sizes, epochs, seed, pace)
    reteller, size = Reteller(learner.finder, counts), _LARGEST_BATCH[learner.reader.device.type]
    course.teach_retold(learner, reteller, epochs, seed, size, (checkpoint, job), pace)


def cascade_of(quick: Model, learner: ReaderLearner, course: Course) -> Model:
    """Put a reader behind a quick model, and fit its threshold and its confidence."""
    learner.network.fix()
    meta = msgspec.structs.replace(
        quick.meta,
        tagger=learner.reader.config,
        ranker=learner.ranker.shape,
        cascade=Cascade(QUICK, 1, _WEIGHT),
        calibration=Calibration(),
    )
    model = Model(meta, learner.reader, learner.eval().ranker.cpu(), quick=quick)
    sample = course.unlabelled[:: len(course.unlabelled) // _GATE_ARTICLES + 1]
    quickly, closely = Trial.of(quick, course.held_out), Trial.of(model, course.held_out)
    pair = (Trial.of(quick, sample), Trial.of(model, sample)) if sample else (quickly, closely)
    threshold = learned_threshold(*pair)

    is_read = quickly.is_short | (quickly.confidence < threshold)
    counted = is_read | (is_read.sum() < _FEWEST_READ)
    exact = np.where(is_read, closely.is_right, quickly.is_right).mean()
    notes = {"articles": course.sizes, "held_out_exact": round(100 * float(exact), 1)}
    return model.with_meta(
        cascade=Cascade(QUICK, threshold, _WEIGHT),
        calibration=fit_calibration(closely.confidence[counted], closely.is_right[counted]),
        training={"reader": notes},
    )


def learned_threshold(quickly: Trial, closely: Trial) -> float:
    """The quick confidence under which lie nearly all of the answers that reading changes."""
    changed = quickly.confidence[(quickly.places != closely.places) & ~quickly.is_short]
    if len(changed) < _FEWEST_CHANGES:
        return _USUAL_THRESHOLD
    return round(float(np.quantile(changed, _CHANGES_TO_CATCH)), 3)
