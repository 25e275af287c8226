"""Rebuild the shipped models from the data: python -m scripts.build_models DATA [--models NAME...]

docs/training.md says what DATA holds. `accurate` keeps its adapter, and must follow `default`.
"""

import argparse
import logging
import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import torch

from mainloc_core.gazetteer.places import data_rows
from mainloc_core.model.folder import SHIPPED, ModelFolder
from mainloc_core.model.networks import Model, choose_device
from mainloc_core.training import ranker, reader
from mainloc_core.training.ranker import RankerData
from pipelines import train
from pipelines.command import run
from scripts.build_vectors import write_vectors
from scripts.training_set import CORPORA, LABELS, training_set

TEACHERS, READER_EPOCHS = 4, 6


def command(*arguments: object) -> None:
    if code := run(train.main, list(map(str, arguments))):
        sys.exit(code)


def trained_tagger(recipe: str, corpora: list[str], data: Path, scratch: Path) -> Path:
    folder, vectors, ner = scratch / recipe, scratch / "vectors.txt", data / "ner"
    if not (folder / "meta.json").exists():
        write_vectors(vectors)
        command(
            *("tagger", "--recipe", recipe, "--vectors", vectors, "--output", folder),
            *("--train", *(ner / corpus / "train.jsonl.gz" for corpus in corpora)),
            *("--dev", ner / "china_people_daily" / "dev.jsonl.gz"),
        )
    return folder


def build_paper(data: Path, scratch: Path) -> Model:
    folder = trained_tagger("paper", ["china_people_daily"], data, scratch)
    labelled = data / "gold" / "train.jsonl.gz"
    command(
        "ranker", "--method=names", "--model", folder, "--output", folder, "--labelled", labelled
    )
    return Model.load(ModelFolder.read(str(folder)))


def build_default(data: Path, scratch: Path) -> Model:
    start = Model.load(ModelFolder.read(str(trained_tagger("default", CORPORA, data, scratch))))
    torch.set_num_threads(1)
    return ranker.train_ranker(start, "places", training_set(data), ranker.EPOCHS, 0, TEACHERS)


def build_accurate(data: Path, scratch: Path) -> Model:
    """BERT reads the articles that read_articles.tsv lists; the rest give the ranker a start."""
    everything = training_set(data, for_reader=True)
    read = {id_ for (id_,) in data_rows(LABELS / "read_articles.tsv")}
    learned = [*everything.labelled, *everything.extra]
    chosen = RankerData(
        labelled=[article for article in learned if article.id in read],
        held_out=[article for article in everything.held_out if article.id in read],
    )
    unread = [article for article in learned if article.id not in read]
    start, quick = ModelFolder.read("accurate"), ModelFolder.read("default")
    plan, device = reader.ReaderPlan(epochs=READER_EPOCHS), choose_device("auto")
    model = reader.train_reader(start, quick, chosen, plan, device, scratch / "accurate", unread)
    cascade = msgspec.structs.replace(model.meta.cascade, quick="default")
    return replace(model, meta=msgspec.structs.replace(model.meta, cascade=cascade))


BUILDERS = {"paper": build_paper, "default": build_default, "accurate": build_accurate}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", nargs="+", choices=BUILDERS, default=list(BUILDERS))
    parser.add_argument("--scratch", type=Path, default=Path("build/models"), help="to resume from")
    flags = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    torch.set_flush_denormal(True)
    flags.scratch.mkdir(parents=True, exist_ok=True)
    for name in flags.models:
        model = BUILDERS[name](flags.data, flags.scratch)
        named = replace(model, meta=msgspec.structs.replace(model.meta, name=name))
        named.packed().write(str(SHIPPED / name))


if __name__ == "__main__":
    main()
