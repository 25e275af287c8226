"""Train a tagger, a ranker or a BERT reader, and write a model folder."""

import argparse
import logging
import shutil
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from mainloc_core.errors import UsageError
from pipelines import options
from pipelines.command import Exit, Parser, local_path, number, run

if TYPE_CHECKING:
    from mainloc_core.model.networks import Model
    from mainloc_core.training.course import Course

log = logging.getLogger(__name__)
SCRATCH = "unfinished"  # in the output folder, until the model is written


def build_parser() -> Parser:
    parser = Parser(prog="mainloc train", description=__doc__)
    parts = parser.add_subparsers(dest="part", required=True)
    tagger = parts.add_parser(
        "tagger", help="from CoNLL or JSON Lines spans; the same command resumes"
    )
    add = tagger.add_argument
    add("--train", nargs="+", required=True, metavar="FILE")
    add("--dev", metavar="FILE", help="choose the best epoch, and stop early, by this")
    add("--recipe", default="paper", help="a shipped recipe's name, or a TOML file")
    add("--vectors", metavar="FILE", help="character vectors in word2vec's text format")
    add(
        "--bfloat16", action="store_true", help="faster on a processor that has it, else far slower"
    )

    ranker = parts.add_parser("ranker", help="from labelled articles")
    add = ranker.add_argument
    add("--model", default="default", help="the model whose tagger is kept")
    add("--method", choices=("places", "names"), default="places", help="ours, or the paper's")
    add("--unlabelled", nargs="+", metavar="PATH", help="shows which names are ordinary words")
    add("--teachers", type=number(int, 0), default=0, metavar="N", help="networks that label those")
    add("--tagged", nargs="+", metavar="FILE", help="a corpus with which the tagger learns too")

    reader = parts.add_parser(
        "reader", help="a model like accurate, from labelled articles; the same command resumes"
    )
    add = reader.add_argument
    add("--model", default="accurate", help="the model whose adapter it starts from")
    add("--quick", default="default", metavar="MODEL", help="the model that answers first")
    add(
        "--adapter",
        choices=("keep", "tune", "fresh"),
        default="keep",
        help="keep it as it is, train it further, or train a new one",
    )
    add("--base", type=local_path, metavar="DIR", help="another BERT, for a fresh adapter")

    for part in (ranker, reader):
        add = part.add_argument
        add("--labelled", nargs="+", required=True, metavar="PATH", help="like the news to come")
        add("--extra", nargs="+", metavar="PATH", help="labelled, but not used for calibration")
        add("--held-out", nargs="+", metavar="PATH", help="calibrate on these, and not on a tenth")
        add("--allow-worse", action="store_true", help="write it even if it is worse than before")
        options.add_reading_flags(part)
    for part in (tagger, ranker, reader):
        part.add_argument("--output", type=local_path, required=True, metavar="DIR")
        part.add_argument("--epochs", type=number(int, 1))
        part.add_argument("--seed", type=number(int, 0), help="the recipe's, or 0, unless given")
        options.add_device_flag(part)
    return parser


def main(arguments: list[str]) -> int:
    flags = build_parser().parse_args(arguments)
    import torch

    torch.set_flush_denormal(True)  # Adam's averages for unused embeddings decay into them
    _check_output(flags)
    train = {"tagger": _train_tagger, "ranker": _train_ranker, "reader": _train_reader}
    model = train[flags.part](flags).with_meta(name=flags.output.resolve().name)
    model.packed().write(str(flags.output))
    shutil.rmtree(flags.output / SCRATCH, ignore_errors=True)
    print(f"Wrote {flags.output}: {msgspec.json.encode(model.meta.training[flags.part]).decode()}")
    return Exit.DONE


def _check_output(flags: argparse.Namespace) -> None:
    """A model there may lose the part that is being trained, and nothing else."""
    from mainloc_core.model.folder import META, ModelFolder

    if not (flags.output / META).exists():
        if flags.output.exists() and any(path.name != SCRATCH for path in flags.output.iterdir()):
            raise UsageError(f"{flags.output} holds files that are not a model; give a new folder")
        return
    there = ModelFolder.read(str(flags.output.resolve())).meta
    if there.cascade or flags.part == "reader":
        lost = None if there.cascade and flags.part == "reader" else "model"
    else:
        other, source = ("ranker", "paper") if flags.part == "tagger" else ("tagger", flags.model)
        kept = ModelFolder.read(source)
        is_same = there.training.get(other) == (kept.quick or kept).meta.training.get(other)
        lost = None if is_same else other
    if lost:
        raise UsageError(f"{flags.output} holds a {lost} that would be lost; give a new folder")


def _train_tagger(flags: argparse.Namespace) -> "Model":
    """The folder gets the paper's ranker, which suits any tagger."""
    from mainloc_core.model.networks import Model, choose_device
    from mainloc_core.tagging.config import Recipe, load_recipe
    from mainloc_core.training.corpus import read_sentences
    from mainloc_core.training.tagger import TaggerTraining
    from mainloc_core.training.vectors import read_vectors

    recipe = load_recipe(flags.recipe)
    given = {name: getattr(flags, name) for name in ("epochs", "seed")}
    changes = {name: value for name, value in given.items() if value is not None}
    recipe = Recipe(recipe.network, msgspec.structs.replace(recipe.schedule, **changes))
    corpus = [sentence for path in flags.train for sentence in read_sentences(path)]
    dev = read_sentences(flags.dev) if flags.dev else []
    vectors = read_vectors(flags.vectors, recipe.network.character_size) if flags.vectors else None
    training = TaggerTraining(recipe, corpus, vectors, choose_device(flags.device), flags.bfloat16)
    tagger = training.run(dev, flags.output / SCRATCH / "checkpoint.safetensors")
    notes = {
        "data": ["/".join(Path(path).parts[-2:]) for path in flags.train],
        "sentences": len(corpus),
        "schedule": recipe.schedule,
        "best_epoch": training.progress.best_epoch,
        "dev_f1": training.progress.best_f1 if dev else None,
    }
    return Model.around(tagger, notes)


def _train_ranker(flags: argparse.Namespace) -> "Model":
    import torch

    from mainloc_core.evaluation.labels import read_unlabelled
    from mainloc_core.model.folder import ModelFolder
    from mainloc_core.model.networks import Model, choose_device
    from mainloc_core.training.corpus import read_sentences
    from mainloc_core.training.lessons import lessons_of
    from mainloc_core.training.ranker import EPOCHS, train_ranker

    if flags.teachers and not flags.unlabelled:
        raise UsageError("--teachers needs --unlabelled articles for them to label")
    if flags.method == "places":
        torch.set_num_threads(1)  # its steps are too small to share
    course = _course(flags)
    seen = {(each.title, each.body) for each in (*course.labelled, *course.held_out)}
    articles = list(read_unlabelled(flags.unlabelled or [], options.read_options(flags)))
    course = replace(
        course,
        unlabelled=[each for each in lessons_of(articles) if (each.title, each.body) not in seen],
        tagged=[sentence for path in flags.tagged or [] for sentence in read_sentences(path)],
    )
    folder = ModelFolder.read(flags.model)
    start = Model.load(folder.quick or folder, choose_device(flags.device))
    epochs, seed = flags.epochs or EPOCHS, flags.seed or 0
    model = train_ranker(start, flags.method, course, epochs, seed, flags.teachers)
    if flags.method == start.meta.method:  # another method is asked for to compare it
        _refuse_harm(flags, start, model, course)
    return model


def _train_reader(flags: argparse.Namespace) -> "Model":
    import torch

    from mainloc_core.model.folder import ModelFolder
    from mainloc_core.model.networks import Model, choose_device
    from mainloc_core.tagging.config import BaseModel
    from mainloc_core.training import reader

    folder, quick_folder = ModelFolder.read(flags.model), ModelFolder.read(flags.quick)
    quick = Model.load(quick_folder.quick or quick_folder)
    if not folder.meta.cascade:
        raise UsageError(f"{flags.model} has no reader; give accurate, or a model made from it")
    if not quick.meta.ranker:
        raise UsageError(f"{flags.quick} cannot be a quick model: it has the paper's ranker")
    if flags.base and flags.adapter != "fresh":
        raise UsageError("an adapter fits only its own base model; give --adapter fresh too")
    course, device, counts = _course(flags), choose_device(flags.device), quick.name_counts
    epochs, seed = flags.epochs or reader.EPOCHS, flags.seed or 0
    torch.manual_seed(seed)
    if flags.adapter == "fresh":
        config = folder.meta.tagger
        if flags.base:
            base = BaseModel(str(flags.base.resolve()), revision="")
            config = msgspec.structs.replace(config, base=base)
        learner, pace = reader.new_reader(config, counts, device), 1.0
    else:
        learner = reader.continued_reader(Model.load(folder, device), flags.adapter, counts)
        pace = reader.GENTLE_PACE
    checkpoint = flags.output / SCRATCH / "checkpoint.safetensors"
    reader.teach_reader(learner, counts, course, epochs, seed, checkpoint, pace)
    model = reader.cascade_of(quick, learner, course)
    start = quick if flags.adapter == "fresh" else Model.load(folder, device)
    _refuse_harm(flags, start, model, course)
    return model


def _course(flags: argparse.Namespace) -> "Course":
    from mainloc_core.evaluation.labels import read_labelled
    from mainloc_core.training.course import Course
    from mainloc_core.training.lessons import lessons_of

    labelled, extra, held_out = (
        lessons_of(read_labelled(paths, options.read_options(flags))) if paths else []
        for paths in (flags.labelled, flags.extra, flags.held_out)
    )
    course = Course(labelled, held_out)
    if not held_out:
        course = Course.holding_out_a_tenth(labelled, flags.seed or 0)
    return replace(course, labelled=[*course.labelled, *extra])


def _refuse_harm(flags: argparse.Namespace, old: "Model", new: "Model", course: "Course") -> None:
    from mainloc_core.training.judging import losses

    if not flags.allow_worse and (lost := losses(old, new, course.held_out)):
        shutil.rmtree(flags.output / SCRATCH, ignore_errors=True)
        with suppress(OSError):  # a folder that holds a model stays
            flags.output.rmdir()
        raise UsageError(
            f"nothing was written, as the new model is worse than {old.meta.name}: "
            f"{'; '.join(lost)}. To put a few answers right, use --aliases with extract. "
            "Else give thousands of labels, or --allow-worse"
        )


if __name__ == "__main__":
    sys.exit(run(main))
