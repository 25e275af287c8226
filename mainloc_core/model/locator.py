"""One loaded model, ready to answer batches of articles."""

import threading
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch

from mainloc_core import schema
from mainloc_core.archive.articles import Texts
from mainloc_core.errors import UsageError
from mainloc_core.gazetteer.outlets import Outlets
from mainloc_core.model.cascade import articles_to_read, reconsidered
from mainloc_core.model.choice import ModelChoice, label_of
from mainloc_core.model.folder import ModelFolder
from mainloc_core.model.networks import Model, choose_device
from mainloc_core.ranking.answers import answer_table
from mainloc_core.ranking.excerpts import excerpts
from mainloc_core.ranking.name_method import CompletedMentions, NameMethod
from mainloc_core.ranking.place_method import PlaceMethod, TaggedReadings
from mainloc_core.ranking.ranked import Calibration, Ranked
from mainloc_core.ranking.spans import best_candidates, place_mentions
from mainloc_core.tagging import engine
from mainloc_core.text.articles import GivenArticles

_WORTH_ONE_THREAD = 20_000  # characters
_LOADING = threading.Lock()

Tagged = TaggedReadings | CompletedMentions


class Answers(NamedTuple):
    """The answer columns, those asked for and `model`; and how many articles a reader read."""

    table: pa.Table
    read_closely: int


class Locator:
    def __init__(self, choice: ModelChoice) -> None:
        folder = ModelFolder.read(choice.location)
        if (label := label_of(folder, choice.own, choice.read_below)) != choice.label:
            raise UsageError(f"this worker finds {label} at {choice.location}, not {choice.label}")
        remote = engine.remote_engine(choice.location) if engine.remote_engine else None
        self.choice = choice
        self.device = remote.device if remote else choose_device(choice.device)
        self.model = Model.load(folder, self.device, remote)
        self.method = self.model.method(choice.own.alias_numbers())
        self._outlets = Outlets(choice.own)
        self._spots = choice.own.spots()

    @torch.inference_mode()
    def tag(self, texts: Texts) -> Tagged:
        homes = np.fromiter(map(self._outlets.place_of, texts.outlets, texts.links), np.int64)
        return self.method.tag(GivenArticles(texts.plain, homes, np.array(texts.years)))

    @torch.inference_mode()
    def rank(
        self,
        texts: Texts,
        tagged: Tagged,
        candidates: int = 0,
        with_mentions: bool = False,
        with_excerpts: bool = False,
    ) -> Answers:
        ranked, read_closely = rank_places(self.model, self.method, tagged, self.choice.read_below)
        table = answer_table(ranked, texts.outlets, self._spots)
        if candidates:
            lists = best_candidates(ranked, texts.given, candidates)
            table = table.append_column(schema.CANDIDATES, lists)
        if with_mentions:
            lists = place_mentions(ranked, texts.given, self.method.place_chances)
            table = table.append_column(schema.MENTIONS, lists)
        if with_excerpts:
            table = table.append_column(schema.EXCERPT, excerpts(ranked))
        table = table.append_column(schema.MODEL, pa.repeat(self.choice.label, len(table)))
        return Answers(table, read_closely)

    def answer(self, texts: Texts, candidates: int = 0, with_mentions: bool = False) -> pa.Table:
        """Both steps, in a caller's process, whose number of threads is left as it was."""
        threads = torch.get_num_threads()
        try:
            # Threads cost the small model more than they gain, but so does changing their number.
            if not self.choice.is_slow and texts.characters > _WORTH_ONE_THREAD:
                _use_threads(1)
            return self.rank(texts, self.tag(texts), candidates, with_mentions).table
        finally:
            _use_threads(threads)


def rank_places(
    model: Model, method: PlaceMethod | NameMethod, tagged: Tagged, read_below: float | None
) -> tuple[Ranked, int]:
    """The answers, and how many of the articles a reader read."""
    calibration = Calibration(*(model.quick or model).meta.calibration)
    if isinstance(method, NameMethod) and isinstance(tagged, CompletedMentions):
        return Ranked.of(*method.score(tagged), calibration), 0
    assert isinstance(method, PlaceMethod) and isinstance(tagged, TaggedReadings)
    first = Ranked.of(*method.score(tagged), calibration)
    if not read_below or not (read := articles_to_read(first, read_below)).any():
        return first, 0
    return reconsidered(model, tagged, first, read), int(read.sum())


def shared_locator(choice: ModelChoice) -> Locator:
    """Each process loads a model once, however often and in however many threads it is asked."""
    with _LOADING:
        return _loaded(choice)


def worker_locator(choice: ModelChoice) -> Locator:
    """For a worker of a run, which has one core."""
    _use_threads(1)
    return shared_locator(choice)


_loaded = lru_cache(maxsize=4)(Locator)


def _use_threads(count: int) -> None:
    if torch.get_num_threads() != count:  # setting it discards the compiled kernels
        torch.set_num_threads(count)
