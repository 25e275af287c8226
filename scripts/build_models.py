"""Rebuild the shipped models from the data: python -m scripts.build_models DATA [--models NAME...]

training_data/sources.tsv lists what DATA holds. Taggers and the reader resume from --scratch.
"""

import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import torch

from mainloc_core.model.folder import META, SHIPPED, ModelFolder
from mainloc_core.model.networks import Model, choose_device
from mainloc_core.tagging.config import TaggerConfig
from mainloc_core.training import ranker, reader
from pipelines import train
from pipelines.command import Parser, run
from scripts.build_vectors import write_vectors
from scripts.training_set import check_sources, corpus_files, shipped_course, tagged_corpus

TEACHERS, EPOCHS = 3, 3
READER = TaggerConfig(
    encoder="bert",
    head="softmax",
    types=("LOC",),
    character_size=1,
    segment_size=0,
    longest_piece=96,
    snippets=2,
    projection_size=96,
)


def build_paper(data: Path, scratch: Path) -> Model:
    folder = _tagger("paper", [data / "ner/china_people_daily/train.jsonl.gz"], data, scratch)
    flags = ["--labelled", data / "gold/train.jsonl.gz", "--model", folder, "--output", folder]
    _train("ranker", "--method=names", "--allow-worse", *flags)
    return Model.load(ModelFolder.read(str(folder)))


def build_default(data: Path, scratch: Path) -> Model:
    folder = _tagger("default", corpus_files(data), data, scratch)
    start = Model.load(ModelFolder.read(str(folder)), choose_device("auto"))
    course = replace(shipped_course(data), tagged=tagged_corpus(data))
    torch.set_num_threads(1)  # its steps are too small to share
    return ranker.train_ranker(start, "places", course, EPOCHS, 0, TEACHERS)


def build_accurate(data: Path, scratch: Path) -> Model:
    """With a fresh adapter, behind the shipped default."""
    quick, course = Model.load(ModelFolder.read("default")), shipped_course(data)
    torch.manual_seed(0)
    learner = reader.new_reader(READER, quick.name_counts, choose_device("auto"))
    checkpoint = scratch / "reader.safetensors"
    reader.teach_reader(learner, quick.name_counts, course, EPOCHS, 0, checkpoint)
    model = reader.cascade_of(quick, learner, course)
    return model.with_meta(cascade=msgspec.structs.replace(model.meta.cascade, quick="default"))


BUILDERS = {"paper": build_paper, "default": build_default, "accurate": build_accurate}


def _tagger(recipe: str, corpora: list[Path], data: Path, scratch: Path) -> Path:
    folder, vectors = scratch / recipe, scratch / "vectors.txt"
    if not (folder / META).exists():
        write_vectors(vectors)
        flags = ["--vectors", vectors, "--dev", data / "ner/china_people_daily/dev.jsonl.gz"]
        _train("tagger", "--recipe", recipe, "--output", folder, "--train", *corpora, *flags)
    return folder


def _train(*arguments: object) -> None:
    if code := run(train.main, list(map(str, arguments))):
        sys.exit(code)


def main(arguments: list[str]) -> int:
    parser = Parser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", nargs="+", choices=BUILDERS, default=list(BUILDERS))
    parser.add_argument("--scratch", type=Path, default=Path("build/models"))
    flags = parser.parse_args(arguments)
    check_sources(flags.data)
    torch.set_flush_denormal(True)
    flags.scratch.mkdir(parents=True, exist_ok=True)
    for name in flags.models:
        model = BUILDERS[name](flags.data, flags.scratch)
        model.with_meta(name=name).packed().write(str(SHIPPED / name))
    return 0


if __name__ == "__main__":
    sys.exit(run(main))
