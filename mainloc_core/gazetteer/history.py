"""The mainland's divisions at the end of each year since 1980, linked from year to year."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache

from mainloc_core.gazetteer.places import DATA, Level, data_rows, load_places

# The lists begin in 1981, whose list also serves for 1980. The last year is the current table.
FIRST_YEAR, LAST_YEAR = 1980, 2026

_PEOPLES = (
    "蒙古 藏 回 满 苗 彝 壮 侗 瑶 白 傣 黎 佤 畲 水 土 羌 怒 各 土家 布依 朝鲜 哈尼 傈僳 拉祜 纳西 "
    "景颇 仫佬 布朗 撒拉 毛南 毛难 仡佬 锡伯 普米 独龙 东乡 保安 裕固 哈萨克 维吾尔 塔吉克 达斡尔 "
    "柯尔克孜"
).replace(" ", "|")
_SUFFIX = re.compile(
    f"(?<=..)((({_PEOPLES})族?)*自治[区州县旗]|(({_PEOPLES})族)+区|行政区|[地特新]区|[省市区县盟旗镇])$"
)


def stem(name: str) -> str:
    """A name without its kind of unit, so that 简阳县 and 简阳市 are both 简阳."""
    return _SUFFIX.sub("", name)


def level_of(code: str) -> Level:
    if code.endswith("0000"):
        return Level.PROVINCE
    return Level.CITY if code.endswith("00") else Level.COUNTY


@dataclass(eq=False)
class Period:
    """The years in which a unit kept its code, name and parent, and took in no other unit."""

    code: str
    name: str
    parent_code: str
    first: int
    last: int
    # The same unit in the year before, and every unit whose land it then was, that one included.
    earlier: "Period | None" = field(default=None, repr=False)
    sources: list["Period"] = field(default_factory=list, repr=False)
    # The same unit in the year after, and every unit that took its land then.
    later: "Period | None" = field(default=None, repr=False)
    heirs: list["Period"] = field(default_factory=list, repr=False)

    @property
    def level(self) -> Level:
        return level_of(self.code)

    def covers(self, year: int) -> bool:
        return self.first <= year <= self.last


class History:
    """Periods by code. Rows come in order of their first year, so that links point backwards.

    A row ends with the unit's own code a year before, and the codes of its other sources.
    """

    def __init__(self, rows: Iterable[list[str]]) -> None:
        self.periods: list[Period] = []
        self.by_code: dict[str, list[Period]] = {}
        self.children: dict[str, list[Period]] = defaultdict(list)
        for code, name, parent_code, first, last, earlier, others in rows:
            period = Period(code, name, parent_code, int(first), int(last or LAST_YEAR))
            period.sources = [self.at(c, period.first - 1) for c in f"{earlier} {others}".split()]
            if earlier:
                period.earlier, period.sources[0].later = period.sources[0], period
            for source in period.sources:
                if source.last < period.first:
                    source.heirs.append(period)
            self.periods.append(period)
            self.by_code.setdefault(code, []).append(period)
            self.children[parent_code].append(period)

    def at(self, code: str, year: int) -> Period:
        """The unit that had a code in a year."""
        for period in self.by_code[code]:
            if period.covers(year):
                return period
        raise KeyError(f"no unit had the code {code} in {year}")

    def in_year(self, year: int) -> list[Period]:
        return [period for period in self.periods if period.covers(year)]

    def lineage(self, period: Period, year: int) -> list[Period]:
        """A unit and those above it in a year."""
        if not period.parent_code:
            return [period]
        return [period, *self.lineage(self.at(period.parent_code, year), year)]

    def around(self, periods: Iterable[Period], year: int) -> Period:
        """The smallest unit that held all of some units; across provinces, the first one's."""
        first, *others = (self.lineage(period, year) for period in periods)
        return next((unit for unit in first if all(unit in other for other in others)), first[-1])

    def today(self, period: Period) -> Period:
        """The unit that stands for an old one now, or the smallest that holds all its land."""
        if period.last == LAST_YEAR:
            return period
        namesakes = [heir for heir in period.heirs if stem(heir.name) == stem(period.name)]
        heirs = [period.later] if period.later else namesakes or period.heirs
        return self.around(map(self.today, heirs), LAST_YEAR)


@cache
def load_history() -> History:
    return History(data_rows(DATA / "history.tsv"))


@cache
def place_numbers() -> Mapping[str, int]:
    """Today's places by code. Taiwan's cities share its code, which stands for the whole."""
    numbered = reversed(list(enumerate(load_places().all)))
    return {place.code: number for number, place in numbered if place.code}


@cache
def former_parents() -> Mapping[int, tuple[int, ...]]:
    """For a place that has moved, the places that its former parents' names stand for today.

    简阳市 gives 资阳市 and 内江市, and 无为市 gives 巢湖市. Its present parents are left out.
    """
    number, parents = place_numbers(), defaultdict[int, tuple[int, ...]](tuple)
    for parent, children in data_rows(DATA / "former_parents.tsv"):
        for child in children.split():
            parents[number[child]] += (number[parent],)
    return dict(parents)


@cache
def name_years() -> Mapping[tuple[str, int], tuple[int, int]]:
    """The first and last year in which a folded name stood for a place, where either is known.

    It has today's full and short names and those of former.tsv. An open end is 0 or 9999.
    """
    number = load_places().number
    return {
        (name, number[label]): (int(first or 0), int(last or 9999))
        for label, name, first, last in data_rows(DATA / "name_years.tsv")
    }
