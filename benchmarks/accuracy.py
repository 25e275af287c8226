"""Score the shipped models and their peers on the labelled sets in DATA/gold, and gate them.

    make accuracy DATA=path/to/data PEERS=peers/bin/python

The peers need an environment of their own: pip install jionlp==1.5.31 cpca==0.5.5 'setuptools<81'
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from mainloc_core.analysis.place_cells import place_of_columns
from mainloc_core.archive.batches import read_fields
from mainloc_core.archive.discovery import look_at
from mainloc_core.archive.options import ReadOptions
from mainloc_core.errors import MainlocError
from mainloc_core.evaluation.labels import Answer, Labelled, read_labelled
from mainloc_core.evaluation.predictions import answers_of_model
from mainloc_core.evaluation.scores import score_also, score_answers
from mainloc_core.gazetteer.aliases import place_named
from mainloc_core.gazetteer.places import ABROAD, NOWHERE
from mainloc_core.model.choice import ModelChoice
from mainloc_core.model.folder import SHIPPED_NAMES
from pipelines.command import Exit, Parser, run
from pipelines.options import add_device_flag

PEERS = ("JioNLP", "cpca")
# The least exact accuracy that a shipped model may have, by set.
GATES = {
    "default": {
        "dev": 94,
        "wide_dev": 93.5,
        "varied_dev": 89,
        "trap_cases": 90,
        "long_articles": 88,
    },
    "accurate": {
        "dev": 95.5,
        "wide_dev": 94.5,
        "varied_dev": 93,
        "trap_cases": 95,
        "long_articles": 87,
    },
}
_MISSED = "misses its gate"
_LONG_ARTICLES = Path(__file__).parent.parent / "tests" / "data" / "long_articles.jsonl"
_PEER_SCRIPT = Path(__file__).with_name("peers.py")
_MEASURES = ("partition", "exact", "domestic_partition", "domestic_exact")

System = Callable[[Sequence[Labelled]], list[Answer]]


def main(arguments: list[str]) -> int:
    parser = Parser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("data", type=Path, metavar="DATA")
    add("--peers", metavar="PYTHON", help="an interpreter that has cpca and JioNLP")
    add("--models", nargs="*", default=SHIPPED_NAMES, metavar="MODEL", help="all that are shipped")
    add("--sets", nargs="+", metavar="NAME", help="such as dev wide_dev; all unless given")
    add_device_flag(parser)
    flags = parser.parse_args(arguments)
    sets = {path.name.partition(".")[0]: path for path in sorted(flags.data.glob("gold/*.jsonl*"))}
    sets = {name: path for name, path in sets.items() if "train" not in name}
    sets = sets and sets | {"long_articles": _LONG_ARTICLES}
    if not sets or set(flags.sets or ()) - set(sets):
        parser.error(f"{flags.data / 'gold'} has these sets: {', '.join(sets) or 'none'}")
    systems: dict[str, System] = {
        name: partial(_answers_of_model, name, flags.device) for name in flags.models
    }
    if flags.peers:
        systems |= {peer: partial(_answers_of_peer, flags.peers, peer) for peer in PEERS}
    else:
        print("The peers are left out; name their interpreter to score them too.", file=sys.stderr)
    missed = 0
    for name in flags.sets or sets:
        for line in set_lines(name, sets[name], systems):
            print(line, flush=True)
            missed += _MISSED in line
    return Exit.FAILED if missed else Exit.DONE


def set_lines(name: str, path: Path, systems: dict[str, System]) -> Iterator[str]:
    """Markdown tables. A system that cannot run is named, and so is one under its gate."""
    records = [
        fields
        for _, fields in read_fields(
            look_at(str(path.resolve())), ReadOptions(title_column="title")
        )
    ]
    if not records or "answers" not in records[0]:  # addresses, say, are no articles
        return
    articles = read_labelled([str(path)], ReadOptions())
    yield f"\n## {name}: {len(articles):,} articles\n"
    yield from _heading("system", *_MEASURES, "calibration_error", "also: precision, recall")
    answered: dict[str, list[Answer]] = {}
    for system, answer in systems.items():
        try:
            answered[system] = answer(articles)
        except MainlocError as error:
            yield _row(system, f"not run: {error}", *([_MISSED] if system in GATES else []))
            continue
        scores, also = (
            score_answers(articles, answered[system]),
            score_also(articles, answered[system]),
        )
        yield _row(
            system,
            *(scores[measure] for measure in _MEASURES),
            None if system in PEERS else scores["calibration_error"],
            f"{also['precision']}, {also['recall']}" if also and also["answered"] else None,
        )
        if scores["exact"] < (least := GATES.get(system, {}).get(name, 0)):
            yield _row(f"{system} {_MISSED} of {least}")
    if kinds := sorted({fields["kind"] for fields in records if fields.get("kind")}):
        yield ""
        yield from _heading("exact, by kind", "articles", *answered)
    for kind in kinds:
        chosen = [n for n, fields in enumerate(records) if fields.get("kind") == kind]
        exact = (
            score_answers([articles[n] for n in chosen], [answers[n] for n in chosen])["exact"]
            for answers in answered.values()
        )
        yield _row(kind, len(chosen), *exact)


def peer_place(answer: dict[str, list[str]]) -> int:
    """The deepest place that we know. An old name or a placeholder level costs a peer nothing."""
    for name in filter(None, answer.get("foreign", ())):
        with suppress(ValueError):
            return place_of_columns(None, None, None, name)
    names = answer.get("domestic", [])
    for depth in range(len(names), 0, -1):
        with suppress(ValueError):
            return place_named("/".join(dict.fromkeys(names[:depth])))
    return ABROAD if "foreign" in answer else NOWHERE


def _answers_of_model(name: str, device: str, articles: Sequence[Labelled]) -> list[Answer]:
    return answers_of_model(ModelChoice.of(name, device), articles)


def _answers_of_peer(python: str, peer: str, articles: Sequence[Labelled]) -> list[Answer]:
    texts = json.dumps([f"{article.title}\n{article.body}" for article in articles])
    done = subprocess.run([python, _PEER_SCRIPT, peer], input=texts, capture_output=True, text=True)
    if done.returncode:
        raise MainlocError(done.stderr.strip().rpartition("\n")[2])
    return [Answer(peer_place(answer), 1.0) for answer in json.loads(done.stdout)]


def _heading(*names: str) -> list[str]:
    return [_row(*names), "|---" * len(names) + "|"]


def _row(*cells: object) -> str:
    return "| " + " | ".join("-" if cell is None else str(cell) for cell in cells) + " |"


if __name__ == "__main__":
    sys.exit(run(main))
