"""Have the reader look again at the articles that the quick model is unsure of, and short ones."""

import numpy as np
import torch

from mainloc_core.arrays import Flags, Floats
from mainloc_core.model.networks import Model
from mainloc_core.ranking.candidates import Scores
from mainloc_core.ranking.passages import passages_of
from mainloc_core.ranking.place_method import TaggedReadings, scores_of
from mainloc_core.ranking.place_network import PlaceNetwork
from mainloc_core.ranking.ranked import Calibration, Ranked
from mainloc_core.tagging.reader import CloseReading

LONGEST_ALWAYS_READ = 80  # characters. These cost little, and one false name can decide them.


def articles_to_read(first: Ranked, read_below: float) -> Flags:
    """A threshold of 1 takes every article, since no confidence is that high."""
    text = first.candidates.mentions.text
    is_short = text.ends[1::2] - text.starts[::2] <= LONGEST_ALWAYS_READ
    return (first.confidence < read_below) | is_short


def reconsidered(model: Model, tagged: TaggedReadings, first: Ranked, read: Flags) -> Ranked:
    """The articles that are read get a blend of both models' scores, and this one's calibration."""
    assert model.meta.cascade and model.quick and isinstance(model.ranker, PlaceNetwork)
    second = scores_of(model.ranker, tagged, _close_reading(model, tagged, read))
    in_candidates = read[first.candidates.articles]
    in_links = in_candidates[first.candidates.links.candidates]
    masks = (in_candidates, in_candidates, in_links, in_links)
    weight = model.meta.cascade.weight
    scores = Scores(
        *(
            np.where(is_read, blend(quick, close, weight), quick)
            for is_read, quick, close in zip(masks, first.scores, second, strict=True)
        )
    )
    pairs = zip(model.meta.calibration, model.quick.meta.calibration, strict=True)
    calibration = Calibration(*(np.where(read, ours, quick) for ours, quick in pairs))
    return Ranked.of(first.candidates, scores, calibration)


def blend(quick: Floats, close: Floats, weight: float) -> Floats:
    return (1 - weight) * quick + weight * close


def _close_reading(model: Model, tagged: TaggedReadings, read: Flags) -> CloseReading:
    """With zeros for what is not read, since ranking all costs less than taking some apart."""
    counts = np.bincount(tagged.facts.mentions.articles, minlength=len(read))
    found = model.tagger.read(passages_of(tagged.facts, model.tagger, read))
    vectors = np.zeros((len(counts) + counts.sum(), found.shape[1]), dtype=np.float32)
    vectors[np.repeat(read, counts + 1)] = found
    return CloseReading.of(torch.from_numpy(vectors), counts)
