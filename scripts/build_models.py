"""Rebuild the shipped models from the data: python -m scripts.build_models DATA

training_data/sources.tsv lists what DATA holds. Each step keeps its result in the scratch folder,
so the same command resumes, and steps that do not need each other can run side by side.
"""

import logging
import random
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import msgspec
import torch

from mainloc_core.gazetteer.lexicon import Lexicon
from mainloc_core.gazetteer.places import NOWHERE
from mainloc_core.model.folder import META, SHIPPED, SHIPPED_NAMES, ModelFolder
from mainloc_core.model.networks import Model, choose_device
from mainloc_core.ranking.features import todays_features
from mainloc_core.ranking.finding import MentionFinder
from mainloc_core.ranking.shape import RankerShape
from mainloc_core.ranking.usage import NameCounts
from mainloc_core.tagging.config import BaseModel, TaggerConfig
from mainloc_core.training import ranker, reader
from mainloc_core.training.clauses import Clause, clauses_round_names, placeless_lessons, tagged_by
from mainloc_core.training.corpus import Sentence
from mainloc_core.training.course import Course
from mainloc_core.training.learners import ReaderLearner
from mainloc_core.training.lessons import Lesson
from mainloc_core.training.teaching import taught_lessons, with_headlines
from pipelines import train
from pipelines.command import Parser, run
from scripts.build_vectors import write_vectors
from scripts.training_set import LABELS, check_sources, corpus_files, shipped_course, tagged_corpus

log = logging.getLogger(__name__)
Result = TypeVar("Result")
Answers = list[tuple[dict[int, float], dict[int, float]]]  # main places, and subjects

_READER = TaggerConfig("bert", "softmax", ("LOC",), 1, 0, projection_size=96)
TEACHER = msgspec.structs.replace(
    _READER, longest_piece=320, snippets=8, base=BaseModel(adapter_rank=32)
)
READER = msgspec.structs.replace(
    _READER, longest_piece=96, snippets=3, base=BaseModel(adapter_rank=24, layers=8)
)
EPOCHS = {"teacher": 3, "default": 4, "reader": 2}
PLACELESS_CLAUSES = 12_000  # that the teacher learns from


class Build:
    def __init__(self, data: Path, scratch: Path) -> None:
        self.data, self.scratch, self.device = data, scratch, choose_device("auto")

    def paper(self) -> Model:
        folder = self._tagger(
            "paper", "paper", [self.data / "ner/china_people_daily/train.jsonl.gz"]
        )
        labelled = self.data / "gold" / "train.jsonl.gz"
        _train(
            "ranker",
            "--method=names",
            "--allow-worse",
            "--labelled",
            labelled,
            "--model",
            folder,
            "--output",
            folder,
        )
        return Model.load(ModelFolder.read(str(folder)))

    def default(self) -> Model:
        """The small tagger learns BERT's tags, and the ranker the teacher's answers."""
        start = Model.load(ModelFolder.read(str(self.first_tagger)), self.device)
        tagged = [*tagged_corpus(self.data), *self.tagged_clauses]
        course = replace(self.taught_course, tagged=tagged, unlabelled=())
        start = replace(start, name_counts=self.counts)
        return ranker.train_ranker(start, "places", course, EPOCHS["default"], seed=0)

    def accurate(self) -> Model:
        quick = Model.load(ModelFolder.read("default"))
        model = reader.cascade_of(quick, self.reader, self.taught_course)
        assert model.meta.cascade
        return model.with_meta(cascade=msgspec.structs.replace(model.meta.cascade, quick="default"))

    @cached_property
    def course(self) -> Course:
        return shipped_course(self.data)

    @cached_property
    def counts(self) -> NameCounts:
        kind = dict[str, tuple[int, int]]
        return self._kept("counts", kind, lambda: ranker.name_counts(self.course.unlabelled))

    @cached_property
    def first_tagger(self) -> Path:
        return self._tagger("first_tagger", "default", corpus_files(self.data))

    @cached_property
    def bert_tagger(self) -> Path:
        recipe = LABELS / "bert_tagger.toml"
        return self._tagger("bert_tagger", recipe, corpus_files(self.data), with_vectors=False)

    @cached_property
    def finder(self) -> MentionFinder:
        return MentionFinder(Lexicon({}), RankerShape(todays_features(), reads_per_name=1))

    @cached_property
    def clauses(self) -> list[Clause]:
        def find() -> list[Clause]:
            return list(clauses_round_names(self.finder, self.course.unlabelled))

        return self._kept("clauses", list[Clause], find)

    @cached_property
    def tagged_clauses(self) -> list[Sentence]:
        def tag() -> list[Sentence]:
            model = Model.load(ModelFolder.read(str(self.bert_tagger)), self.device)
            return tagged_by(model.tagger, self.clauses)

        return self._kept("tagged_clauses", list[Sentence], tag)

    @cached_property
    def teacher(self) -> ReaderLearner:
        """All of BERT, over a long passage. It is too slow to ship."""
        placeless = placeless_lessons(self.finder, self.clauses, self.tagged_clauses)
        some = random.Random(0).sample(placeless, min(len(placeless), PLACELESS_CLAUSES))
        course = replace(self.course, labelled=[*self.course.labelled, *some])
        return self._reader("teacher", TEACHER, course)

    @cached_property
    def taught_course(self) -> Course:
        clauses = [Lesson("", text, NOWHERE, {}, year=year) for text, year, _ in self.clauses]
        texts = with_headlines([*self.course.unlabelled, *clauses])
        texts.sort(key=lambda each: len(each.title) + len(each.body))  # this spares a GPU padding

        def answer() -> Answers:
            lessons = taught_lessons([self.teacher], texts)
            return [({**each.answers}, {**(each.subjects or {})}) for each in lessons]

        taught = [
            text._replace(answers=answers, subjects=subjects, is_labelled=False)
            for text, (answers, subjects) in zip(
                texts, self._kept("answers", Answers, answer), strict=True
            )
        ]
        return replace(self.course, taught=taught)

    @cached_property
    def reader(self) -> ReaderLearner:
        return self._reader("reader", READER, self.taught_course)

    def _reader(self, name: str, config: TaggerConfig, course: Course) -> ReaderLearner:
        torch.manual_seed(0)
        learner = reader.new_reader(config, self.counts, self.device)
        checkpoint = self.scratch / f"{name}.safetensors"
        reader.teach_reader(learner, self.counts, course, EPOCHS[name], 0, checkpoint)
        return learner

    def _tagger(
        self, name: str, recipe: object, corpora: list[Path], with_vectors: bool = True
    ) -> Path:
        folder, vectors = self.scratch / name, self.scratch / f"{name}.vectors"
        if not (folder / META).exists():
            flags = ["--dev", self.data / "ner" / "china_people_daily" / "dev.jsonl.gz"]
            if with_vectors:
                write_vectors(vectors)
                flags += ["--vectors", vectors]
            elif self.device != "cpu":
                flags.append("--bfloat16")
            _train("tagger", "--recipe", recipe, "--output", folder, "--train", *corpora, *flags)
        return folder

    def _kept(self, name: str, kind: type[Result], make: Callable[[], Result]) -> Result:
        path = self.scratch / f"{name}.msgpack"
        if not path.exists():
            draft = path.with_suffix(".draft")
            draft.write_bytes(msgspec.msgpack.encode(make()))
            draft.replace(path)
            log.info("Made %s", path)
        return msgspec.msgpack.decode(path.read_bytes(), type=kind)


def _train(*arguments: object) -> None:
    if code := run(train.main, list(map(str, arguments))):
        sys.exit(code)


def main(arguments: list[str]) -> int:
    steps = ["counts", "first_tagger", "bert_tagger", "clauses", "taught_course", "reader"]
    parser = Parser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--steps", nargs="+", choices=[*steps, *SHIPPED_NAMES], default=SHIPPED_NAMES
    )
    parser.add_argument("--scratch", type=Path, default=Path("build/models"))
    flags = parser.parse_args(arguments)
    check_sources(flags.data)
    torch.set_flush_denormal(True)
    flags.scratch.mkdir(parents=True, exist_ok=True)
    build = Build(flags.data, flags.scratch)
    for name in flags.steps:
        step = getattr(build, name)
        if name in SHIPPED_NAMES:
            step().with_meta(name=name).packed().write(str(SHIPPED / name))
    return 0


if __name__ == "__main__":
    sys.exit(run(main))
