"""Each year's divisions and transfers of land, from github.com/yescallop/areacodes (CC0).

areacodes.csv is that project's result.csv at commit eed219a. It has a row for each code and name,
with its years and its heirs. An heir written as 430211[1984] took only some land, in that year.
"""

import csv
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from mainloc_core.gazetteer.history import FIRST_YEAR, LAST_YEAR, level_of
from mainloc_core.gazetteer.places import Level, data_rows, load_places

FOLDER = Path(__file__).parent
SOURCE_YEARS = range(1981, 2025)
# Taiwan, Hong Kong and Macao have no history here, and Kinmen is listed with Taiwan.
WITHOUT_HISTORY = ("71", "81", "82")
# The yearbooks do not count the islands that became 三沙市.
LEFT_OUT = re.compile("金门县|[西南中]沙[群、]")


class Entry(NamedTuple):
    """A unit in one year's list."""

    code: str
    name: str
    parent_code: str

    @property
    def level(self) -> Level:
        return level_of(self.code)


Listing = dict[str, Entry]  # one year's units by code
Transfers = set[tuple[str, str]]  # a code of the year before, and a code that took land from it


def read_years() -> tuple[dict[int, Listing], dict[int, Transfers]]:
    """The units at the end of each year, and the land that moved in it."""
    names: dict[int, dict[str, str]] = defaultdict(dict)
    transfers: dict[int, Transfers] = defaultdict(set)
    with (FOLDER / "areacodes.csv").open(encoding="utf-8-sig") as file:
        for code, _, _, name, _, _, start, end, heirs in list(csv.reader(file))[1:]:
            if code.startswith(WITHOUT_HISTORY) or LEFT_OUT.match(name):
                continue
            for year in range(int(start), int(end or SOURCE_YEARS.stop)):
                names[year][code] = name
            for heir, when in re.findall(r"(\d{6})(?:\[(\d{4})\])?", heirs):
                transfers[int(when or end)].add((code, heir))
    for when, heir, sources in data_rows(FOLDER / "written_links.tsv"):
        transfers[int(when)] |= {(source, heir) for source in sources.split()}

    names[FIRST_YEAR] = names[SOURCE_YEARS.start]
    today = {place.code: place.name for place in load_places().all}
    for year in range(SOURCE_YEARS.stop, LAST_YEAR + 1):
        made = {heir: today[heir] for _, heir in transfers[year]}
        gone = {source for source, _ in transfers[year] if source not in today}
        names[year] = {c: name for c, name in names[year - 1].items() if c not in gone} | made
    return {year: _listing(names[year]) for year in sorted(names)}, transfers


def _listing(names: dict[str, str]) -> Listing:
    def parent_of(code: str) -> str:
        above = (code[:4] + "00", code[:2] + "0000")
        return next((parent for parent in above if parent != code and parent in names), "")

    return {code: Entry(code, name, parent_of(code)) for code, name in sorted(names.items())}
