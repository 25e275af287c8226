"""Count articles and stories for every place and period, zeros included."""

import sys

from pipelines.command import Exit, Parser, local_path, run
from pipelines.selection import add_language_flag, add_selection_flags, selection_of


def build_parser() -> Parser:
    parser = Parser(
        prog="mainloc count",
        usage="%(prog)s DIR [--by PLACE PERIOD] [--output FILE] [flags]",
        description=__doc__,
    )
    add = parser.add_argument
    add("folder", metavar="DIR", help="a folder that extract wrote")
    add(
        "--by",
        nargs="+",
        action="extend",
        metavar="KIND",
        help="province, city or county; day, month or year; or one of each (province)",
    )
    add(
        "--output",
        type=local_path,
        metavar="FILE",
        help=".xlsx, .csv, .dta or .geojson; else it is printed",
    )
    add("--all-places", action="store_true", help="count an article for the places in `also` too")
    add("--mentioned", action="store_true", help="and for all that it names (extract --mentions)")
    add("--outlines", metavar="FILE", help="GeoJSON with division codes, for a map of the counts")
    add_language_flag(parser, "the language of the headers")
    add_selection_flags(parser)
    return parser


def main(arguments: list[str]) -> int:
    flags = build_parser().parse_args(arguments)
    selection = selection_of(flags)
    from mainloc_core.analysis.counting import make_panel
    from mainloc_core.analysis.panel import Grouping
    from mainloc_core.analysis.rows import ChosenRows

    chosen = ChosenRows(flags.folder, selection)
    grouping = Grouping.of(flags.by or "province")
    panel, sheet, written = make_panel(
        chosen,
        grouping,
        flags.output,
        flags.all_places,
        flags.mentioned,
        flags.outlines,
        flags.lang,
    )
    if flags.output:
        what = "outlines" if flags.outlines else "rows"
        print(f"Wrote {flags.output}: {written:,} {what}{panel.span}", flush=True)
    else:
        sys.stdout.writelines(f"{line}\n" for line in sheet.lines())
        sys.stdout.flush()
    panel.tell_of_gaps()
    return Exit.DONE


if __name__ == "__main__":
    sys.exit(run(main))
