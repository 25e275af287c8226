"""What a user adds to the gazetteer: aliases, outlets and a home."""

import os

import msgspec

from mainloc_core.errors import UsageError
from mainloc_core.gazetteer.aliases import place_named, plain_alias, read_aliases, read_outlets
from mainloc_core.gazetteer.places import NOWHERE, load_places
from mainloc_core.gazetteer.points import Spot, spot_named
from mainloc_core.storage import Location


class OwnNames(msgspec.Struct, frozen=True):
    """Sorted names with places by label, so that its JSON holds across releases.

    An alias's label may end with a point, as in `F:US@40.7,-74.0`. An alias with no place is a
    name to ignore. An outlet whose label is `-` has no region.
    """

    aliases: tuple[tuple[str, str | None], ...] = ()
    outlets: tuple[tuple[str, str], ...] = ()
    home: str | None = None

    @classmethod
    def read(
        cls,
        aliases: Location | None = None,
        outlets: Location | None = None,
        home: str | None = None,
    ) -> "OwnNames":
        """From an alias file, an outlet file and the name or code of a place."""
        return cls(
            read_aliases(os.fspath(aliases)) if aliases else (),
            read_outlets(os.fspath(outlets)) if outlets else (),
            _label_of_home(str(home).strip()) if home else None,
        )

    def alias_numbers(self) -> dict[str, int | None]:
        """The folded aliases with their places' numbers in this release's gazetteer."""
        return {
            plain_alias(name): _spot(name, label).place if label else None
            for name, label in self.aliases
        }

    def spots(self) -> dict[str, Spot]:
        """The aliases that name a spot, by folded name. A place's own name, as 朝阳区, does not."""
        places = load_places()
        spots = {plain_alias(name): _spot(name, label) for name, label in self.aliases if label}
        return {
            name: spot
            for name, spot in spots.items()
            if spot.place != NOWHERE
            and name not in (places[spot.place].name, places[spot.place].short)
        }


def _spot(name: str, label: str) -> Spot:
    """With no point of its own, it has that of the known spot of its name, if there is one."""
    label, _, point = label.partition("@")
    place = load_places().number[label]
    if point:
        latitude, longitude = map(float, point.split(","))
        return Spot(name, place, (latitude, longitude))
    known = spot_named(plain_alias(name), place)
    return Spot(name, place, known.point if known else None)


def _label_of_home(home: str) -> str | None:
    try:
        place = place_named(home)
    except ValueError as error:
        raise UsageError(f"--home: {error}") from error
    return None if place == NOWHERE else load_places()[place].label
