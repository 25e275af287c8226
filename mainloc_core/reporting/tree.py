"""The places of one report, numbered, with what lies above each."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from mainloc_core.analysis.areas import Areas
from mainloc_core.analysis.rows import AREA, NUMBER, ChosenRows
from mainloc_core.gazetteer.places import Area, load_places

EVERYWHERE = 0


class PlaceTree:
    """Every place that the selection covers, with or without articles, on its boundaries.

    A place's number is always greater than its parent's.
    """

    def __init__(self, areas: Areas) -> None:
        self.areas = [Area("")]
        self.paths = [""]
        self.lineages = [[EVERYWHERE]]  # from everywhere down to the place itself
        self._numbers: dict[str, int] = {}
        for area in areas.chosen_in(areas.year_of(None)):
            self.number(area)
        for area in load_places().areas:
            if not area.is_domestic and (not areas.within or areas.within.holds(area)):
                self.number(area)

    def __len__(self) -> int:
        return len(self.areas)

    def number(self, area: Area) -> int:
        path = area.path
        if path not in self._numbers:
            above = self.number(area.parent) if "/" in path else EVERYWHERE
            self._numbers[path] = len(self)
            self.lineages.append([*self.lineages[above], len(self)])
            self.areas.append(area)
            self.paths.append(path)
        return self._numbers[path]

    def holding(self, places: Sequence[int]) -> int:
        """The smallest place that holds all of these."""
        return max(set.intersection(*(set(self.lineages[place]) for place in places)))

    def holders(self) -> pa.Table:
        """A row for each `place` and each `holder`: itself, or a place that it lies in."""
        rows = [
            {"place": place, "holder": holder, "depth": depth}
            for place, lineage in enumerate(self.lineages)
            for depth, holder in enumerate(lineage)
        ]
        return pa.Table.from_pylist(rows, pa.schema(dict.fromkeys(rows[0], pa.int32())))

    def placed(self, chosen: ChosenRows, columns: Sequence[str]) -> Iterator[pa.Table]:
        """The chosen rows, with their `place` and their `number`."""
        places: list[int] = []
        for rows in chosen.batches([*columns, NUMBER, AREA]):
            places += map(self.number, chosen.areas.all[len(places) :])
            place = pa.array(places, pa.int32()).take(rows[AREA])
            yield pa.table([*rows.columns[:-1], place], names=[*columns, "number", "place"])
