"""Show where an article is about, the runner-up, their features and the evidence in the text."""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mainloc_core.archive.file_names import looks_like_file_name
from mainloc_core.errors import UsageError
from pipelines import options
from pipelines.command import Exit, Parser, log, number, print_json, run

_CELLS = ("title", "body", "outlet", "year", "link")


def build_parser() -> Parser:
    parser = Parser(prog="mainloc locate", description=__doc__)
    add = parser.add_argument
    add(
        "text",
        nargs="?",
        default="-",
        help="a text, a file or folder of articles, or - for standard input",
    )
    add("--title", default="", help="the title for a text or standard input")
    add("--outlet", help="who published a text or standard input")
    add(
        "--date",
        dest="year",
        metavar="DATE",
        type=_year,
        help="when a text or standard input was published, or its year",
    )
    add("--mentions", action="store_true", help="with --json, list each place name too")
    add("--id", help="only the file's article with this id")
    add("--row", type=number(int, 1), help="only the file's article with this source_row")
    add("--candidates", type=number(int, 1), default=2, metavar="N", help="answers to show (2)")
    add("--json", action="store_true", help="print a line of JSON for each article")
    options.add_model_flags(parser)
    options.add_reading_flags(parser)
    return parser


def _year(date: str) -> int:
    from mainloc_core.archive.dates import read_date, year_of

    if year := year_of(read_date(date) or read_date(f"{date}-07-01")):
        return year
    raise argparse.ArgumentTypeError(f"{date} is not a date such as 2024-08-01, or a year")


def main(arguments: list[str]) -> int:
    flags = build_parser().parse_args(arguments)
    from mainloc_core.api import answer_all
    from mainloc_core.model.explanation import explain
    from mainloc_core.model.locator import shared_locator

    choice, shown = options.model_choice(flags), 0
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    for articles in articles_of(flags):
        given = {key: value for key in ("outlet", "year") if (value := getattr(flags, key))}
        texts = [tuple(map(({"year": 0} | each | given).get, _CELLS)) for each in articles]
        answers = answer_all(shared_locator(choice), texts, flags.candidates, flags.mentions)
        for article, answer in zip(articles, answers.to_pylist(), strict=True):
            if flags.json:
                print_json({"id": article.get("id"), "title": article["title"], **answer})
            else:
                print("\n" * bool(shown) + explain(article, answer, coloured))
            shown += 1
    if not shown:
        raise UsageError(
            "no article has that id or row"
            if flags.id or flags.row
            else "there is no text to locate"
        )
    return Exit.DONE


def articles_of(flags: argparse.Namespace) -> Iterator[list[dict[str, Any]]]:
    bodies = flags.body_column or []
    if flags.text == "-" and len(bodies) > 1 and looks_like_file_name(bodies[-1]):
        flags.text = bodies.pop()  # --body-column took the file after it for one more name
    if flags.text == "-":
        if sys.stdin.isatty():
            raise UsageError("give a text or a file, or pipe one in")
        with tempfile.TemporaryDirectory() as folder:
            with Path(folder, "standard-input.txt").open("wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer, copy)
            for articles in _from_files(copy.name, flags):
                yield (
                    [_retitled(each, flags.title) for each in articles] if flags.title else articles
                )
    elif looks_like_file_name(flags.text):
        yield from _from_files(flags.text, flags)
    elif (flags.text + flags.title).strip():
        yield [{"title": flags.title, "body": flags.text}]


def _retitled(article: dict[str, Any], title: str) -> dict[str, Any]:
    """With a title given, the first line is part of the body after all."""
    body = "\n".join(filter(None, (article["title"], article["body"])))
    return {"title": title, "body": body, "year": article["year"]}


def _from_files(path: str, flags: argparse.Namespace) -> Iterator[list[dict[str, Any]]]:
    from mainloc_core.archive.batches import read_articles

    for batch in read_articles([path], options.read_options(flags)):
        for reject in batch.rejects:
            if flags.id is None and flags.row in (None, reject.source_row):
                where = f"{reject.source_file}: row {reject.source_row}"
                log.warning("%s is rejected: %s", where, reject.reason)
        texts = batch.texts.given
        yield [
            {
                "id": article.id,
                "title": title,
                "body": body,
                "outlet": article.outlet,
                "year": year,
                "link": link,
            }
            for article, title, body, year, link in zip(
                batch.rows,
                texts[::2],
                texts[1::2],
                batch.texts.years,
                batch.texts.links,
                strict=True,
            )
            if flags.id in (None, article.id) and flags.row in (None, article.source_row)
        ]


if __name__ == "__main__":
    sys.exit(run(main))
