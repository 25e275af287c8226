"""`mainloc count`, for the command and for Python."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack

from mainloc_core.analysis.destination import checked_destination, replacing
from mainloc_core.analysis.headers import check_language, headers_of
from mainloc_core.analysis.outlines import Outlines
from mainloc_core.analysis.panel import Grouping, Panel
from mainloc_core.analysis.rows import ChosenRows
from mainloc_core.analysis.selection import Selection, SelectionFlags
from mainloc_core.analysis.sheet import Sheet
from mainloc_core.analysis.writers import check_fits_a_worksheet, format_of, geojson, write_sheet
from mainloc_core.errors import UsageError
from mainloc_core.storage import Location

if TYPE_CHECKING:
    import pandas as pd


def count(
    folder: Location,
    by: str | Sequence[str] = "province",
    *,
    output: Location | None = None,
    all_places: bool = False,
    mentioned: bool = False,
    outlines: Location | None = None,
    lang: str = "en",
    **flags: Unpack[SelectionFlags],
) -> "pd.DataFrame":
    """Articles and stories for every place and period, zeros included.

    The arguments are the flags of `mainloc count`. `attrs["left_out"]` of the result has the
    number of articles that are in no row, by reason.
    """
    chosen = ChosenRows(folder, Selection(**flags))
    panel, sheet, _ = make_panel(
        chosen, Grouping.of(by), output, all_places, mentioned, outlines, lang
    )
    frame = sheet.frame()
    frame.attrs["left_out"] = dict(panel.left_out)
    panel.tell_of_gaps()
    return frame


def make_panel(
    chosen: ChosenRows,
    grouping: Grouping,
    output: Location | None,
    all_places: bool,
    mentioned: bool,
    outlines: Location | None,
    lang: str,
) -> tuple[Panel, Sheet, int]:
    """Writes it too, if there is an `output`, and then also gives the number of rows written."""
    check_language(lang)
    path = None if output is None else checked_destination(output, chosen.folder)
    kind = path and format_of(path)
    if (kind == "geojson") != (outlines is not None):
        raise UsageError("a map of counts needs both --outlines FILE and --output FILE.geojson")
    if outlines and (not grouping.level or chosen.selection.boundaries == "published"):
        raise UsageError("--outlines needs a level of place in --by, and one year's boundaries")
    if mentioned and "mentions" not in chosen.output.schema.names:
        raise UsageError("--mentioned needs the column mentions; run extract with --mentions first")
    shapes = None if outlines is None else Outlines(outlines)
    further = [
        name for name, is_asked in (("also", all_places), ("mentions", mentioned)) if is_asked
    ]
    panel = Panel(chosen, grouping, further)
    sheet = Sheet(panel.schema, headers_of(panel.schema.names, lang), panel.batches)
    if kind == "xlsx":
        check_fits_a_worksheet(sum(map(len, panel.batches())))
    if path and shapes:
        names = {code: name for *_, code, name in panel.units if code}
        codes = shapes.join(names)
        missing = [f"{code} {names[code]}" for code in sorted(names.keys() - codes)]
        shapes.tell_of_gaps(codes, missing, chosen.areas)
        with replacing(path) as draft:
            return panel, sheet, geojson.write_outlines(sheet, shapes, codes, draft)
    return panel, sheet, write_sheet(sheet, path) if path else 0
