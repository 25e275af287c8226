"""The flags with which `count`, `export` and `report` choose rows."""

import argparse
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mainloc_core.analysis.selection import Selection


def add_selection_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("choosing rows").add_argument
    add("--within", metavar="PLACE", help="a province, city, county or country, by name or code")
    add("--since", metavar="DATE", help="from the start of 2024, 2024-03, 2024-03-01 or yesterday")
    add("--until", metavar="DATE", help="to the end of that year, month or day")
    add("--added-since", metavar="DATE", help="by when the row reached the folder, as --since")
    add("--topic", action="append", metavar="NAME", help="one that extract --topic looked for")
    add("--match", metavar="REGEX", help="found in the title or a kept column, but not the body")
    add("--min-confidence", type=float, metavar="P", help="only answers at least this sure")
    add(
        "--boundaries",
        metavar="YEAR|published",
        help="the names and codes of that year, or of each article's own year",
    )


def add_language_flag(parser: argparse.ArgumentParser, help: str) -> None:
    parser.add_argument("--lang", choices=("en", "zh"), default="en", help=help)


def selection_of(flags: argparse.Namespace) -> "Selection":
    # Read as Arrow loads. Its own allocator keeps what batches free, which doubles the peak memory.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    from mainloc_core.analysis.selection import Selection, SelectionFlags  # so --help is quick

    return Selection(**{name: getattr(flags, name) for name in SelectionFlags.__annotations__})
