"""Rebuild the history of the divisions, and the tables of former names and parents.

python -m scripts.build_history
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from mainloc_core.gazetteer.history import FIRST_YEAR, LAST_YEAR, History, Period, stem
from mainloc_core.gazetteer.places import Level
from scripts.gazetteer.areacodes import read_years
from scripts.gazetteer.changes import Change
from scripts.gazetteer.former import former_names, name_years
from scripts.gazetteer.sources import write_names, write_table

CREDIT = "areacodes (CC0) and model-written links"
# Ili governs the prefectures of Tacheng and Altay, which the codes put beside it.
ILI, UNDER_ILI = "654000", ("6542", "6543")
# Prefectures and counties at the year's end, as the statistical yearbooks count them.
COUNTS = {
    2000: (333, 2861), 2005: (333, 2862), 2010: (333, 2856), 2015: (334, 2850),
    2020: (333, 2844), 2023: (333, 2844),
}  # fmt: skip
# Model-written: a year, a code, its path then, and the code of its heir today.
SPOT_CHECKS = """
    1985 510200 四川省/重庆市 500000
    1985 342700 安徽省/徽州地区 341000
    1990 310225 上海市/南汇县 310115
    1995 220381 吉林省/四平市/公主岭市 220184
    1996 511081 四川省/内江市/资阳市 512002
    2000 452100 广西壮族自治区/南宁地区 450100
    2005 420600 湖北省/襄樊市 420600
    2009 110103 北京市/崇文区 110101
    2010 341402 安徽省/巢湖市/居巢区 340181
    2010 341422 安徽省/巢湖市/无为县 340281
    2010 370284 山东省/青岛市/胶南市 370211
    2010 371200 山东省/莱芜市 370100
    2010 512081 四川省/资阳市/简阳市 510185
    2014 469003 海南省/儋州市 460400
    2015 360402 江西省/九江市/庐山区 360402
    2015 360427 江西省/九江市/星子县 360483
    2020 330104 浙江省/杭州市/江干区 330100
    2024 500112 重庆市/渝北区 500157
"""


def period_rows() -> list[list[str]]:
    """Code, name, parent, first and last year, own code before, and other sources of land."""
    listings, transfers = read_years()
    open_rows = {
        code: [*unit, str(FIRST_YEAR), "", "", ""] for code, unit in listings[FIRST_YEAR].items()
    }
    rows = list(open_rows.values())
    for year in range(FIRST_YEAR + 1, LAST_YEAR + 1):
        change, going_on = Change(listings[year - 1], listings[year], transfers[year]), {}
        for code, unit in listings[year].items():
            earlier = change.earlier.get(unit)
            others = " ".join(sorted(source.code for source in change.sources[unit]))
            if earlier == unit and not others:
                going_on[code] = open_rows.pop(code)
            else:
                going_on[code] = [*unit, str(year), "", earlier.code if earlier else "", others]
                rows.append(going_on[code])
        for row in open_rows.values():
            row[4] = str(year - 1)
        open_rows = going_on
    return rows


def faults(history: History) -> Iterator[str]:
    for period in history.periods:
        if period.first > FIRST_YEAR and not period.sources:
            yield f"{period} comes from nothing"
        if period.last < LAST_YEAR and not period.heirs:
            yield f"{period} has no heir"
    for year in range(FIRST_YEAR, LAST_YEAR + 1):
        units = history.in_year(year)
        codes = {unit.code for unit in units}
        codes.add("")
        yield from (f"{u} has no parent in {year}" for u in units if u.parent_code not in codes)
        levels = Counter(unit.level for unit in units)
        counted = levels[Level.CITY], levels[Level.COUNTY] + 1  # with Kinmen
        plausible = 310 <= counted[0] <= 340 and 2250 <= counted[1] <= 2870
        if not plausible or counted != COUNTS.get(year, counted):
            yield f"{year} has {counted} prefectures and counties"
    for year_text, code, *expected in map(str.split, SPOT_CHECKS.strip().splitlines()):
        period = history.at(code, int(year_text))
        path = "/".join(unit.name for unit in history.lineage(period, int(year_text))[::-1])
        if (found := [path, history.today(period).code]) != expected:
            yield f"{code} in {year_text} is {found}, not {expected}"


def former_parent_rows(history: History) -> list[list[str]]:
    """Each of today's places that has a former parent's name, or succeeded it, with those moved."""
    current = sorted(history.in_year(LAST_YEAR), key=lambda unit: unit.level, reverse=True)
    highest_namesake = {(unit.code[:2], stem(unit.name)): unit for unit in current}
    moved = defaultdict(set)
    for place, parent in once_under(history):
        heir = history.today(parent)
        for bearer in (heir, highest_namesake.get((heir.code[:2], stem(parent.name)), heir)):
            if bearer not in history.lineage(place, LAST_YEAR):
                moved[bearer.code].add(place.code)
    moved[ILI].update(unit.code for unit in current if unit.code.startswith(UNDER_ILI))
    return [[code, " ".join(sorted(moved[code]))] for code in sorted(moved)]


def once_under(history: History) -> Iterator[tuple[Period, Period]]:
    """Today's places, each with the units that were above it or above the land it was made of."""
    for period in history.periods:
        place = history.today(period)
        if place.level < period.level and not period.later:
            continue  # it was split up, so no one place has moved
        dated = [(period, period.first), (period, period.last)]
        if period.level == Level.COUNTY and not period.earlier:
            dated += [(source, period.first - 1) for source in period.sources]
        for unit, year in dated:
            yield from ((place, parent) for parent in history.lineage(unit, year)[1:])


def main() -> None:
    rows = period_rows()
    history = History(rows)
    if found := list(faults(history)):
        raise SystemExit("\n".join(found))
    write_table("history.tsv", CREDIT, rows)
    write_table("former_parents.tsv", CREDIT, former_parent_rows(history))
    former = list(former_names(history))
    write_names("former", CREDIT, former)
    write_table("name_years.tsv", CREDIT, name_years(history, former))


if __name__ == "__main__":
    main()
