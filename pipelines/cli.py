"""Say where Chinese news articles are about."""

import argparse
import sys
from importlib import import_module
from importlib.metadata import version

from pipelines.command import Parser, run

COMMANDS = {
    "extract": "locate every article of an archive, into Parquet by province",
    "locate": "explain the answer for one text",
    "tag": "list the places and organisations that a text names",
    "count": "count articles by place and period, zeros included",
    "export": "write rows for Excel, Stata or a map",
    "report": "draw an output folder as one HTML page",
    "evaluate": "score a checked sheet, a model or an output folder against labels",
    "train": "train a tagger, a ranker or a BERT reader",
}


def main(arguments: list[str]) -> int:
    listing = "\n".join(f"  {name:10}{purpose}" for name, purpose in COMMANDS.items())
    parser = Parser(
        prog="mainloc",
        description=f"{__doc__}\n\ncommands:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "command", choices=COMMANDS, metavar="COMMAND", help="each has its own --help"
    )
    parser.add_argument("--version", action="version", version=version("mainloc"))
    module = import_module(f"pipelines.{parser.parse_args(arguments[:1] or ['--help']).command}")
    return getattr(module, "program", module.main)(arguments[1:])


def entry() -> None:
    sys.exit(run(main))


if __name__ == "__main__":
    entry()
