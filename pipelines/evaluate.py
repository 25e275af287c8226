"""Score a checked sheet, a model or an output folder against labels, or a tagger on tagged text."""

import argparse
import logging
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from pipelines import options
from pipelines.command import Exit, Parser, number, print_json, run

if TYPE_CHECKING:
    from mainloc_core.evaluation.labels import Answer, Labelled

log = logging.getLogger(__name__)
_MODEL_FLAGS = ("model", "aliases", "outlets", "home", "read_below")
_PLACES_LISTED = 40
_ESTIMATES = {
    "precision": "% of the counted rows are right in topic and place",
    "recall": "% of the rows that belong in the panel are in the right place",
    "corrected_total": "rows belong in the panel",
}


def build_parser() -> Parser:
    parser = Parser(prog="mainloc evaluate", description=__doc__)
    truth = parser.add_mutually_exclusive_group(required=True)
    truth.add_argument(
        "--labelled",
        "--labels",
        nargs="+",
        metavar="PATH",
        help="a sheet that export wrote and you checked, or any articles with their places",
    )
    truth.add_argument(
        "--tagged", metavar="FILE", help="CoNLL or JSON Lines spans, to score the tagger"
    )
    add = parser.add_argument
    add("--output", metavar="DIR", help="score this folder that extract wrote, and not a model")
    add(
        "--level",
        choices=("province", "city", "county"),
        help="judge no deeper than this, and give precision and recall for its places",
    )
    add("--types", nargs="+", metavar="TYPE", help="with --tagged: the entity types to count")
    add(
        "--errors",
        type=number(int, 0),
        default=20,
        metavar="N",
        help="list the N surest wrong answers (20)",
    )
    add("--json", action="store_true", help="print JSON, with every place and wrong answer")
    options.add_model_flags(parser)
    options.add_reading_flags(parser)
    parser.set_defaults(model=None)  # to tell whether one was asked for
    return parser


def main(arguments: list[str]) -> int:
    flags = build_parser().parse_args(arguments)
    asks_for_a_model = any(getattr(flags, name) is not None for name in _MODEL_FLAGS)
    if flags.output and asks_for_a_model:
        log.warning("--output scores the folder's own answers, so the model's flags do nothing.")
    flags.model = flags.model or "default"
    scores = _score_tagger(flags) if flags.tagged else _score_answers(flags, asks_for_a_model)
    if flags.json:
        print_json(scores)
    else:
        print(
            *(_tagger_lines(scores) if flags.tagged else _answer_lines(scores, flags.errors)),
            sep="\n",
        )
    return Exit.DONE


def _score_tagger(flags: argparse.Namespace) -> dict[str, Any]:
    from mainloc_core.model.folder import ModelFolder
    from mainloc_core.model.networks import Model, choose_device
    from mainloc_core.tagging.scoring import score_tagger
    from mainloc_core.training.corpus import read_sentences

    model = Model.load(ModelFolder.read(flags.model), choose_device(flags.device))
    return score_tagger((model.quick or model).tagger, read_sentences(flags.tagged), flags.types)


def _score_answers(flags: argparse.Namespace, asks_for_a_model: bool) -> dict[str, Any]:
    from mainloc_core.evaluation.labels import read_labelled
    from mainloc_core.evaluation.scores import evaluation_of
    from mainloc_core.gazetteer.places import Level

    reading = options.read_options(flags)
    as_exported = not flags.output and not asks_for_a_model
    articles = read_labelled(flags.labelled, reading, not flags.output, as_exported)
    source, answers = _answers(flags, articles, as_exported)
    level = Level[flags.level.upper()] if flags.level else None
    return {"answers_of": source, **evaluation_of(articles, answers, level)}


def _answers(
    flags: argparse.Namespace, articles: Sequence["Labelled"], as_exported: bool
) -> tuple[str, list["Answer"] | None]:
    """Whose answers are scored, in words, and the answers."""
    from mainloc_core.evaluation.predictions import answers_in_folder, answers_of_model

    if flags.output:
        return f"the folder {flags.output}", answers_in_folder(flags.output, articles)
    if as_exported and any(article.check for article in articles):
        return "the sheet as exported", None
    if not any(article.body for article in articles):
        log.warning(
            "There are no bodies, so the model reads only titles; --output scores a folder."
        )
    return f"the model {flags.model}", answers_of_model(options.model_choice(flags), articles)


def _tagger_lines(scores: dict[str, Any]) -> Iterator[str]:
    yield f"{'type':8}{'precision':>10}{'recall':>10}{'F1':>10}{'entities':>10}"
    for kind, row in {**scores["by_type"], "all": scores}.items():
        figures = "".join(f"{row[name]:10.2f}" for name in ("precision", "recall", "f1"))
        yield f"{kind:8}{figures}{row['entities']:10,}"


def _answer_lines(scores: dict[str, Any], most_errors: int) -> Iterator[str]:
    yield (
        f"{scores['articles']:,} articles, {scores['missing']:,} with no answer. "
        f"The answers of {scores['answers_of']}, judged down to the {scores['level']}.\n"
    )
    if scores["estimates"]:
        yield from _estimate_lines(scores["estimates"])
    yield f"{'measure':20}{'%':>6}  95% interval"
    for name, (low, high) in scores["intervals"].items():
        yield f"{name:20}{scores[name]:6.1f}  {low:.1f} to {high:.1f}"
    yield f"{'calibration_error':20}{scores['calibration_error']:6.1f}"
    yield from _table("level of the label", scores["by_level"], "articles", "partition", "exact")
    by_confidence = {f"{row['at_least']:g} or more": row for row in scores["by_confidence"]}
    yield from _table("confidence", by_confidence, "articles", "coverage", "exact")
    measures = ("labelled", "answered", "precision", "recall")
    places = list(scores["by_place"].items())
    yield from _table("place", dict(places[:_PLACES_LISTED]), *measures)
    if len(places) > _PLACES_LISTED:
        yield f"and {len(places) - _PLACES_LISTED:,} more, which --json lists"
    if scores["also"]:
        yield from _table("further places", {"also, by city": scores["also"]}, *measures)
    if shown := scores["errors"][:most_errors]:
        yield f"\nThe surest of {len(scores['errors']):,} errors: id, answer, labels, title"
    for error in shown:
        answer = f"{error['answer']} ({error['confidence']:.2f})"
        yield "\t".join(
            [error["id"], answer, " ".join(error["labels"]), " ".join(error["title"].split())]
        )


def _estimate_lines(estimates: dict[str, Any]) -> Iterator[str]:
    yield "For the {rows:,} chosen rows that were sampled, in a panel by {level}:".format(
        **estimates
    )
    for name, meaning in _ESTIMATES.items():
        if each := estimates[name]:
            figures = "{estimate:,} (95% interval {low:,} to {high:,})".format(**each)
            yield f"{name:20}{figures:38} {meaning}"
    yield ""


def _table(heading: str, rows: dict[str, dict[str, float | None]], *columns: str) -> Iterator[str]:
    from mainloc_core.analysis.sheet import padded, width_of

    width = max([20, *map(width_of, rows)])
    yield "\n" + padded(heading, width) + "".join(f"{name:>11}" for name in columns)
    for name, row in rows.items():
        figures = ("-" if row[column] is None else f"{row[column]:,}" for column in columns)
        yield padded(name, width) + "".join(f"{figure:>11}" for figure in figures)


if __name__ == "__main__":
    sys.exit(run(main))
