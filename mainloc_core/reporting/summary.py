"""Everything that a page shows, gathered from an output folder."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pyarrow as pa

from mainloc_core.analysis.outlines import Outlines
from mainloc_core.analysis.rows import ChosenRows
from mainloc_core.analysis.selection import Selection
from mainloc_core.database import Database
from mainloc_core.output.output import Output
from mainloc_core.reporting.day_counts import DAY_SQL, day_counts
from mainloc_core.reporting.headlines import headline_columns, stored_columns
from mainloc_core.reporting.maps import Figures, add_outlines, place_figures
from mainloc_core.reporting.recent_days import recent_days
from mainloc_core.reporting.shortlist import least_left_out, shortlist
from mainloc_core.reporting.tree import EVERYWHERE, PlaceTree
from mainloc_core.reporting.unusual import unusual_places
from mainloc_core.schema import CHINA_TIME
from mainloc_core.storage import Location, canonical

_CONFIDENCE_BINS = 10
_MOST_REJECTS_LISTED = 200

# Only numbers, so that millions of rows take little room. A person's correction counts as certain.
_ARTICLES = f"""
    CREATE TABLE articles AS
    SELECT number, place, {DAY_SQL} AS day,
        coalesce(-epoch(published), 'infinity') AS age,
        if(corrected, 1, coalesce(confidence, 1)) AS sureness
    FROM rows
"""
_CONFIDENCE = """
    SELECT place, least(floor(sureness * $bins), $bins - 1)::INTEGER AS bin, count(*) AS articles
    FROM articles GROUP BY ALL
"""
# What follows a reason's colon may quote the record, and is left out.
_REJECTS = """
    CREATE TABLE rejects AS
    SELECT source_file, split_part(reason, ':', 1) AS kind, count(*) AS records, min(source_row)
    FROM rows GROUP BY ALL
"""


def page_figures(folder: Location, selection: Selection, outlines: Outlines | None) -> Figures:
    """As the page's scripts read them."""
    chosen = ChosenRows(folder, selection)
    tree, days, within = PlaceTree(chosen.areas), recent_days(chosen), chosen.areas.within
    unusual, examples = unusual_places(chosen, tree, days)
    asked = [tree.number(within)] if within else []
    places, held = _counted_places(chosen, tree)
    headlines = chosen.rows_numbered(held["number"], stored_columns(chosen.output))
    headlines = headlines.append_column("number", held["number"]).append_column(
        "place", held["place"]
    )
    chosen.tell_of_gaps()
    placed = [number for number, place in enumerate(places) if "days" in place]
    return {
        "name": canonical(folder).rstrip("/").replace("\\", "/").rpartition("/")[2],
        "made": datetime.now(ZoneInfo(CHINA_TIME)),
        "selection": {**vars(selection), "within": within and within.path},
        "searched": chosen.searched,
        "undatedLeftOut": chosen.undated,
        "home": tree.holding(asked + placed) if within else EVERYWHERE,
        "places": places,
        "unjoined": outlines and add_outlines(places, outlines, chosen.areas),
        "headlines": headline_columns(headlines, chosen),
        "recentDays": days,
        "unusual": unusual,
        "examples": examples,
        "failedFiles": list(chosen.output.failed_files.items()),
        **_reject_figures(chosen.output),
    }


def _counted_places(chosen: ChosenRows, tree: PlaceTree) -> tuple[list[Figures], pa.Table]:
    """Each place's figures, and the shortlist of the articles that the page will hold."""
    database = Database()
    database.add_stream("rows", tree.placed(chosen, ["published", "confidence", "corrected"]))
    database.query(_ARTICLES)
    database.add_table("holders", tree.holders())
    places, held = place_figures(tree), shortlist(database)
    for place, days in day_counts(database).items():
        places[place] |= {"days": days, "confidence": [0] * _CONFIDENCE_BINS}
    for row in database.query(_CONFIDENCE, {"bins": _CONFIDENCE_BINS}).to_pylist():
        places[row["place"]]["confidence"][row["bin"]] = row["articles"]
    for place, confidence in least_left_out(database).items():
        places[place]["leastLeftOut"] = round(confidence, 4)
    return places, held


def _reject_figures(output: Output) -> Figures:
    database = Database()
    database.add_table("rows", output.rejected)
    database.query(_REJECTS)
    kinds = "SELECT kind, sum(records)::BIGINT FROM rejects GROUP BY ALL ORDER BY ALL"
    files = f"FROM rejects ORDER BY records DESC, source_file, kind LIMIT {_MOST_REJECTS_LISTED}"
    return {
        name: [list(row.values()) for row in database.query(sql).to_pylist()]
        for name, sql in (("rejects", kinds), ("rejectsByFile", files))
    }
