"""Draw an output folder as one HTML page that works offline."""

import sys

from pipelines.command import Exit, Parser, run
from pipelines.selection import add_language_flag, add_selection_flags, selection_of


def main(arguments: list[str]) -> int:
    parser = Parser(prog="mainloc report", description=__doc__)
    parser.add_argument("folder", metavar="DIR", help="a folder that extract wrote")
    parser.add_argument(
        "--output", default="report.html", metavar="FILE", help="report.html unless given"
    )
    parser.add_argument(
        "--outlines", metavar="FILE", help="GeoJSON with division codes, to draw in place of dots"
    )
    add_language_flag(parser, help="zh writes the page in Chinese")
    add_selection_flags(parser)
    flags = parser.parse_args(arguments)
    selection = selection_of(flags)
    from mainloc_core.reporting.report import write_report

    _, path = write_report(flags.folder, selection, flags.lang, flags.output, flags.outlines)
    print(f"Open {path} in a browser")
    return Exit.DONE


if __name__ == "__main__":
    sys.exit(run(main))
