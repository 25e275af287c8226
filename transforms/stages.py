"""The stages of a run. Each takes tasks, and gives the names of those that it has finished.

A task says where its data is, and every stage is one straight line, so nothing is shuffled.
"""

import apache_beam as beam

from mainloc_core.output.formats.conversion import Conversion
from mainloc_core.output.matching.tasks import Match
from mainloc_core.output.settings import Job
from mainloc_core.output.shards import Cut
from mainloc_core.output.writing import Write
from transforms.shards import RankPlaces, ReadShard, StageRows, TagPlaces


class ShardFiles(beam.PTransform):
    """Cut large files into portions that workers can read apart."""

    def expand(self, cuts: beam.PCollection) -> beam.PCollection:
        return cuts | "Cut" >> beam.Map(_run)


class LocateShards(beam.PTransform):
    """Answer each shard's articles and stage their rows. The text never leaves its worker."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job

    def expand(self, shards: beam.PCollection) -> beam.PCollection:
        return (
            shards
            | "Read" >> beam.ParDo(ReadShard())
            | "Tag" >> beam.ParDo(TagPlaces(self._job.model))
            | "Rank" >> beam.ParDo(RankPlaces(self._job))
            | "Stage" >> beam.ParDo(StageRows(self._job))
        )


class MatchArticles(beam.PTransform):
    """Find the repeats and edits among the staged records and the folder's own."""

    def expand(self, ranges: beam.PCollection) -> beam.PCollection:
        return ranges | "Match" >> beam.Map(_run)


class WriteParts(beam.PTransform):
    """Find each province's stories and write its new parts, for the commit to put in place."""

    def expand(self, writes: beam.PCollection) -> beam.PCollection:
        return writes | "Write" >> beam.Map(_run)


class ConvertParts(beam.PTransform):
    """Stage the rows of a folder of an earlier format, as LocateShards does those of new files."""

    def expand(self, conversions: beam.PCollection) -> beam.PCollection:
        return conversions | "Convert" >> beam.Map(_run)


def _run(task: Cut | Match | Write | Conversion) -> str:
    task.run()
    return task.name
