"""The four steps that take a shard from its files to its staged rows, a batch at a time."""

import pickle
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import apache_beam as beam

from mainloc_core.archive.articles import ArticleBatch
from mainloc_core.archive.batches import read_batches
from mainloc_core.errors import WorkerError
from mainloc_core.output.settings import Job
from mainloc_core.output.shards import Shard, ShardWriter
from transforms.model import ModelDoFn

if TYPE_CHECKING:
    from mainloc_core.model.locator import Answers, Tagged


class ShardBatch(NamedTuple):
    """A batch on its way through the steps. One with no articles is neither tagged nor ranked."""

    shard: Shard
    number: int
    articles: ArticleBatch
    tagged: "Tagged | None" = None
    answers: "Answers | None" = None
    device: str = ""


class ShardBatchCoder(beam.coders.Coder):
    """Beam's own coder pickles batches only to measure them, which takes a tenth of a run."""

    def encode(self, value: ShardBatch) -> bytes:
        return pickle.dumps(value)

    def decode(self, encoded: bytes) -> ShardBatch:
        return pickle.loads(encoded)

    def estimate_size(self, value: ShardBatch) -> int:
        return value.articles.texts.characters


beam.coders.registry.register_coder(ShardBatch, ShardBatchCoder)


class ReadShard(beam.DoFn):
    def process(self, shard: Shard) -> Iterator[ShardBatch]:
        for number, articles in enumerate(read_batches(shard.portions, shard.options)):
            yield ShardBatch(shard, number, articles)


class TagPlaces(ModelDoFn):
    """Find and read the place names."""

    def process(self, batch: ShardBatch) -> Iterator[ShardBatch]:
        texts = batch.articles.texts
        yield batch._replace(tagged=self.locator.tag(texts)) if len(texts) else batch


class RankPlaces(ModelDoFn):
    """Rank each article's candidate places."""

    def __init__(self, job: Job) -> None:
        super().__init__(job.model)
        self._asked = job.candidates, job.columns.mentions, job.columns.excerpts

    def process(self, batch: ShardBatch) -> Iterator[ShardBatch]:
        if batch.tagged is not None:
            texts, locator = batch.articles.texts, self.locator
            answers = locator.rank(texts, batch.tagged, *self._asked)
            batch = batch._replace(tagged=None, answers=answers, device=locator.device)
        yield batch


class StageRows(beam.DoFn):
    """Needs a shard's batches together and in order, as fusing the steps gives them."""

    def __init__(self, job: Job) -> None:
        self._columns, self._topics = job.columns, job.topics

    def start_bundle(self) -> None:
        self._next: tuple[str, int] | None = None

    def process(self, batch: ShardBatch) -> Iterator[str]:
        shard = batch.shard
        if batch.number == 0:
            self._writer = ShardWriter(shard, self._columns, self._topics, shard.ids)
        elif (shard.name, batch.number) != self._next:
            raise WorkerError("the runner parted the batches of a shard; it must fuse the steps")
        self._next = (shard.name, batch.number + 1)
        self._writer.add(batch.articles, batch.answers, batch.device)
        if batch.articles.is_last:
            self._writer.finish()
            yield shard.name
