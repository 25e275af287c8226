"""Every possible answer: nowhere, abroad, a country, or a province, city or county."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from mainloc_core.arrays import Ints

DATA = Path(__file__).parent / "data"
NOWHERE, ABROAD = 0, 1
NOWHERE_NAME, ABROAD_NAME = "无地域", "国外"
MUNICIPALITIES = ("北京市", "天津市", "上海市", "重庆市")
TAIWAN = "台湾省"
OWN_COUNTRY_CODES = {"香港特别行政区": "HK", "澳门特别行政区": "MO", TAIWAN: "TW"}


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

    def columns(self) -> dict[str, str | None]:
        """How the place is spelled in the output."""
        province, *below = self.path.split("/")
        if self.level < Level.PROVINCE:
            scope = "none" if self.level == Level.NOWHERE else "foreign"
            empty = dict.fromkeys(("city", "county", "code"))
            return {
                "scope": scope,
                "province": province,
                **empty,
                "country": self.label[2:] or None,
            }
        county = below.pop() if self.level == Level.COUNTY else None
        own_city = province if province in MUNICIPALITIES else None
        return {
            "scope": "domestic",
            "province": province,
            "city": below[0] if below else own_city,
            "county": county,
            "code": self.code,
            "country": OWN_COUNTRY_CODES.get(province, "CN"),
        }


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
                **place.columns(),
                "city_code": self._city_code(number),
                "latitude": place.latitude,
                "longitude": place.longitude,
                "point_level": place.point_level,
                "path": place.path,
            }
            for number, place in enumerate(self.all)
        ]
        return pa.Table.from_pylist(rows)

    def _city_code(self, number: int) -> str | None:
        """A municipality and a county under a province are their own. Taiwan's cities have none."""
        place, top = self.all[number], self.all[self.top[number]]
        if top.name in MUNICIPALITIES:
            return top.code
        if place.level <= Level.PROVINCE or place.code == top.code:
            return None
        parent = self.all[self.parent[number]]
        return parent.code if parent.level == Level.CITY else place.code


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
