"""What a person made of the rows of an exported sheet."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mainloc_core.analysis.corrections import SheetRow, whole_number
from mainloc_core.analysis.headers import (
    CHECKED,
    CHINESE,
    DRAWN_WITHIN,
    EXPORTED_PLACE,
    STRATUM_SIZE,
    TOPIC_WRONG,
)
from mainloc_core.archive.dates import read_date
from mainloc_core.evaluation.estimates import Stratum
from mainloc_core.gazetteer.places import Area

_NO = ("", "0", "0.0", "-", "?", "？", "n", "no", "false", "否", "未", "未核对")
_NOT_WRONG = (*_NO, "ok", "right", "对", "正确", "无", "没有", "无误", "没错", "不是")
_MARK = f"put x in the column {CHECKED} ({CHINESE[CHECKED]})"


class Check(NamedTuple):
    """`is_marked` is None where the sheet has no column for the mark.

    A sample's rows with a place in China are one stratum, and its other rows are another.
    """

    exported: Area
    confidence: float
    place: Area
    is_on_topic: bool
    is_marked: bool | None
    stratum_size: int | None
    source: tuple = ()  # its file, row and date, which tell apart articles that share an id
    within: str = ""  # the path of the place that the sample was drawn from

    @classmethod
    def of(cls, row: SheetRow, cells: Mapping[str, str]) -> "Check":
        size = whole_number(cells, STRATUM_SIZE)
        is_sample = STRATUM_SIZE in cells or {CHECKED, "weight"} <= cells.keys()
        if row.exported is None or (is_sample and not size):
            lost = STRATUM_SIZE if row.exported else EXPORTED_PLACE
            raise ValueError(f"it has lost its {lost} ({CHINESE[lost]}), which scoring needs")
        is_on_topic = cells.get(TOPIC_WRONG, "").lower() in _NOT_WRONG
        is_marked = cells[CHECKED].lower() not in _NO if CHECKED in cells else None
        published = read_date(cells.get("published"))
        source = cells.get("source_file"), whole_number(cells, "source_row"), published
        verdict = row.place, is_on_topic, is_marked
        within = cells.get(DRAWN_WITHIN, "")
        return cls(row.exported, _confidence(cells), *verdict, size, source, within)

    @property
    def stratum(self) -> Stratum | None:
        return (self.exported.is_domestic, self.stratum_size) if self.stratum_size else None

    @property
    def was_rightly_chosen(self) -> bool:
        """Whether it is on the topic, and was not mended to somewhere outside `within`."""
        was_inside, is_inside = (
            f"{area.path}/".startswith(f"{self.within}/") for area in (self.exported, self.place)
        )
        return self.is_on_topic and (is_inside or not was_inside)

    @property
    def is_changed(self) -> bool:
        return self.place.path != self.exported.path or not self.is_on_topic

    @property
    def was_seen(self) -> bool:
        """To leave out a row that was mended but not marked would flatter the model."""
        return self.is_marked is not False or self.is_changed


def require_a_check(checks: Sequence[Check], of_each_stratum: bool) -> None:
    """Raises ValueError for a sheet that would be right only because nobody has read it."""
    are_read = [each.is_changed if each.is_marked is None else each.is_marked for each in checks]
    if checks and not any(are_read):
        raise ValueError(f"no row is marked as checked; {_MARK} of each row that you have read")
    strata = {check.exported.is_domestic for check in checks if check.stratum_size}
    unseen = strata - {check.exported.is_domestic for check in checks if check.was_seen}
    if unseen and of_each_stratum:
        which = "with" if unseen.pop() else "without"
        raise ValueError(f"no row {which} a place in China is checked; go down the sheet in order")


def _confidence(cells: Mapping[str, str]) -> float:
    """A spreadsheet saves a number as it shows it, perhaps as 0,97 or as 97%."""
    written = cells.get("confidence", "").replace(",", ".")
    try:
        confidence = float(written.removesuffix("%") or 0) / (100 if "%" in written else 1)
    except ValueError:
        confidence = math.nan
    if not 0 <= confidence <= 1:
        raise ValueError(f"the confidence {cells['confidence']} is not a number from 0 to 1")
    return confidence
