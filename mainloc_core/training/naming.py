"""Draw places, and ways of naming them, for retold and invented lessons."""

import random
from collections import Counter, defaultdict

from mainloc_core.gazetteer.names import COUNTRIES, KINDS, OFFICIAL, SHORT, KindByPlace, known_names
from mainloc_core.gazetteer.places import Level, load_places

LANDMARKS, ZONES, TOWNS, FOREIGN_PLACES = map(
    KINDS.index, ("landmarks", "zones", "towns", "foreign_places")
)


def divisions_among(readings: KindByPlace) -> list[int]:
    return [place for place, kind in readings.items() if kind in (OFFICIAL, SHORT)]


class Naming:
    def __init__(self, draw: random.Random) -> None:
        self._draw, self._places = draw, load_places()
        self.lineage = [[n for n in row if n >= 0] for row in self._places.lineage.tolist()]
        self.level: list[int] = self._places.level.tolist()
        self._names: dict[tuple[int, int], list[str]] = defaultdict(list)  # by place and kind
        for name, readings in known_names().items():
            for place_and_kind in readings.items():
                self._names[place_and_kind].append(name)
        self.children: dict[tuple[int, int], list[int]] = defaultdict(list)  # by parent and level
        self.at_level: dict[int, list[int]] = defaultdict(list)
        for place, parent in enumerate(self._places.parent.tolist()):
            self.children[parent, self.level[place]].append(place)
            self.at_level[self.level[place]].append(place)
        self._foreign_names = [
            name
            for country in self.at_level[Level.COUNTRY]
            for name in self._names[country, FOREIGN_PLACES]
            if len(name) <= 3
        ]
        namesakes = Counter(self._places.namesake_group.tolist())
        self._with_namesakes = [
            place
            for place, group in enumerate(self._places.namesake_group.tolist())
            if namesakes[group] > 1 and self.level[place] > Level.PROVINCE
        ]

    def any_division(self, counties: int = 7) -> int:
        """`counties` is their weight, beside 5 for cities. Namesakes are drawn more often."""
        if self._draw.random() < 0.08:
            return self._draw.choice(self._with_namesakes)
        (level,) = self._draw.choices((Level.PROVINCE, Level.CITY, Level.COUNTY), (1, 5, counties))
        return self._draw.choice(self.at_level[level])

    def any_short_name(self) -> str:
        """Estates and brands borrow foreign names too."""
        if self._draw.random() < 0.12:
            return self._draw.choice(self._foreign_names)
        while not (name := self._places[self.any_division()].short):
            pass
        return name

    def way_to_say(self, place: int, spots: bool = True) -> str:
        """By its short or full name, perhaps after an ancestor's; or by a well-known spot in it."""
        draw, chance = self._draw, self._draw.random()
        spot_names = self._names[place, LANDMARKS] + self._names[place, TOWNS]
        if spots and chance < 0.1 and spot_names:
            return draw.choice(spot_names)
        is_short, own = draw.random() < 0.8, self._places[place]
        name = (is_short and own.short) or own.name
        rivals = [n for n in divisions_among(known_names().get(name, {})) if n != place]
        is_unclear = any(self.level[n] <= self.level[place] for n in rivals)
        if len(self.lineage[place]) > 1 and (is_unclear or chance > 0.85):
            above = self._places[draw.choice(self.lineage[place][1:])]
            return ((is_short and above.short) or above.name) + name
        return name

    def name_of(self, place: int, kind: int) -> str:
        """One of that kind, if the place has any."""
        usual = COUNTRIES if self.level[place] == Level.COUNTRY else SHORT
        names = self._names[place, kind] or self._names[place, usual]
        return self._draw.choice(names or [self._places[place].name])
