"""Draw an output folder as one HTML page that works offline."""

import sys
from pathlib import Path

from pipelines.command import Exit, Parser, local_path, run


def main(arguments: list[str]) -> int:
    parser = Parser(prog="mainloc report", description=__doc__)
    parser.add_argument("folder", metavar="DIR", help="a folder that extract wrote")
    parser.add_argument(
        "--output",
        type=local_path,
        default=Path("report.html"),
        metavar="FILE",
        help="report.html unless given",
    )
    flags = parser.parse_args(arguments)
    if flags.output.resolve().is_relative_to(
        Path(flags.folder).resolve()
    ) and not flags.output.name.startswith("_"):
        parser.error(f"pandas could not read {flags.folder} with a page in it; write it elsewhere")
    from mainloc_core.report.page import render_page
    from mainloc_core.report.summary import summarise

    page = render_page(summarise(flags.folder))
    flags.output.parent.mkdir(parents=True, exist_ok=True)
    flags.output.write_text(page, encoding="utf-8")
    print(f"Open {flags.output.resolve()} in a browser")
    return Exit.DONE


if __name__ == "__main__":
    sys.exit(run(main))
