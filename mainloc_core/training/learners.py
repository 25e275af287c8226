"""How each kind of ranker scores lessons while it learns."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mainloc_core.gazetteer.lexicon import Lexicon
from mainloc_core.model.networks import Model
from mainloc_core.ranking.features import Facts
from mainloc_core.ranking.finding import MentionFinder
from mainloc_core.ranking.name_method import FeatureWeights, NameMethod
from mainloc_core.ranking.passages import passages_of
from mainloc_core.ranking.place_inputs import place_inputs
from mainloc_core.ranking.place_method import PlaceMethod, state_size
from mainloc_core.ranking.place_network import PlaceNetwork
from mainloc_core.ranking.shape import RankerShape
from mainloc_core.ranking.usage import NameCounts, Usage
from mainloc_core.tagging.config import Schedule
from mainloc_core.tagging.precision import has_bfloat16
from mainloc_core.tagging.reader import CloseReading
from mainloc_core.tagging.tagger import Tagger, edges_of
from mainloc_core.tagging.tags import tags_of
from mainloc_core.training.augmentation import swapped_copies
from mainloc_core.training.corpus import Sentence, join_sentences
from mainloc_core.training.examples import Example, Targets
from mainloc_core.training.fitting import Learner
from mainloc_core.training.lessons import Lesson, given_articles

_RANKER_RATE, _TAGGER_RATE, _PAPER_RATE = 0.012, 0.0015, 0.1
_RANKER_RATE_WITH_READER, _PROJECTION_RATE, _ADAPTER_RATE = 0.004, 0.002, 0.0006
_TAGGED_PER_ARTICLE, _TAGGING_WEIGHT = 4, 0.5


class PlaceLearner(Learner):
    """A new ranker over a tagger that is kept."""

    def __init__(self, model: Model, shape: RankerShape) -> None:
        super().__init__()
        self.ranker = PlaceNetwork(shape, state_size(model.tagger.network, shape))
        self.tagger = model.tagger
        self.method = PlaceMethod(self.tagger, self.ranker, model.name_counts, {})

    def prepare(self, lessons: Sequence[Lesson]) -> Example:
        tagged = self.method.tag(given_articles(lessons))
        return _example(tagged.facts, lessons, self.ranker.shape, tagged.states)

    def forward(self, example: Example) -> Sequence[Tensor]:
        return self.ranker(example.inputs, example.text.to(self.ranker.kinds.device))

    def rates(self) -> list[tuple[nn.Module, float]]:
        return [(self.ranker, _RANKER_RATE)]


class JointLearner(PlaceLearner):
    """A window tagger learns with the ranker, and keeps learning a corpus's tags too.

    It is asked only about the two ends of each match of the lexicon.
    """

    prepares_apart = True
    windows: Tensor
    tags: Tensor

    def __init__(self, model: Model, shape: RankerShape, corpus: Sequence[Sentence]) -> None:
        super().__init__(model, shape)
        self.network = copy.deepcopy(model.tagger.network)
        self.network.fix(False)
        if self.network.bigrams:  # they would learn the articles by heart
            self.network.bigrams.requires_grad_(False)
        self.tagger = Tagger(self.network)
        copies = swapped_copies(corpus, Schedule(swapped_copies=1))
        text, spans = join_sentences([*corpus, *copies], self.tagger.config.types)
        hits = self.method.lexicon.finder.find(text.codes)
        hits = hits.take(self.method.lexicon.entry_counts[hits.names] > 0)
        edges = edges_of(hits.starts, hits.ends)
        windows, tags = self.tagger.windows_at(text, edges), tags_of(spans, len(text.codes))[edges]
        self.register_buffer("windows", torch.from_numpy(windows), persistent=False)
        self.register_buffer("tags", torch.from_numpy(tags), persistent=False)

    def prepare(self, lessons: Sequence[Lesson]) -> Example:
        facts = Facts(self.method.finder.find(given_articles(lessons)), self.method.usage)
        edges = edges_of(facts.hits.starts, facts.hits.ends)
        windows = self.tagger.windows_at(facts.mentions.text, edges).astype(np.int32)
        return _example(facts, lessons, self.ranker.shape, windows)

    def forward(self, example: Example) -> Sequence[Tensor]:
        states = self.network.encode_centres(torch.from_numpy(example.text).to(self.windows))
        return self.ranker(example.inputs, states.view(-1, 2 * states.shape[1]))

    def loss(self, example: Example) -> Tensor:
        if not len(self.tags):
            return super().loss(example)
        count = _TAGGED_PER_ARTICLE * len(example.targets.exactness)
        chosen = torch.randint(len(self.tags), (count,), device=self.tags.device)
        scores = self.network.output(self.network.encode_centres(self.windows[chosen]))
        tagging = functional.cross_entropy(scores, self.tags[chosen])
        return super().loss(example) + _TAGGING_WEIGHT * tagging

    def rates(self) -> list[tuple[nn.Module, float]]:
        return [(self.ranker, _RANKER_RATE), (self.network, _TAGGER_RATE)]


class ReaderLearner(Learner):
    """A ranker over a reader's vectors. Unless the reader is fixed, it learns too."""

    def __init__(self, reader: Tagger, ranker: PlaceNetwork, counts: NameCounts) -> None:
        super().__init__()
        self.reader, self.network, self.ranker = reader, reader.network, ranker.to(reader.device)
        self.finder = MentionFinder(Lexicon({}), ranker.shape)
        self._usage = Usage(counts, self.finder.lexicon)
        self.prepares_apart = not self.network.is_fixed

    def prepare(self, lessons: Sequence[Lesson]) -> Example:
        facts = Facts(self.finder.find(given_articles(lessons)), self._usage)
        passages = passages_of(facts, self.reader, np.ones(len(lessons), dtype=bool))
        vectors = None
        if self.network.is_fixed:
            self.network.eval()
            vectors = self.reader.read(passages)
        return _example(facts, lessons, self.ranker.shape, (passages, vectors))

    def forward(self, example: Example) -> Sequence[Tensor]:
        (passages, kept), device = example.text, self.reader.device
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
            vectors = self.network.read(passages) if kept is None else torch.from_numpy(kept)
        close = CloseReading.of(vectors.to(device), passages.mention_counts)
        return self.ranker(example.inputs, None, close)

    def rates(self) -> list[tuple[nn.Module, float]]:
        assert self.network.projection is not None
        own = [(self.network.projection, _PROJECTION_RATE), (self.network.encoder, _ADAPTER_RATE)]
        return [(self.ranker, _RANKER_RATE_WITH_READER), *([] if self.network.is_fixed else own)]


class NameLearner(Learner):
    """The paper's three weights."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.ranker, self.tagger = FeatureWeights(), model.tagger
        self._method = NameMethod(model.tagger, self.ranker, {})

    def prepare(self, lessons: Sequence[Lesson]) -> Example:
        candidates = self._method.candidates(self._method.tag(given_articles(lessons)))
        features = torch.from_numpy(candidates.features).float()
        return Example(Targets.of(candidates, lessons), features)

    def forward(self, example: Example) -> Sequence[Tensor]:
        main = self.ranker(example.inputs)
        return main, torch.zeros_like(main)

    def rates(self) -> list[tuple[nn.Module, float]]:
        return [(self.ranker, _PAPER_RATE)]


def _example(facts: Facts, lessons: Sequence[Lesson], shape: RankerShape, text: object) -> Example:
    return Example(Targets.of(facts.candidates, lessons), place_inputs(facts, shape), text)
