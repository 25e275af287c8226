"""Every possible answer: nowhere, abroad, a country, or a province, city or county."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from mainloc_core.arrays import Ints

if TYPE_CHECKING:
    from mainloc_core.gazetteer.history import Period

DATA = Path(__file__).parent / "data"
NOWHERE, ABROAD = 0, 1
NOWHERE_NAME, ABROAD_NAME = "无地域", "国外"
MUNICIPALITIES = ("北京市", "天津市", "上海市", "重庆市")
TAIWAN = "台湾省"
OWN_COUNTRY_CODES = {"香港特别行政区": "HK", "澳门特别行政区": "MO", TAIWAN: "TW"}
_SCOPES = {NOWHERE_NAME: "none", ABROAD_NAME: "foreign"}


class Level(IntEnum):
    NOWHERE = 0
    ABROAD = 1
    COUNTRY = 2
    PROVINCE = 3
    CITY = 4
    COUNTY = 5


@dataclass(frozen=True)
class Place:
    """`path` is for people (国外/美国). `label` is for data files (F:US), where they differ."""

    path: str
    label: str
    level: Level
    code: str = ""
    short: str = ""
    latin: str = ""
    latitude: float | None = None
    longitude: float | None = None

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def point_level(self) -> str | None:
        """What its point stands for. A municipality is a city."""
        if self.latitude is None:
            return None
        return "city" if self.path in MUNICIPALITIES else self.level.name.lower()


class Area(NamedTuple):
    """A place as the output's columns spell it, today or in another year."""

    province: str
    city: str | None = None
    county: str | None = None
    code: str | None = None
    city_code: str | None = None
    country: str | None = None

    @classmethod
    def of(cls, lineage: Sequence["Place | Period"]) -> "Area":
        """From a division and those above it.

        A municipality is its own city. So, by its code, is a county under a province.
        """
        own, top = lineage[0], lineage[-1]
        county = own if own.level == Level.COUNTY else None
        city = next((each for each in lineage if each.level == Level.CITY), None)
        if top.name in MUNICIPALITIES:
            city = top
        counted = city or county
        return cls(
            province=top.name,
            city=city.name if city else None,
            county=county.name if county else None,
            code=own.code,
            city_code=counted.code if counted and top.name != TAIWAN else None,
            country=OWN_COUNTRY_CODES.get(top.name, "CN"),
        )

    @property
    def scope(self) -> str:
        return _SCOPES.get(self.province, "domestic")

    @property
    def is_domestic(self) -> bool:
        return self.province not in _SCOPES

    @property
    def names(self) -> list[str]:
        """From the province down. A municipality is named once."""
        city = None if self.city == self.province else self.city
        return [name for name in (self.province, city, self.county) if name]

    @property
    def path(self) -> str:
        if self.province == ABROAD_NAME:
            places = load_places()
            return places[places.number.get(f"F:{self.country}", ABROAD)].path
        return "/".join(self.names)

    @property
    def level(self) -> Level:
        if self.province == ABROAD_NAME:
            return Level.COUNTRY if self.country else Level.ABROAD
        if self.province == NOWHERE_NAME:
            return Level.NOWHERE
        if self.county:
            return Level.COUNTY
        return Level.CITY if len(self.names) > 1 else Level.PROVINCE

    @property
    def province_code(self) -> str | None:
        return self.code and f"{self.code[:2]}0000"

    @property
    def parent(self) -> "Area":
        """Of a county, a city or a country."""
        if len(self.names) == 3:
            return self._replace(county=None, code=self.city_code)
        return Area(self.province, code=self.province_code)

    @property
    def number(self) -> int:
        """In the gazetteer, which has only today's places."""
        return load_places().number[self.path]

    def holds(self, other: "Area") -> bool:
        if not self.is_domestic:
            return self.province == other.province and self.country in (None, other.country)
        return other.names[: len(self.names)] == self.names


class Places:
    """Places by number. A country's parent is abroad."""

    def __init__(self, places: list[Place]) -> None:
        self.all = places
        self.number = {
            key: n for n, place in enumerate(places) for key in (place.path, place.label)
        }
        self.level: Ints = np.array([place.level for place in places])
        self.parent: Ints = np.array(
            [self.number.get(place.path.rpartition("/")[0], -1) for place in places]
        )
        grandparent = np.where(self.parent < 0, -1, self.parent[self.parent])
        # [place, 3]: itself, its parent and its grandparent, with -1 for none.
        self.lineage: Ints = np.stack([np.arange(len(places)), self.parent, grandparent], axis=1)
        self.depth: Ints = (self.lineage >= 0).sum(axis=1) - 1
        self.top: Ints = self.lineage[np.arange(len(places)), self.depth]

        # Namesakes, such as the four 鼓楼区, share a number here.
        self.namesake_group: Ints = np.unique(
            [p.short or p.name for p in places], return_inverse=True
        )[1]

    def __len__(self) -> int:
        return len(self.all)

    def __getitem__(self, number: int) -> Place:
        return self.all[number]

    def holds(self, outer: int, inner: int) -> bool:
        """Whether a place is, or lies inside, another."""
        return outer in self.lineage[inner].tolist()

    @cached_property
    def provinces_by_short_name(self) -> dict[str, str]:
        return {place.short: place.name for place in self.all if place.level == Level.PROVINCE}

    @cached_property
    def table(self) -> pa.Table:
        """The output columns and `path` of each place."""
        rows = [
            {
                "scope": area.scope,
                **area._asdict(),
                "latitude": place.latitude,
                "longitude": place.longitude,
                "point_level": place.point_level,
                "path": place.path,
            }
            for place, area in zip(self.all, self.areas, strict=True)
        ]
        return pa.Table.from_pylist(rows)

    @cached_property
    def areas(self) -> list[Area]:
        return [
            Area.of([self.all[n] for n in lineage if n >= 0])
            if place.level >= Level.PROVINCE
            else Area(place.path.partition("/")[0], country=place.label[2:] or None)
            for place, lineage in zip(self.all, self.lineage.tolist(), strict=True)
        ]


def data_rows(path: Path) -> Iterator[list[str]]:
    """The rows of a shipped tab-separated file, without its comments."""
    lines = path.read_text(encoding="utf-8").splitlines()
    return (line.split("\t") for line in lines if line and not line.startswith("#"))


@cache
def load_places() -> Places:
    places = [Place(NOWHERE_NAME, "-", Level.NOWHERE), Place(ABROAD_NAME, "F:", Level.ABROAD)]
    seats = {label: (float(y), float(x)) for label, y, x in data_rows(DATA / "seats.tsv")}
    for code, chinese, english in data_rows(DATA / "countries.tsv"):
        path, label = f"{ABROAD_NAME}/{chinese}", f"F:{code}"
        places.append(Place(path, label, Level.COUNTRY, "", "", english, *seats.get(label, ())))
    province_code = ""
    for path, code, short, pinyin in data_rows(DATA / "divisions.tsv"):
        if "/" not in path:
            level, province_code = Level.PROVINCE, code
        else:
            level = Level.CITY if not code or code.endswith("00") else Level.COUNTY
        seat = seats.get(path, ())
        places.append(Place(path, path, level, code or province_code, short, pinyin, *seat))
    return Places(places)
