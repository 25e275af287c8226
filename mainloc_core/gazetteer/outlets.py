"""The region of an article's outlet: from the user's list, its name or host, or the home."""

import re
from functools import lru_cache

from mainloc_core.gazetteer.outlet_hosts import readings_of_host
from mainloc_core.gazetteer.outlet_names import is_host, plain_outlet, readings_of_outlet
from mainloc_core.gazetteer.own_names import OwnNames
from mainloc_core.gazetteer.places import NOWHERE, TAIWAN, load_places

_REMEMBERED = 1 << 15
_HOST = re.compile(r"https?://[^/?#]+", re.I)


class Outlets:
    def __init__(self, own: OwnNames) -> None:
        self._places = load_places()
        self._own = {name: self._places.number[label] for name, label in own.outlets}
        self._home = self._places.number[own.home] if own.home else NOWHERE
        # Web addresses all differ, but few of their hosts do.
        self._of_plain = lru_cache(_REMEMBERED)(self._work_out)
        self._of_written = lru_cache(_REMEMBERED)(lambda text: self._of_plain(plain_outlet(text)))

    def place_of(self, outlet: str | None, link: str | None = None) -> int:
        """A place's number. A national outlet is nowhere.

        One that says nothing is where the link's host says, as on a city's own site, or at home.
        """
        if outlet and (place := self._of_written(outlet)) is not None:
            return place
        if link and (host := _HOST.match(link)):
            place = self._of_written(host[0])
            if place is not None and place != NOWHERE:
                return place
        return self._home

    def _work_out(self, name: str) -> int | None:
        if name in self._own:
            return self._own[name]
        readings = (readings_of_host if is_host(name) else readings_of_outlet)(name, self._own)
        return self._likeliest(readings) if readings else None

    def _likeliest(self, readings: list[int]) -> int:
        """Of namesakes, the one at home, or else the highest in rank: 吉林日报 is provincial."""
        places = self._places
        at_home = [
            n for n in readings if places.holds(self._home, n) or places.holds(n, self._home)
        ]
        # Taiwan's counties rank as cities here, but 连江发布 is 福州's.
        mainland = [n for n in readings if places[places.top[n]].name != TAIWAN]
        readings = at_home or mainland or readings
        rank = min(places.level[n] for n in readings)
        highest = {n for n in readings if places.level[n] == rank}
        return highest.pop() if len(highest) == 1 else NOWHERE
