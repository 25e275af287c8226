"""`mainloc report`, for the command and for Python."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from mainloc_core.analysis.destination import checked_destination, replacing
from mainloc_core.analysis.headers import check_language
from mainloc_core.analysis.outlines import Outlines
from mainloc_core.analysis.selection import Selection, SelectionFlags
from mainloc_core.analysis.writers import FORMATS
from mainloc_core.errors import UsageError
from mainloc_core.reporting.maps import Figures
from mainloc_core.reporting.page import render_page
from mainloc_core.reporting.summary import page_figures
from mainloc_core.storage import Location

if TYPE_CHECKING:
    import pandas as pd

_UNUSUAL = {
    "day": "datetime64[s]",
    "place": "str",
    "stories": "int64",
    "usual": "float64",
    "articles": "int64",
    "headlines": "object",
}


def report(
    folder: Location,
    output: Location | None = None,
    *,
    outlines: Location | None = None,
    lang: str = "en",
    **flags: Unpack[SelectionFlags],
) -> "pd.DataFrame":
    """Write the page, if there is an `output`, and give the latest day's unusual places.

    The arguments are the flags of `mainloc report`.
    """
    import pandas as pd

    selection = Selection(**flags)
    if output is None:
        figures = page_figures(folder, selection, None)
    else:
        figures, _ = write_report(folder, selection, lang, output, outlines)
    return pd.DataFrame(_latest_unusual(figures), columns=list(_UNUSUAL)).astype(_UNUSUAL)


def write_report(
    folder: Location, selection: Selection, lang: str, output: Location, outlines: Location | None
) -> tuple[Figures, Path]:
    check_language(lang)
    path = checked_destination(output, folder)
    if path.suffix[1:].lower() in FORMATS:
        raise UsageError(
            f"a report is a web page, so name it {path.stem}.html; "
            f"for {path.suffix}, use mainloc export or mainloc count"
        )
    figures = page_figures(folder, selection, None if outlines is None else Outlines(outlines))
    with replacing(path) as draft:
        # A folder's name may be any bytes.
        draft.write_bytes(render_page(figures, lang).encode(errors="replace"))
    return figures, path


def _latest_unusual(figures: Figures) -> Iterator[tuple]:
    """An event is told once, so a place inside another of them is left out."""
    latest = [each for each in figures["unusual"] if each.day == figures["recentDays"][0].day]
    for each in latest:
        if not any(each.path.startswith(f"{other.path}/") for other in latest):
            titles = (figures["examples"]["title"][row] for row, _ in each.leading)
            day, headlines = date.fromordinal(each.day), list(filter(None, titles))
            yield day, each.path, each.daily[-1], each.usual, each.articles, headlines
