"""List the entities of a text or of a file's articles, with their types and offsets."""

import csv
import sys

from mainloc_core.errors import UsageError
from pipelines import locate, options
from pipelines.command import Exit, Parser, print_json, run


def build_parser() -> Parser:
    parser = Parser(prog="mainloc tag", description=__doc__)
    add = parser.add_argument
    add(
        "text",
        nargs="?",
        default="-",
        help="a text, a file or folder of articles, or - for standard input",
    )
    add("--model", default="paper", help="paper, or a folder that `train tagger` wrote")
    add("--json", action="store_true", help="print a line of JSON for each entity")
    options.add_device_flag(parser)
    options.add_reading_flags(parser)
    parser.set_defaults(title="", id=None, row=None)  # as `locate` without these flags
    return parser


def main(arguments: list[str]) -> int:
    flags = build_parser().parse_args(arguments)
    from mainloc_core.entities import Entity, entities_in, full_tagger

    tagger, read = full_tagger(flags.model, flags.device), 0
    table = csv.DictWriter(sys.stdout, Entity._fields, delimiter="\t", lineterminator="\n")
    for articles in filter(None, locate.articles_of(flags)):
        if not read and not flags.json:
            table.writeheader()
        for entity in entities_in(tagger, ((each["title"], each["body"]) for each in articles)):
            row = entity._asdict() | {"article": articles[entity.article].get("id", 0)}
            (print_json if flags.json else table.writerow)(row)
        read += len(articles)
    if not read:
        raise UsageError("there is no text to tag")
    return Exit.DONE


if __name__ == "__main__":
    sys.exit(run(main))
