"""Write the rows of an output folder for Excel, Stata or a map."""

import sys

from pipelines.command import Exit, Parser, local_path, number, run
from pipelines.selection import add_language_flag, add_selection_flags, selection_of


def build_parser() -> Parser:
    parser = Parser(prog="mainloc export", description=__doc__)
    add = parser.add_argument
    add("folder", metavar="DIR", help="a folder that extract wrote")
    add(
        "--output",
        type=local_path,
        required=True,
        metavar="FILE",
        help="its extension says what to write: .xlsx, .csv, .dta or .geojson",
    )
    add(
        "--sample",
        type=number(int, 1),
        metavar="N",
        help="N random rows with their texts, to check",
    )
    add("--seed", type=number(int, 0), default=0, metavar="N", help="draws another sample (0)")
    add_language_flag(parser, "zh gives a short spreadsheet, in Chinese")
    add("--all-columns", action="store_true", help="with --lang zh: leave no column out")
    add_selection_flags(parser)
    return parser


def main(arguments: list[str]) -> int:
    flags = build_parser().parse_args(arguments)
    selection = selection_of(flags)
    from mainloc_core.analysis.exporting import Export
    from mainloc_core.analysis.rows import ChosenRows

    chosen = ChosenRows(flags.folder, selection)
    job = Export(chosen, flags.output, flags.sample, flags.seed, flags.lang, flags.all_columns)
    rows = job.write(job.sheet())
    print(f"Wrote {flags.output}: {rows:,} {'row' if rows == 1 else 'rows'}", flush=True)
    job.tell_of_gaps()
    return Exit.DONE


if __name__ == "__main__":
    sys.exit(run(main))
