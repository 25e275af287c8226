"""How a ranker over BERT's states learns: with the adapter, or from states that are stored."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from tqdm import tqdm

from mainloc_core.model.choice import digest_of
from mainloc_core.ranking.candidates import Candidates
from mainloc_core.ranking.mentions import Mentions
from mainloc_core.ranking.place_method import PlaceMethod
from mainloc_core.ranking.place_network import PlaceNetwork
from mainloc_core.tagging.engine import Work, performed
from mainloc_core.tagging.reader import CloseReading, read_closely
from mainloc_core.tagging.tagger import Tagger
from mainloc_core.training.fitting import Learner
from mainloc_core.training.lessons import Lesson, fields_and_homes, in_groups

log = logging.getLogger(__name__)
_RANKER_RATE, _ADAPTER_RATE = 0.003, 0.0004
_READ_TOGETHER = 32


class ReaderLearner(Learner):
    """The adapter learns with the ranker."""

    def __init__(self, quick: PlaceMethod, reader: Tagger, ranker: PlaceNetwork) -> None:
        super().__init__()
        self._quick = quick
        self.reader, self.adapter, self.ranker = reader, reader.network.encoder, ranker

    def forward(self, lessons: Sequence[Lesson]) -> tuple[Candidates, Sequence[Tensor]]:
        tagged = self._quick.tag(*fields_and_homes(lessons))
        reading = self._read(lessons, tagged.readings.mentions)
        inputs = self._quick.inputs(tagged, self.ranker.shape)._replace(close_reading=reading)
        return tagged.readings.candidates, self.ranker(inputs)

    def rates(self) -> list[tuple[nn.Module, float]]:
        return [(self.ranker, _RANKER_RATE), (self.adapter, _ADAPTER_RATE)]

    def _read(self, lessons: Sequence[Lesson], mentions: Mentions) -> CloseReading:
        return read_closely(self.reader, mentions.text, mentions.hits, self._with_gradients)

    def _with_gradients(self, work: Work) -> Tensor:
        device = self.reader.device
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            return performed(self.reader.network, work, device).cpu()


class StoredReaderLearner(ReaderLearner):
    """The adapter is kept as it is, so each lesson is read once, into a file in `folder`."""

    def __init__(
        self, quick: PlaceMethod, reader: Tagger, ranker: PlaceNetwork, folder: Path
    ) -> None:
        super().__init__(quick, reader, ranker)
        self._folder = folder

    def store(self, lessons: Sequence[Lesson]) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        unread = [lesson for lesson in lessons if not self._file_of(lesson).exists()]
        log.info("Reading %d articles with BERT", len(unread))
        groups = list(in_groups(unread, _READ_TOGETHER))
        for some in tqdm(groups, leave=False, disable=None, unit="batch"):
            mentions = self._quick.find(*fields_and_homes(some)).mentions
            reading = read_closely(self.reader, mentions.text, mentions.hits)
            counts = np.bincount(mentions.articles, minlength=len(some)).tolist()
            parts = zip(reading.mentions.split(counts), reading.articles.split(1), strict=True)
            for lesson, (own, article) in zip(some, parts, strict=True):
                draft = self._folder / "draft"
                save_file({"mentions": own.half(), "articles": article.half()}, draft)
                draft.replace(self._file_of(lesson))

    def rates(self) -> list[tuple[nn.Module, float]]:
        return [(self.ranker, _RANKER_RATE)]

    def _read(self, lessons: Sequence[Lesson], mentions: Mentions) -> CloseReading:
        stored = [load_file(self._file_of(lesson)) for lesson in lessons]
        parts = ([each[name] for each in stored] for name in CloseReading._fields)
        return CloseReading(*(torch.cat(part).float() for part in parts))

    def _file_of(self, lesson: Lesson) -> Path:
        return self._folder / f"{digest_of(lesson.title, lesson.body, lesson.home)}.safetensors"
