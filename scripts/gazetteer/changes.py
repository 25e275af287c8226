"""Work out how one year's units came from those of the year before."""

from collections import Counter, defaultdict
from collections.abc import Callable

from mainloc_core.gazetteer.history import stem
from mainloc_core.gazetteer.places import Level
from scripts.gazetteer.areacodes import Entry, Listing, Transfers

Moves = set[tuple[Entry, Entry]]  # an old unit, and a new one that has some of its land


class Change:
    """`earlier` is what a unit was a year before, and `sources` is who else had its land.

    Land that passes between two units which both go on is a few townships, and is left out.
    """

    def __init__(self, before: Listing, after: Listing, transfers: Transfers) -> None:
        self.before, self.after = before, after
        self.earlier = {unit: unit for unit in after.values() if before.get(unit.code) == unit}
        moves = {(before[a], after[b]) for a, b in transfers if a in before and b in after}
        self._follow(moves)
        # The source gives no heirs for a prefecture, so it goes where its counties go.
        moves_of_parents = {
            (before[old.parent_code], after[new.parent_code])
            for old, new in self._counted(moves) | {(old, new) for new, old in self.earlier.items()}
            if old.parent_code and new.parent_code
        }
        self._follow(moves_of_parents)

        self.sources: dict[Entry, set[Entry]] = defaultdict(set)
        for old, new in self._counted(moves | moves_of_parents):
            self.sources[new].add(old)
        for new in after.values():
            if new.level == Level.COUNTY:
                self.sources[new] = _smallest(self.sources[new])
            if new not in self.earlier and not self.sources[new]:
                self.sources[new] = self._land_of_parent(new)

    def _counted(self, moves: Moves) -> Moves:
        going_on = set(self.earlier.values())
        return {(old, new) for old, new in moves if old not in going_on or new not in self.earlier}

    def _follow(self, moves: Moves) -> None:
        """Find the heirs that are their old unit itself, by the strongest sign first."""
        heirs = defaultdict(set)
        for old, new in moves:
            heirs[old].add(new)

        def keeps_stem(old: Entry, new: Entry) -> bool:
            """庐山区 gave its mountain and its name to 庐山市, and went on under its code."""
            has_other_self = any(heir.code == old.code for heir in heirs[old] - {new})
            same = stem(old.name) == stem(new.name)
            return same and not has_other_self and new.level != Level.PROVINCE

        def keeps_seat(old: Entry, new: Entry) -> bool:
            """惠阳地区 went on as the city that holds 惠阳县."""
            inside = (unit for unit in self.after.values() if unit.parent_code == new.code)
            return old.level == new.level and stem(old.name) in {stem(u.name) for u in inside}

        signs: list[Callable[[Entry, Entry], bool]] = [
            lambda old, new: old.name == new.name,
            keeps_stem,
            keeps_seat,
            lambda old, new: old.level == new.level and heirs[old] == {new},
            lambda old, new: old.code == new.code,
            # The one heir that is left, unless it only took a corner of a dissolved district.
            lambda old, new: old.code in {heir.code for heir in heirs[old]},
            lambda old, new: old.level == Level.COUNTY == new.level and old.name[-1] != "区",
        ]
        for sign in signs:
            going_on = set(self.earlier.values())
            pairs = [
                (old, new)
                for old, new in moves
                if old not in going_on and new not in self.earlier and sign(old, new)
            ]
            olds, news = Counter(old for old, _ in pairs), Counter(new for _, new in pairs)
            self.earlier |= {new: old for old, new in pairs if olds[old] == news[new] == 1}

    def _land_of_parent(self, unit: Entry) -> set[Entry]:
        """The lists have few urban districts before 1983, so those come from their city."""
        parent = self.after[unit.parent_code]
        return {self.earlier[parent]} if parent in self.earlier else self.sources[parent]


def _smallest(units: set[Entry]) -> set[Entry]:
    """A city is not a source beside its own county."""
    return {a for a in units if not any(_holds(a, b) for b in units)}


def _holds(outer: Entry, inner: Entry) -> bool:
    return outer.level < inner.level and outer.code in (inner.parent_code, inner.code[:2] + "0000")
